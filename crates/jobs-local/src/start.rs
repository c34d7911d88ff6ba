//! From a spec to a registered job.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::FutureExt;
use jobs::{
    Change, Error, Hooks, JobHandle, JobId, JobSpec, Outcome, Placement, Result, Starter, Status,
};
use tokio::runtime::Handle;
use tokio::task::coop::unconstrained;

use crate::driver::drive;
use crate::job::{Job, Work};
use crate::keeper::{Errand, Keeper};
use crate::lodging::Lodging;
use crate::owner::{Departure, Owner, OwnerState, Presence};
use crate::shared::Shared;
use crate::stop;
use crate::unwind::contain;

/// A spec that is valid in itself.
pub(crate) struct Checked {
    spec: JobSpec,
    counter: Arc<AtomicU64>,
    /// Taken before the owner is checked, so that detaching cannot close the store under this start.
    keeper: Option<Arc<Keeper>>,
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
        Ok(Self { spec, counter, keeper: shared.keeper.upgrade(), runtime })
    }

    pub(crate) fn spec(&self) -> &JobSpec {
        &self.spec
    }

    /// Spends an id and runs the starter. The caller has counted this start in `starting`.
    /// A successor inherits `home`.
    fn run(
        self,
        owner: &Arc<Owner>,
        placement: Placement,
        home: Option<JobId>,
        starter: Starter,
    ) -> Result<Begun> {
        let Self { spec, counter, keeper, runtime } = self;
        let id = JobId { kind: spec.kind, number: counter.fetch_add(1, Ordering::Relaxed) + 1 };
        let job = Arc::new(Job::new(id, Arc::clone(owner), &spec, placement));
        if let Some(keeper) = &keeper {
            keeper.run(Errand::Spend(id));
        }
        if let Some(keeper) = owner.keeper() {
            let mut lodging = Lodging::new(keeper, &job);
            (lodging.home, lodging.is_heir) = (home, placement == Placement::FollowOn);
            job.state.lock().lodging = Some(lodging);
        }
        match contain(|| starter.run(JobHandle::new(Arc::<Job>::clone(&job)))).flatten() {
            Ok(mut hooks) => {
                hooks.sources.extend(spec.sources);
                Ok(Begun { job, hooks, runtime, is_reclaimed: false })
            }
            Err(error) => {
                // The producer may have kept its handle.
                let mut state = job.state.lock();
                state.lifecycle.settle(Outcome::failed("never started"), 0);
                job.dislodge(&mut state);
                state.output.discard();
                drop(state);
                let mut state = owner.state.lock();
                state.free_slot(placement);
                state.starting -= 1;
                owner.advance_departure(state);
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
    pub(crate) is_reclaimed: bool,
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
        if state.lodging.as_ref().is_some_and(|lodging| !lodging.is_saved) {
            job.save(&mut state);
        }
    }

    /// Follows `register`, with no lock held. `presence` is the owner's as it was then.
    fn launch(self, presence: Presence) -> Arc<Job> {
        let Self { job, hooks, runtime, is_reclaimed } = self;
        let driving = drive(Arc::clone(&job), hooks);
        let driver = if is_reclaimed {
            // One step at once, so that nobody is shown a job that has long ended as running.
            let mut driving = Box::pin(driving);
            if unconstrained(&mut driving).now_or_never().is_some() {
                return job;
            }
            runtime.spawn(driving)
        } else {
            runtime.spawn(driving)
        };
        let mut state = job.state.lock();
        let is_too_late = (state.is_given_up && state.work.is_none()) || state.is_leaving();
        if let Some(work) = &mut state.work {
            work.driver = Some(driver.abort_handle());
        }
        job.publish(state);
        if is_too_late {
            driver.abort();
        }
        if let Presence::Leaving(departure) = presence {
            job.depart(departure);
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
        Ok(checked.run(self, placement, None, starter)?.enter().id)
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
        } else if owner.attended.remove(state.ticket).is_some() {
            state.placement = Placement::Background;
            evicted = self.enter_history(&mut owner, &mut state);
        }
        drop(owner);
        state.save_later();
        if state.placement == Placement::Background {
            self.record(&mut state, Change::Updated);
        }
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
        let mut checked = Checked::new(spec, self.shared())?;
        let home = {
            let mut owner = self.owner.state.lock();
            let state = self.state.lock();
            let is_running = state.work.is_some() && state.lifecycle.status() == Status::Running;
            // A refusal would make the producer stop work that is meant to go on.
            let goes_on =
                owner.presence == Presence::Leaving(Departure::Detachment) && state.is_persisted();
            if !is_running || (owner.presence != Presence::Live && !goes_on) {
                return Err(Error::NotRunning(self.id));
            }
            owner.starting += 1;
            let own = std::mem::replace(&mut checked.spec.facts, state.facts.clone());
            checked.spec.facts.merge(own);
            state.lodging.as_ref().and_then(|lodging| lodging.home)
        };
        let begun = checked.run(&self.owner, Placement::FollowOn, home, starter)?;

        let outcome = outcome.with_detail(format!("still running as {}", begun.job.id));
        let mut owner = self.owner.state.lock();
        let settled = self.commit(&mut owner, outcome, Some(&begun.job));
        if settled.is_none() && !self.state.lock().is_released {
            // This job has ended meanwhile, so its successor is saved alone. Had it been left to
            // the next host instead, that one would find the work twice.
            begun.job.state.lock().lodging.iter_mut().for_each(|lodging| lodging.is_heir = false);
        }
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
