//! What all of one registry's owners and jobs share.

use std::hash::Hash;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use jobs::{Caller, Controller, Error, JobId, JobKind, Listener, Result, SessionId};
use parking_lot::Mutex;

use crate::Config;
use crate::job::Job;
use crate::keeper::Keeper;
use crate::news::News;
use crate::output::Archive;
use crate::owner::Owner;
use crate::retention::MemoryLedger;
use crate::scoped::Scoped;

const SHARDS: usize = 32;

pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) archive: Option<Arc<Archive>>,
    pub(crate) keeper: Weak<Keeper>,
    pub(crate) owners: DashMap<SessionId, Arc<Owner>, RandomState>,
    pub(crate) jobs: DashMap<JobId, Arc<Job>, RandomState>,
    /// The last number given out, for each kind known to be registered.
    numbers: DashMap<JobKind, Arc<AtomicU64>, RandomState>,
    pub(crate) controllers: Arc<Scoped<dyn Controller>>,
    pub(crate) listeners: Arc<Scoped<dyn Listener>>,
    /// Endings and alerts that found no controller. They wait here even if their records are evicted.
    pub(crate) unannounced: Mutex<Vec<(Arc<Job>, News)>>,
    pub(crate) memory: Mutex<MemoryLedger<Arc<Job>>>,
    pub(crate) is_shut_down: AtomicBool,
}

impl Shared {
    pub(crate) fn new(config: Config, archive: Option<Arc<Archive>>, keeper: Weak<Keeper>) -> Self {
        Self {
            config,
            archive,
            keeper,
            owners: sharded(),
            jobs: sharded(),
            numbers: sharded(),
            controllers: Scoped::new(),
            listeners: Scoped::new(),
            unannounced: Mutex::default(),
            memory: Mutex::new(MemoryLedger::new()),
            is_shut_down: AtomicBool::new(false),
        }
    }

    /// The id counter of a registered kind.
    pub(crate) fn counter(&self, kind: JobKind) -> Result<Arc<AtomicU64>> {
        if let Some(counter) = self.numbers.get(&kind) {
            return Ok(Arc::clone(&counter));
        }
        if !JobKind::registered().contains(&kind) {
            return Err(Error::UnregisteredKind(kind));
        }
        Ok(self.counter_of_any(kind))
    }

    pub(crate) fn counter_of_any(&self, kind: JobKind) -> Arc<AtomicU64> {
        Arc::clone(&self.numbers.entry(kind).or_default())
    }

    /// Any owner's job.
    pub(crate) fn find(&self, id: JobId) -> Result<Arc<Job>> {
        if let Some(job) = self.jobs.get(&id) {
            return Ok(Arc::clone(&job));
        }
        let last = self.numbers.get(&id.kind).map_or(0, |last| last.load(Ordering::Relaxed));
        Err(if (1..=last).contains(&id.number) { Error::Expired(id) } else { Error::NotFound(id) })
    }

    /// A job that `caller` may see and touch.
    pub(crate) fn find_for(&self, caller: Caller<'_>, id: JobId) -> Result<Arc<Job>> {
        let job = self.find(id)?;
        match job.owner.session() {
            Some(session) if caller != Caller::Session(session) => Err(Error::Foreign(id)),
            _ => Ok(job),
        }
    }

    pub(crate) fn owner(&self, session: &SessionId) -> Option<Arc<Owner>> {
        self.owners.get(session).map(|owner| Arc::clone(&owner))
    }
}

/// The default asks the system how many cores there are, which is much of a host's start.
fn sharded<K: Clone + Eq + Hash, V>() -> DashMap<K, V, RandomState> {
    DashMap::with_hasher_and_shard_amount(RandomState::default(), SHARDS)
}
