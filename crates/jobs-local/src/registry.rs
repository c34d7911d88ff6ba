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

use crate::output::SpillFile;
use crate::owner::Owner;
use crate::shared::Shared;
use crate::start::Checked;
use crate::{Config, stop};

/// A [`JobRegistry`] in this process's memory. Dropping it cancels every job.
///
/// Jobs run on the tokio runtime that starts them, which needs its time driver.
pub struct LocalRegistry {
    pub(crate) shared: Arc<Shared>,
    pub(crate) unowned: Arc<Owner>,
}

impl LocalRegistry {
    /// Fails if a setting is out of range, or no file can be made in the spill directory.
    pub fn new(config: Config) -> Result<Self> {
        config.validate()?;
        let has_room = config.spill_bytes_per_job.min(config.spill_bytes_total) > 0;
        let spill = config.spill_dir.as_ref().filter(|_| has_room).map(|dir| {
            SpillFile::create(dir, config.spill_bytes_per_job, config.spill_bytes_total).map_err(
                |error| Error::InvalidConfig(format!("spill_dir {}: {error}", dir.display())),
            )
        });
        let spill = spill.transpose()?;
        Ok(Self::over(Shared::new(config, spill)))
    }

    /// A registry with the default settings, in the form that plugins take.
    pub fn shared() -> Arc<dyn JobRegistry> {
        Arc::new(Self::over(Shared::new(Config::default(), None)))
    }

    fn over(shared: Shared) -> Self {
        let shared = Arc::new(shared);
        Self { unowned: Owner::new(&shared, None), shared }
    }

    /// The view of all owners' jobs. Holding it does not keep them running.
    pub fn operator(&self) -> Arc<dyn JobOperator> {
        Arc::new(Operator(Arc::clone(&self.shared)))
    }

    fn registered(&self, id: &AgentId) -> Option<Arc<Owner>> {
        self.shared.owner(id.session()).filter(|owner| owner.id.as_ref() == Some(id))
    }

    fn begin_shutdown(&self) -> Vec<Arc<Owner>> {
        self.shared.is_shut_down.store(true, Ordering::SeqCst);
        let mut owners = vec![Arc::clone(&self.unowned)];
        owners.extend(self.shared.owners.iter().map(|owner| Arc::clone(&owner)));
        owners.iter().for_each(Owner::begin_disposal);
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
        Ok(self.shared.find_for(caller, id)?.watch(until).await)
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
        Ok(self.shared.find_for(caller, id)?.acknowledge(seen))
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
        waiting.iter().for_each(|job| job.announce_again());
        guard
    }

    async fn register_owner(&self, agent: Arc<dyn Agent>) -> Result<Guard> {
        let owner = Owner::register(&self.shared, agent).await?;
        Ok(Guard::new(move || owner.begin_disposal()))
    }

    async fn dispose_owner(&self, id: &AgentId) -> Result<()> {
        if let Some(owner) = self.registered(id) {
            owner.begin_disposal();
            owner.disposed().await;
        }
        Ok(())
    }

    async fn shutdown(&self) -> Result<()> {
        for owner in self.begin_shutdown() {
            owner.disposed().await;
        }
        Ok(())
    }
}

impl Drop for LocalRegistry {
    fn drop(&mut self) {
        self.begin_shutdown();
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
        Ok(self.0.find(id)?.watch(until).await)
    }

    async fn vitals(&self, id: JobId, min_silence: Duration) -> Result<Option<Vitals>> {
        Ok(self.0.find(id)?.vitals(min_silence).await)
    }

    async fn kill(&self, id: JobId, reason: Option<&str>) -> Result<Kill> {
        self.0.find(id)?.stop(stop::cause("an operator", reason), false)
    }
}
