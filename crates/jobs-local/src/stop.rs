//! Asking a job to stop, and giving up on one that does not.

use std::sync::Arc;
use std::time::Duration;

use jobs::{Change, Error, Kill, Outcome, Result, Watch};

use crate::job::Job;
use crate::unwind::contain;

/// The stop deadline passes in steps. However long the host is suspended, that costs one of them,
/// so it learns of an ending that came meanwhile before it gives up.
const DEADLINE_STEPS: u32 = 4;

/// The clause for a job's detail that says who asked for the stop, and why.
pub(crate) fn cause(who: &str, reason: Option<&str>) -> Arc<str> {
    match reason.map(str::trim).filter(|reason| !reason.is_empty()) {
        Some(reason) => format!("cancelled by {who}: {reason}").into(),
        None => format!("cancelled by {who}").into(),
    }
}

impl Job {
    pub(crate) fn stop(self: &Arc<Self>, cause: Arc<str>, by_owner: bool) -> Result<Kill> {
        let mut state = self.state.lock();
        if state.is_leaving() {
            return Err(Error::ShutDown);
        }
        let Some(work) = &state.work else { return Ok(Kill::AlreadyFinished) };
        let (cancel, runtime) = (Arc::clone(&work.cancel), work.runtime.clone());
        state.lifecycle.begin_stop(&cause);
        drop(state);

        let cancelled = contain(|| cancel(&cause)).flatten();

        let mut state = self.state.lock();
        if let Err(error) = cancelled {
            state.lifecycle.abandon_stop(&cause);
            self.publish(state);
            return Err(Error::CancelFailed(self.id, error));
        }
        let was_told = state.is_told();
        let is_first = state.lifecycle.confirm_stop(cause, by_owner);
        if is_first {
            state.attention = None;
            self.record(&mut state, Change::Stopping);
        }
        if is_first || state.is_told() != was_told {
            self.save(&mut state);
        }
        self.publish(state);
        if is_first {
            // A task of its own, because the driver's may be the thing that is stuck.
            runtime.spawn(Arc::clone(self).enforce_stop_deadline());
        }
        Ok(Kill::Requested)
    }

    /// Stops the job for an owner that is going away, and so cannot try again.
    pub(crate) fn tear_down(self: &Arc<Self>) {
        let cause = cause("the disposal of its owner", None);
        if let Err(Error::CancelFailed(_, error)) = self.stop(Arc::clone(&cause), false) {
            self.give_up(Outcome::failed(format!("it could not be {cause}: {error}")));
        }
    }

    async fn enforce_stop_deadline(self: Arc<Self>) {
        let ms = self.shared().config.stop_deadline_ms;
        let step = Duration::from_millis(ms) / DEADLINE_STEPS;
        for _ in 0..DEADLINE_STEPS {
            if tokio::time::timeout(step, self.watch(Watch::Ending)).await.is_ok() {
                return;
            }
        }
        self.give_up(Outcome::failed(format!("it did not stop within {ms} ms")));
    }

    fn give_up(self: &Arc<Self>, outcome: Outcome) {
        self.state.lock().is_given_up = true;
        let outcome = outcome.with_detail("its work may still be running");
        let Some(mut settled) = self.commit(&mut self.owner.state.lock(), outcome, None) else {
            return;
        };
        if let Some(driver) = settled.work.as_mut().and_then(|work| work.driver.take()) {
            driver.abort();
        }
        self.conclude(settled);
    }
}
