//! An open store, and the writes that are still owed to it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use jobs::{BoxError, Home, JobId, SessionId};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::job::Job;
use crate::store::{Record, Recovery, Store};
use crate::unwind::contain;

/// Long enough for the reply that carried an ending to have left the process.
const CHORE_DELAY: Duration = Duration::from_secs(1);

/// The registry and each job that it answers for hold this. The store closes with the last of them.
pub(crate) struct Keeper {
    store: Arc<dyn Store>,
    pub(crate) recovery: Recovery,
    max_output_bytes: u64,
    runtime: Handle,
    chores: Mutex<Chores>,
    is_failing: AtomicBool,
}

#[derive(Default)]
struct Chores {
    saves: Vec<Weak<Job>>,
    /// Calls that failed.
    errands: Vec<Errand>,
    is_scheduled: bool,
}

/// A write that needs no job to be there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Errand {
    Spend(JobId),
    Remove(JobId),
}

impl Keeper {
    pub(crate) fn new(
        store: Arc<dyn Store>,
        recovery: Recovery,
        max_output_bytes: u64,
        runtime: Handle,
    ) -> Arc<Self> {
        let (chores, is_failing) = Default::default();
        Arc::new(Self { store, recovery, max_output_bytes, runtime, chores, is_failing })
    }

    pub(crate) fn read<T>(
        &self,
        call: impl FnOnce(&dyn Store) -> Result<T, BoxError>,
    ) -> Result<T, BoxError> {
        contain(|| call(&*self.store)).flatten()
    }

    pub(crate) fn write(
        &self,
        call: impl FnOnce(&dyn Store) -> Result<(), BoxError>,
    ) -> Result<(), BoxError> {
        let result = self.read(call);
        let was_failing = self.is_failing.swap(result.is_err(), Ordering::Relaxed);
        if let (Err(error), false) = (&result, was_failing) {
            tracing::warn!(%error, "cannot write to the job store; carrying on from memory");
        }
        result
    }

    pub(crate) fn home(&self, name: JobId) -> Result<Home, BoxError> {
        let dir = self.read(|store| store.home(name))?;
        Ok(Home::new(dir, self.max_output_bytes, self.recovery.max_unclaimed))
    }

    /// Does it now, or else as soon as it works.
    pub(crate) fn run(self: &Arc<Self>, errand: Errand) {
        if self.attempt(errand).is_err() {
            self.later(|chores| chores.errands.push(errand));
        }
    }

    fn attempt(&self, errand: Errand) -> Result<(), BoxError> {
        self.write(|store| match errand {
            Errand::Spend(id) => store.spend(id),
            Errand::Remove(id) => store.remove(id),
        })
    }

    pub(crate) fn retry_errands(self: &Arc<Self>) {
        for errand in self.errands().into_iter().filter(|&errand| self.attempt(errand).is_ok()) {
            self.chores.lock().errands.retain(|&owed| owed != errand);
        }
    }

    fn errands(&self) -> Vec<Errand> {
        self.chores.lock().errands.clone()
    }

    /// An owner's records, without those that the store has yet to delete.
    pub(crate) fn load(&self, owner: Option<&SessionId>) -> Result<Vec<Record>, BoxError> {
        let owed = self.errands();
        let mut records = self.read(|store| store.load(owner))?;
        records.retain(|record| !owed.contains(&Errand::Remove(record.job.id)));
        Ok(records)
    }

    pub(crate) fn save_later(self: &Arc<Self>, job: Weak<Job>) {
        self.later(|chores| chores.saves.push(job));
    }

    fn later(self: &Arc<Self>, add: impl FnOnce(&mut Chores)) {
        let mut chores = self.chores.lock();
        add(&mut chores);
        if !std::mem::replace(&mut chores.is_scheduled, true) {
            drop(chores);
            self.runtime.spawn(Self::do_chores(Arc::downgrade(self)));
        }
    }

    async fn do_chores(keeper: Weak<Self>) -> Option<()> {
        loop {
            let saves = keeper.upgrade()?.take_saves()?;
            let was_told =
                |job: &Weak<Job>| job.upgrade().is_some_and(|job| job.state.lock().is_told());
            let saves = Vec::from_iter(saves.into_iter().map(|job| (was_told(&job), job)));
            tokio::time::sleep(CHORE_DELAY).await;
            keeper.upgrade()?.retry_errands();
            for (was_told, job) in saves {
                if let Some(job) = job.upgrade() {
                    job.catch_up(&mut job.state.lock(), was_told);
                    job.owner.save_wakes();
                }
            }
        }
    }

    /// Gives `None`, and ends the schedule, if there is nothing at all to do.
    fn take_saves(&self) -> Option<Vec<Weak<Job>>> {
        let mut chores = self.chores.lock();
        chores.is_scheduled = !chores.saves.is_empty() || !chores.errands.is_empty();
        chores.is_scheduled.then(|| std::mem::take(&mut chores.saves))
    }
}
