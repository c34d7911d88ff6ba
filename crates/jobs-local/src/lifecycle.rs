//! One job's life as a plain state machine: no locks, clocks or I/O.

use std::sync::Arc;

use jobs::{Ending, JobView, Outcome, Status};

#[derive(Debug)]
enum Phase {
    /// `asked` holds the cause of each call to the cancel hook that is under way. The producer may
    /// settle before the hook returns, and that ending must still record who asked.
    Running {
        asked: Vec<Arc<str>>,
    },
    Stopping {
        cause: Arc<str>,
    },
    Ended {
        ending: Ending,
        detail: Option<Arc<str>>,
        at_ms: u64,
        was_asked_to_stop: bool,
    },
}

/// What the owner knows of the ending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Knowledge {
    Untold,
    /// Handed to a controller, and not yet to the model.
    Announced,
    Reported,
}

#[derive(Debug)]
pub(crate) struct Lifecycle {
    phase: Phase,
    news: Knowledge,
    /// Waits and kills under way, any of which may yet report the ending.
    claims: u32,
}

impl Lifecycle {
    /// A foreground job starts out reported, because its caller will show the ending.
    pub(crate) fn new(reported: bool) -> Self {
        let news = if reported { Knowledge::Reported } else { Knowledge::Untold };
        Self { phase: Phase::Running { asked: Vec::new() }, news, claims: 0 }
    }

    /// A job that was `stopping` comes back as one about to be asked again.
    pub(crate) fn restored(job: &JobView, reported: bool, asked: Option<Arc<str>>) -> Self {
        let ended = |ending| {
            let at_ms = job.finished_at_ms.unwrap_or(job.started_at_ms);
            Phase::Ended { ending, detail: job.detail.clone(), at_ms, was_asked_to_stop: false }
        };
        let phase = match job.status {
            Status::Running | Status::Stopping => Phase::Running { asked: Vec::from_iter(asked) },
            Status::Completed => ended(Ending::Completed),
            Status::Killed => ended(Ending::Killed),
            Status::Failed => ended(Ending::Failed),
        };
        Self { phase, ..Self::new(reported) }
    }

    pub(crate) fn status(&self) -> Status {
        match self.phase {
            Phase::Running { .. } => Status::Running,
            Phase::Stopping { .. } => Status::Stopping,
            Phase::Ended { ending, .. } => ending.into(),
        }
    }

    pub(crate) fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Ended { .. })
    }

    /// The detail and the finish time.
    pub(crate) fn ending(&self) -> (Option<Arc<str>>, Option<u64>) {
        match &self.phase {
            Phase::Ended { detail, at_ms, .. } => (detail.clone(), Some(*at_ms)),
            _ => (None, None),
        }
    }

    /// Why a live job was asked to stop, if it was.
    pub(crate) fn stop_cause(&self) -> Option<&Arc<str>> {
        match &self.phase {
            Phase::Running { asked } => asked.first(),
            Phase::Stopping { cause } => Some(cause),
            Phase::Ended { .. } => None,
        }
    }

    pub(crate) fn ended_after_a_stop(&self) -> bool {
        matches!(self.phase, Phase::Ended { was_asked_to_stop: true, .. })
    }

    pub(crate) fn is_reported(&self) -> bool {
        self.news == Knowledge::Reported
    }

    /// Returns whether this is the first telling.
    pub(crate) fn report(&mut self) -> bool {
        std::mem::replace(&mut self.news, Knowledge::Reported) != Knowledge::Reported
    }

    /// Nobody is going to show the ending after all, so it needs a notice.
    pub(crate) fn unreport(&mut self) {
        if self.news == Knowledge::Reported {
            self.news = Knowledge::Untold;
        }
    }

    pub(crate) fn claim(&mut self) {
        self.claims += 1;
    }

    pub(crate) fn release_claim(&mut self) {
        self.claims -= 1;
    }

    /// The cancel hook is about to be called. One of the next two methods must follow.
    pub(crate) fn begin_stop(&mut self, cause: &Arc<str>) {
        self.claim();
        if let Phase::Running { asked } = &mut self.phase {
            asked.push(Arc::clone(cause));
        }
    }

    /// The cancel hook failed, so everything is as before.
    pub(crate) fn abandon_stop(&mut self, cause: &Arc<str>) {
        self.release_claim();
        if let Phase::Running { asked } = &mut self.phase {
            asked.retain(|asked| !Arc::ptr_eq(asked, cause));
        }
    }

    /// The cancel hook succeeded. Returns whether the job has just become `stopping`.
    pub(crate) fn confirm_stop(&mut self, cause: Arc<str>, by_owner: bool) -> bool {
        self.release_claim();
        if by_owner && !matches!(self.status(), Status::Completed | Status::Failed) {
            self.report();
        }
        let was_running = self.status() == Status::Running;
        if was_running {
            self.phase = Phase::Stopping { cause };
        }
        was_running
    }

    /// Ends a live job, and gives back its final result.
    pub(crate) fn settle(&mut self, mut outcome: Outcome, at_ms: u64) -> Option<String> {
        let was_asked_to_stop = self.stop_cause().is_some();
        if let Some(cause) = self.stop_cause() {
            if outcome.ending != Ending::Completed {
                outcome = outcome.with_detail(&**cause);
            }
            // Whoever asked for the stop believes that it worked.
            if outcome.ending != Ending::Killed {
                self.unreport();
            }
        }
        let detail = outcome.detail.map(Arc::from);
        self.phase = Phase::Ended { ending: outcome.ending, detail, at_ms, was_asked_to_stop };
        outcome.result
    }

    /// Whether the ending must go to a controller now. This is true at most once.
    pub(crate) fn take_announcement(&mut self) -> bool {
        let due = self.is_finished() && self.news == Knowledge::Untold && self.claims == 0;
        if due {
            self.news = Knowledge::Announced;
        }
        due
    }
}
