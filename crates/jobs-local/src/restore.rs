//! Taking a job's state out and putting it back, for backends that add storage to this one.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use jobs::{Error, Hooks, JobHandle, JobId, JobView, Outcome, Result, Starter};
use tokio::runtime::Handle;

use crate::LocalRegistry;
use crate::job::Job;
use crate::lifecycle::Lifecycle;
use crate::output::Output;
use crate::owner::Presence;
use crate::start::Begun;
use crate::unwind::contain;

/// All there is to a job, except its output and its work.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// What callers see.
    pub job: JobView,
    /// How much of the output's end is the final result.
    pub result_bytes: u64,
    /// Whether the owner needs no notice.
    pub reported: bool,
    /// Why a live job was asked to stop, if it was.
    pub stop_cause: Option<Arc<str>>,
}

impl LocalRegistry {
    /// A job's state. A live foreground job is given as if promoted, since no caller outlasts a restart.
    pub fn snapshot(&self, id: JobId) -> Option<Snapshot> {
        let job = self.shared.find(id).ok()?;
        // With this held, a job that has handed over has a successor that can be found.
        let _owner = job.owner.state.lock();
        let state = job.state.lock();
        let is_attended =
            state.placement == jobs::Placement::Foreground && !state.lifecycle.is_finished();
        Some(Snapshot {
            job: job.view_of(&state),
            result_bytes: state.output.result_bytes(),
            reported: state.lifecycle.is_reported() && !is_attended,
            stop_cause: state.lifecycle.stop_cause().cloned(),
        })
    }

    /// Frees the memory of a finished job's output, which the caller has stored elsewhere.
    /// From then on it reads as a gap.
    pub fn free_output(&self, id: JobId) {
        let Ok(job) = self.shared.find(id) else { return };
        let mut state = job.state.lock();
        if state.memory_ticket != 0 {
            state.output.discard();
            self.shared.memory.lock().remove(state.memory_ticket);
        }
    }

    /// Makes the ids of this kind go on after `last`.
    pub fn resume_numbering(&self, last: JobId) {
        self.shared.counter_of_any(last.kind).fetch_max(last.number, Ordering::Relaxed);
    }

    /// Puts a job back under its owner, which must be registered. Its output so far reads as a gap.
    ///
    /// Restore finished jobs in the order of their endings. A live one needs `reattach`, and takes
    /// a slot even beyond the limit. If that starter fails, the job settles `failed`.
    pub fn restore(&self, snapshot: Snapshot, reattach: Option<Starter>) -> Result<()> {
        let Snapshot { job: view, result_bytes, reported, stop_cause } = snapshot;
        let record = match &view.owner {
            Some(session) => self.shared.owner(session),
            None => Some(Arc::clone(&self.unowned)),
        };
        let not_live = || view.owner.clone().map_or(Error::ShutDown, Error::OwnerNotLive);
        let job = Arc::new(Job::from_view(&view, record.ok_or_else(not_live)?));
        let runtime = Handle::try_current().map_err(|error| Error::Backend(error.into()))?;

        let mut owner = job.owner.state.lock();
        if owner.presence != Presence::Live {
            return Err(not_live());
        }
        let mut state = job.state.lock();
        state.lifecycle = Lifecycle::restored(&view, reported, stop_cause.clone());
        state.output = Output::restored(view.output, result_bytes);
        if view.status.is_finished() {
            let settled = job.file_as_finished(&mut owner, &mut state);
            if reported && state.output.is_consumed() {
                job.mark_read(&mut owner, &mut state);
            }
            self.shared.jobs.insert(job.id, Arc::clone(&job));
            drop((state, owner));
            job.conclude(settled);
            return Ok(());
        }
        owner.take_slot(view.placement);
        owner.starting += 1;
        drop((state, owner));

        let handle = JobHandle::new(Arc::<Job>::clone(&job));
        let hooks = contain(|| reattach.ok_or("nothing was given to reattach it")?.run(handle))
            .flatten()
            .unwrap_or_else(|error| {
                let failure = Outcome::failed(format!("it could not be recovered: {error}"));
                Hooks::new(std::future::ready(failure), |_cause| Ok(()))
            });
        let job = Begun { job, hooks, runtime }.enter();
        if let Some(cause) = stop_cause {
            // If this fails the job is running again, and can be killed again.
            job.stop(cause, false).ok();
        }
        Ok(())
    }
}
