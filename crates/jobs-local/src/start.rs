//! From a spec to a registered job.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use jobs::{
    Change, Error, Hooks, JobHandle, JobId, JobSpec, Outcome, Placement, Result, Starter, Status,
};
use tokio::runtime::Handle;

use crate::driver::drive;
use crate::job::{Job, Work};
use crate::owner::{Owner, OwnerState, Presence};
use crate::shared::Shared;
use crate::stop;
use crate::unwind::contain;

/// A spec that is valid in itself.
pub(crate) struct Checked {
    spec: JobSpec,
    counter: Arc<AtomicU64>,
    runtime: Handle,
}

impl Checked {
    pub(crate) fn new(spec: JobSpec, shared: &Shared) -> Result<Self> {
        let counter = shared.counter(spec.kind)?;
        if spec.label.trim().is_empty() {
            return Err(Error::EmptyLabel);
        }
        if spec.output_limit_bytes == Some(0) {
            return Err(Error::ZeroOutputLimit);
        }
        let runtime = Handle::try_current().map_err(|error| Error::Backend(error.into()))?;
        Ok(Self { spec, counter, runtime })
    }

    pub(crate) fn spec(&self) -> &JobSpec {
        &self.spec
    }

    /// Spends an id and runs the starter. The caller has counted this start in `starting`.
    fn run(self, owner: &Arc<Owner>, placement: Placement, starter: Starter) -> Result<Begun> {
        let Self { spec, counter, runtime } = self;
        let id = JobId { kind: spec.kind, number: counter.fetch_add(1, Ordering::Relaxed) + 1 };
        let job = Arc::new(Job::new(id, Arc::clone(owner), &spec, placement));
        match contain(|| starter.run(JobHandle::new(Arc::<Job>::clone(&job)))).flatten() {
            Ok(mut hooks) => {
                hooks.sources.extend(spec.sources);
                Ok(Begun { job, hooks, runtime })
            }
            Err(error) => {
                // The producer may have kept its handle.
                let mut state = job.state.lock();
                state.lifecycle.settle(Outcome::failed("never started"), 0);
                state.output.discard();
                drop(state);
                let mut state = owner.state.lock();
                state.free_slot(placement);
                state.starting -= 1;
                owner.advance_disposal(state);
                Err(Error::StartFailed(error))
            }
        }
    }
}

/// Work that is under way and not yet registered. Nothing can fail from here on.
pub(crate) struct Begun {
    pub(crate) job: Arc<Job>,
    pub(crate) hooks: Hooks,
    pub(crate) runtime: Handle,
}

impl Begun {
    pub(crate) fn enter(self) -> Arc<Job> {
        let mut owner = self.job.owner.state.lock();
        self.register(&mut owner);
        let presence = owner.presence;
        drop(owner);
        self.launch(presence)
    }

    fn register(&self, owner: &mut OwnerState) {
        let job = &self.job;
        let mut state = job.state.lock();
        let (cancel, runtime) = (Arc::clone(&self.hooks.cancel), self.runtime.clone());
        state.work = Some(Box::new(Work {
            cancel,
            vitals: self.hooks.vitals.clone(),
            runtime,
            driver: None,
        }));
        state.ticket = owner.next_ticket();
        owner.starting -= 1;
        owner.live.insert(state.ticket, Arc::clone(job));
        job.shared().jobs.insert(job.id, Arc::clone(job));
        job.record(&mut state, Change::Started);
    }

    /// Follows `register`, with no lock held. `presence` is the owner's as it was then.
    fn launch(self, presence: Presence) -> Arc<Job> {
        let Self { job, hooks, runtime } = self;
        let driver = runtime.spawn(drive(Arc::clone(&job), hooks));
        let mut state = job.state.lock();
        let is_too_late = state.is_given_up && state.work.is_none();
        if let Some(work) = &mut state.work {
            work.driver = Some(driver.abort_handle());
        }
        job.publish(state);
        if is_too_late {
            driver.abort();
        }
        if presence != Presence::Live {
            job.tear_down();
        }
        job
    }
}

impl Owner {
    pub(crate) fn start(self: &Arc<Self>, checked: Checked, starter: Starter) -> Result<JobId> {
        let placement =
            if checked.spec.foreground { Placement::Foreground } else { Placement::Background };
        {
            let mut owner = self.state.lock();
            if owner.presence != Presence::Live {
                return Err(self.session().cloned().map_or(Error::ShutDown, Error::OwnerNotLive));
            }
            owner.check_room(placement, &self.shared)?;
            owner.take_slot(placement);
            owner.starting += 1;
        }
        Ok(checked.run(self, placement, starter)?.enter().id)
    }
}

impl Job {
    pub(crate) fn promote(self: &Arc<Self>) -> bool {
        let mut owner = self.owner.state.lock();
        let mut state = self.state.lock();
        let is_live = !state.lifecycle.is_finished();
        let mut evicted = Vec::new();
        if state.placement != Placement::Foreground {
            return is_live;
        } else if is_live {
            state.placement = Placement::Background;
            owner.take_slot(state.placement);
            state.lifecycle.unreport();
            self.record(&mut state, Change::Updated);
        } else if owner.attended.remove(state.ticket).is_some() {
            state.placement = Placement::Background;
            evicted = self.enter_history(&mut owner, &mut state);
        }
        drop(owner);
        self.publish(state);
        evicted.iter().for_each(Job::forget);
        is_live
    }

    pub(crate) fn start_successor(
        self: &Arc<Self>,
        outcome: Outcome,
        spec: JobSpec,
        starter: Starter,
    ) -> Result<JobId> {
        let checked = Checked::new(spec, self.shared())?;
        {
            let mut owner = self.owner.state.lock();
            let state = self.state.lock();
            let is_running = state.work.is_some() && state.lifecycle.status() == Status::Running;
            if !is_running || owner.presence != Presence::Live {
                return Err(Error::NotRunning(self.id));
            }
            owner.starting += 1;
        }
        let begun = checked.run(&self.owner, Placement::FollowOn, starter)?;

        let outcome = outcome.with_detail(format!("still running as {}", begun.job.id));
        let mut owner = self.owner.state.lock();
        let settled = self.commit(&mut owner, outcome);
        begun.register(&mut owner);
        let presence = owner.presence;
        drop(owner);
        let successor = begun.launch(presence);
        if self.state.lock().lifecycle.ended_after_a_stop() {
            // A stop that ended this job while the starter ran has left no cause to pass on.
            let inherited = || stop::cause(&format!("a kill of {}", self.id), None);
            let cause = settled.as_ref().and_then(|settled| settled.stop_cause.clone());
            // If this fails the owner still has the successor's id, and its notice.
            successor.stop(cause.unwrap_or_else(inherited), false).ok();
        }
        if let Some(settled) = settled {
            self.conclude(settled);
        }
        Ok(successor.id)
    }
}
