//! The public face: the contract's two traits, over the shared state.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use jobs::{
    Agent, AgentId, Alert, Caller, Chunk, Controller, Error, Facts, Guard, JobId, JobOperator,
    JobRegistry, JobSink, JobSpec, JobView, Kill, Listener, Listing, Result, Scope, Seen, Starter,
    Vitals, Watch, async_trait,
};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::keeper::Keeper;
use crate::output::Archive;
use crate::owner::{Departure, Owner};
use crate::shared::Shared;
use crate::start::Checked;
use crate::{Config, Recovery, Store, stop};

/// A [`JobRegistry`] in this process. Dropping it cancels every job, unless it has a
/// [store](Self::with_store).
///
/// Jobs run on the tokio runtime that starts them, which needs its time driver.
pub struct LocalRegistry {
    shared: Arc<Shared>,
    unowned: Arc<Owner>,
    /// Holds the store open until the registry detaches.
    keeper: Mutex<Option<Arc<Keeper>>>,
}

impl LocalRegistry {
    /// Fails if a setting is out of range, or no file can be made in the spill directory that it names.
    pub fn new(config: Config) -> Result<Self> {
        config.validate()?;
        let archive = Archive::spilling(&config)?;
        Ok(Self::over(config, archive, None))
    }

    /// A registry with the default settings, in the form that plugins take.
    pub fn shared() -> Arc<dyn JobRegistry> {
        let config = Config::default();
        let archive = Archive::spilling(&config).ok().flatten();
        Arc::new(Self::over(config, archive, None))
    }

    /// A registry that survives restarts. Call it within a tokio runtime.
    ///
    /// A session's jobs come back when an owner of that name registers. Those that their producer
    /// has [persisted](jobs::JobHandle::persist) go on, and the other live ones settle `failed`.
    ///
    /// Dropping the registry, or an owner's guard, only [detaches](JobRegistry::detach).
    /// [`dispose_owner`](JobRegistry::dispose_owner) and [`shutdown`](JobRegistry::shutdown) end
    /// the jobs and delete their records.
    pub fn with_store(mut config: Config, store: impl Store, recovery: Recovery) -> Result<Self> {
        config.validate()?;
        if recovery.is_visit {
            (config.max_finished_jobs_per_owner, config.spill_bytes_total) = (usize::MAX, u64::MAX);
        }
        let runtime = Handle::try_current().map_err(|error| Error::Backend(error.into()))?;
        let store = Arc::new(store);
        let archive = Archive::in_store(Arc::downgrade(&store) as _, &config);
        let keeper = Keeper::new(store, recovery, config.stored_bytes_per_job(), runtime);
        let last_ids = keeper.read(|store| store.last_ids()).map_err(Error::Backend)?;
        let registry = Self::over(config, Some(archive), Some(keeper));
        for last in last_ids {
            registry.shared.counter_of_any(last.kind).fetch_max(last.number, Ordering::Relaxed);
        }
        registry.unowned.restore().map_err(Error::Backend)?;
        Ok(registry)
    }

    fn over(config: Config, archive: Option<Arc<Archive>>, keeper: Option<Arc<Keeper>>) -> Self {
        let weak = keeper.as_ref().map(Arc::downgrade).unwrap_or_default();
        let shared = Arc::new(Shared::new(config, archive, weak));
        Self { unowned: Owner::new(&shared, None), shared, keeper: Mutex::new(keeper) }
    }

    /// The view of all owners' jobs. Holding it does not keep them running.
    pub fn operator(&self) -> Arc<dyn JobOperator> {
        Arc::new(Operator(Arc::clone(&self.shared)))
    }

    fn registered(&self, id: &AgentId) -> Option<Arc<Owner>> {
        self.shared.owner(id.session()).filter(|owner| owner.id.as_ref() == Some(id))
    }

    fn begin_shutdown(&self, departure: Departure) -> Vec<Arc<Owner>> {
        self.shared.is_shut_down.store(true, Ordering::SeqCst);
        let mut owners = vec![Arc::clone(&self.unowned)];
        owners.extend(self.shared.owners.iter().map(|owner| Arc::clone(&owner)));
        owners.iter().for_each(|owner| owner.depart(departure));
        let keeper = self.keeper.lock().take_if(|_| departure == Departure::Detachment);
        keeper.iter().for_each(Keeper::retry_errands);
        owners
    }
}

#[async_trait]
impl JobRegistry for LocalRegistry {
    async fn start(&self, spec: JobSpec, starter: Starter) -> Result<JobId> {
        let scopes = spec.owner.as_ref().map_or(&[][..], AgentId::scopes);
        self.shared.controllers.nearest(scopes).ok_or(Error::NoController)?;
        let checked = Checked::new(spec, &self.shared)?;
        let owner = match &checked.spec().owner {
            Some(id) => {
                self.registered(id).ok_or_else(|| Error::OwnerNotLive(id.session().clone()))?
            }
            None => Arc::clone(&self.unowned),
        };
        owner.start(checked, starter)
    }

    async fn promote(&self, caller: Caller<'_>, id: JobId) -> Result<bool> {
        Ok(self.shared.find_for(caller, id)?.promote())
    }

    async fn list(&self, caller: Caller<'_>, max_finished: usize) -> Result<Listing> {
        let unowned = self.unowned.list(max_finished);
        let Caller::Session(session) = caller else { return Ok(unowned) };
        let Some(owner) = self.shared.owner(session) else { return Ok(unowned) };
        let mut listing = owner.list(max_finished);
        listing.omitted += unowned.omitted;
        if !unowned.jobs.is_empty() {
            listing.jobs.extend(unowned.jobs);
            listing.jobs.sort_by_key(|job| {
                (!job.status.is_finished(), job.finished_at_ms.unwrap_or(job.started_at_ms))
            });
            let finished = listing.jobs.partition_point(|job| job.status.is_finished());
            listing.omitted += listing.jobs.drain(..finished.saturating_sub(max_finished)).len();
            listing.untold.retain(|&id| listing.jobs.iter().any(|job| job.id == id));
        }
        Ok(listing)
    }

    async fn get(&self, caller: Caller<'_>, id: JobId) -> Result<JobView> {
        Ok(self.shared.find_for(caller, id)?.view())
    }

    async fn read_at(
        &self,
        caller: Caller<'_>,
        id: JobId,
        offset: u64,
        max_bytes: usize,
    ) -> Result<Chunk> {
        Ok(self.shared.find_for(caller, id)?.read_at(offset, max_bytes))
    }

    async fn watch(&self, caller: Caller<'_>, id: JobId, until: Watch) -> Result<JobView> {
        self.shared.find_for(caller, id)?.watch(until).await
    }

    async fn vitals(
        &self,
        caller: Caller<'_>,
        id: JobId,
        min_silence: Duration,
    ) -> Result<Option<Vitals>> {
        Ok(self.shared.find_for(caller, id)?.vitals(min_silence).await)
    }

    async fn set_facts(&self, caller: Caller<'_>, id: JobId, facts: Facts) -> Result<()> {
        self.shared.find_for(caller, id).map(|job| job.set_facts(facts))
    }

    async fn alert(&self, caller: Caller<'_>, id: JobId, alert: Alert) -> Result<()> {
        self.shared.find_for(caller, id).map(|job| job.alert(alert))
    }

    async fn claim(&self, caller: Caller<'_>, id: JobId) -> Result<Guard> {
        Ok(self.shared.find_for(caller, id)?.claim())
    }

    async fn acknowledge(&self, caller: Caller<'_>, id: JobId, seen: Seen) -> Result<bool> {
        self.shared.find_for(caller, id)?.acknowledge(seen)
    }

    async fn kill(&self, caller: Caller<'_>, id: JobId, reason: Option<&str>) -> Result<Kill> {
        let job = self.shared.find_for(caller, id)?;
        let cause = match caller {
            _ if job.owner.id.is_some() => stop::cause("its owner", reason),
            Caller::Session(session) => stop::cause(&format!("session {session}"), reason),
            Caller::Anonymous => stop::cause("an anonymous caller", reason),
        };
        job.stop(cause, true)
    }

    async fn remove(&self, caller: Caller<'_>, id: JobId) -> Result<()> {
        self.shared.find_for(caller, id)?.remove()
    }

    fn subscribe(&self, scope: Option<Scope>, listener: Arc<dyn Listener>) -> Guard {
        self.shared.listeners.add(scope, listener)
    }

    fn attach_controller(&self, scope: Option<Scope>, controller: Arc<dyn Controller>) -> Guard {
        let guard = self.shared.controllers.add(scope, controller);
        let waiting = std::mem::take(&mut *self.shared.unannounced.lock());
        waiting.iter().for_each(|(job, news)| job.announce(*news, job.state.lock()));
        guard
    }

    async fn register_owner(&self, agent: Arc<dyn Agent>) -> Result<Guard> {
        let owner = Owner::register(&self.shared, agent).await?;
        Ok(Guard::new(move || owner.depart(Departure::Detachment)))
    }

    async fn dispose_owner(&self, id: &AgentId) -> Result<()> {
        if let Some(owner) = self.registered(id) {
            owner.depart(Departure::Disposal);
            owner.departed().await;
        }
        Ok(())
    }

    async fn shutdown(&self) -> Result<()> {
        for owner in self.begin_shutdown(Departure::Disposal) {
            owner.departed().await;
        }
        Ok(())
    }

    async fn detach(&self) -> Result<()> {
        for owner in self.begin_shutdown(Departure::Detachment) {
            owner.departed().await;
        }
        Ok(())
    }
}

impl Drop for LocalRegistry {
    fn drop(&mut self) {
        self.begin_shutdown(Departure::Detachment);
    }
}

impl fmt::Debug for LocalRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalRegistry").field("config", &self.shared.config).finish_non_exhaustive()
    }
}

struct Operator(Arc<Shared>);

#[async_trait]
impl JobOperator for Operator {
    async fn list(&self) -> Result<Vec<JobView>> {
        let jobs: Vec<_> = self.0.jobs.iter().map(|job| Arc::clone(&job)).collect();
        let mut views: Vec<_> = jobs.iter().map(|job| job.view()).collect();
        views.sort_by_key(|job| (job.started_at_ms, job.id));
        Ok(views)
    }

    async fn get(&self, id: JobId) -> Result<JobView> {
        Ok(self.0.find(id)?.view())
    }

    async fn read_at(&self, id: JobId, offset: u64, max_bytes: usize) -> Result<Chunk> {
        Ok(self.0.find(id)?.read_at(offset, max_bytes))
    }

    async fn watch(&self, id: JobId, until: Watch) -> Result<JobView> {
        self.0.find(id)?.watch(until).await
    }

    async fn vitals(&self, id: JobId, min_silence: Duration) -> Result<Option<Vitals>> {
        Ok(self.0.find(id)?.vitals(min_silence).await)
    }

    async fn kill(&self, id: JobId, reason: Option<&str>) -> Result<Kill> {
        self.0.find(id)?.stop(stop::cause("an operator", reason), false)
    }
}
