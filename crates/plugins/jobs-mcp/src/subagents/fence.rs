//! The registry as one agent of a conversation sees it: it only looks on at the others' jobs.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jobs::{
    Agent, AgentId, Alert, Caller, Chunk, Controller, Error, Facts, Guard, JobId, JobRegistry,
    JobSpec, JobView, Kill, Listener, Listing, Placement, Result, Scope, Seen, Starter, Vitals,
    Watch, async_trait,
};
use parking_lot::Mutex;
use tool_jobs::NotifyOn;

use super::{Subagent, Subagents};

/// An agent's own cursors in the jobs that others keep.
pub(super) type Glances = Mutex<HashMap<JobId, u64>>;

pub(super) struct Fence {
    pub(super) jobs: Arc<dyn JobRegistry>,
    pub(super) subagents: Arc<Subagents>,
    /// `None` for the parent.
    pub(super) subagent: Option<Arc<Subagent>>,
    pub(super) glances: Arc<Glances>,
}

impl Fence {
    fn keeps(&self, id: JobId) -> bool {
        self.subagents.keeps(self.subagent.as_ref(), id)
    }

    fn show(&self, mut job: JobView) -> JobView {
        if !self.keeps(job.id) {
            job.output.cursor = self.glances.lock().get(&job.id).copied().unwrap_or(0);
            job.alert = None;
            // A read of a watched job moves the watch on.
            job.facts.merge(Facts::default().without::<NotifyOn>());
        }
        job
    }

    /// A subagent changes only its own jobs. Nothing tells whose command left a follow-on job.
    async fn check_may_change(&self, caller: Caller<'_>, id: JobId) -> Result<()> {
        let may = self.subagent.is_none()
            || self.keeps(id)
            || self.jobs.get(caller, id).await?.placement == Placement::FollowOn;
        may.then_some(()).ok_or(Error::Foreign(id))
    }
}

#[async_trait]
impl JobRegistry for Fence {
    async fn start(&self, spec: JobSpec, starter: Starter) -> Result<JobId> {
        let id = self.jobs.start(spec, starter).await?;
        self.subagent.iter().for_each(|subagent| self.subagents.give(id, subagent));
        Ok(id)
    }

    async fn list(&self, caller: Caller<'_>, max_finished: usize) -> Result<Listing> {
        let mut listing = self.jobs.list(caller, max_finished).await?;
        listing.untold.retain(|&id| self.keeps(id));
        listing.jobs = listing.jobs.into_iter().map(|job| self.show(job)).collect();
        Ok(listing)
    }

    async fn get(&self, caller: Caller<'_>, id: JobId) -> Result<JobView> {
        Ok(self.show(self.jobs.get(caller, id).await?))
    }

    async fn watch(&self, caller: Caller<'_>, id: JobId, until: Watch) -> Result<JobView> {
        let until = if until == Watch::Alert && !self.keeps(id) { Watch::Ending } else { until };
        Ok(self.show(self.jobs.watch(caller, id, until).await?))
    }

    async fn claim(&self, caller: Caller<'_>, id: JobId) -> Result<Guard> {
        if self.keeps(id) {
            return self.jobs.claim(caller, id).await;
        }
        self.jobs.get(caller, id).await.map(|_| Guard::new(|| {}))
    }

    async fn acknowledge(&self, caller: Caller<'_>, id: JobId, seen: Seen) -> Result<bool> {
        if self.keeps(id) {
            return self.jobs.acknowledge(caller, id, seen).await;
        }
        let mut glances = self.glances.lock();
        let cursor = glances.entry(id).or_default();
        *cursor = seen.output.end.max(*cursor);
        Ok(true)
    }

    async fn kill(&self, caller: Caller<'_>, id: JobId, reason: Option<&str>) -> Result<Kill> {
        self.check_may_change(caller, id).await?;
        self.jobs.kill(caller, id, reason).await
    }

    async fn remove(&self, caller: Caller<'_>, id: JobId) -> Result<()> {
        self.check_may_change(caller, id).await?;
        self.jobs.remove(caller, id).await
    }

    async fn set_facts(&self, caller: Caller<'_>, id: JobId, facts: Facts) -> Result<()> {
        self.check_may_change(caller, id).await?;
        self.jobs.set_facts(caller, id, facts).await
    }

    // The rest is only passed on.

    async fn promote(&self, caller: Caller<'_>, id: JobId) -> Result<bool> {
        self.jobs.promote(caller, id).await
    }

    async fn read_at(&self, caller: Caller<'_>, id: JobId, at: u64, max: usize) -> Result<Chunk> {
        self.jobs.read_at(caller, id, at, max).await
    }

    async fn vitals(&self, caller: Caller<'_>, id: JobId, min: Duration) -> Result<Option<Vitals>> {
        self.jobs.vitals(caller, id, min).await
    }

    async fn alert(&self, caller: Caller<'_>, id: JobId, alert: Alert) -> Result<()> {
        self.jobs.alert(caller, id, alert).await
    }

    fn subscribe(&self, scope: Option<Scope>, listener: Arc<dyn Listener>) -> Guard {
        self.jobs.subscribe(scope, listener)
    }

    fn attach_controller(&self, scope: Option<Scope>, controller: Arc<dyn Controller>) -> Guard {
        self.jobs.attach_controller(scope, controller)
    }

    async fn register_owner(&self, agent: Arc<dyn Agent>) -> Result<Guard> {
        self.jobs.register_owner(agent).await
    }

    async fn dispose_owner(&self, owner: &AgentId) -> Result<()> {
        self.jobs.dispose_owner(owner).await
    }

    async fn shutdown(&self) -> Result<()> {
        self.jobs.shutdown().await
    }

    async fn detach(&self) -> Result<()> {
        self.jobs.detach().await
    }
}
