//! From the reports on a tree to a job's outcome.

use jobs::Outcome;

use crate::Exit;
use crate::report::Report;

/// What has been reported of a tree's end.
#[derive(Debug, Default)]
pub(crate) struct Ending {
    pub(crate) exit: Option<Exit>,
    /// Known only if no host was there at the time.
    pub(crate) exited_at_ms: Option<u64>,
    /// When the last process ended, likewise.
    pub(crate) gone_at_ms: Option<u64>,
    /// Whether a stop found any process.
    was_stopped: bool,
    /// Whether the command itself was among them.
    was_cut_short: bool,
    is_unclaimed: bool,
    excess: Option<String>,
    is_out_of_memory: bool,
    lost_output: Option<String>,
}

impl Ending {
    pub(crate) fn note(&mut self, report: &Report) {
        match report {
            Report::Exited(exit) => self.exit = Some(*exit),
            Report::Stopping { is_unclaimed } if !self.was_stopped => {
                (self.was_stopped, self.is_unclaimed) = (true, *is_unclaimed);
                self.was_cut_short = self.exit.is_none();
            }
            Report::OverCap(excess) => self.excess = Some(excess.clone()),
            Report::OutOfMemory => self.is_out_of_memory = true,
            Report::LostOutput(cause) => self.lost_output = Some(cause.clone()),
            _ => {}
        }
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.was_stopped || self.excess.is_some()
    }

    /// Whether the command went wrong by itself.
    pub(crate) fn is_failure(&self) -> bool {
        !self.was_cut_short && self.excess.is_none() && self.exit.is_some_and(|e| !e.is_success())
    }

    pub(crate) fn of_command(&self) -> Outcome {
        let Some(exit) = self.exit else {
            return self.completing(Outcome::failed("the command's exit status was lost"));
        };
        let mut outcome = match (&self.excess, exit) {
            (Some(excess), _) => Outcome::failed(excess),
            _ if self.was_cut_short => Outcome::killed().with_detail(exit.to_string()),
            (None, Exit::Code(_)) => Outcome::completed().with_detail(exit.to_string()),
            (None, Exit::Signal(_)) => Outcome::failed(exit),
        };
        if self.is_out_of_memory {
            outcome = outcome.with_detail(match exit {
                // `SIGKILL`, and how a shell passes that on.
                Exit::Signal(9) | Exit::Code(137) => "the kernel ran out of memory",
                _ => "the kernel ran out of memory meanwhile, and killed a process",
            });
        }
        if self.was_stopped && !self.was_cut_short {
            outcome = outcome.with_detail("the processes that it left running were stopped");
        }
        let outcome = self.completing(outcome.with_fact(&exit));
        self.exited_at_ms.into_iter().fold(outcome, Outcome::ended_at_ms)
    }

    /// For the job of what the command left running.
    pub(crate) fn of_leftovers(&self) -> Outcome {
        let outcome = match &self.excess {
            Some(excess) => Outcome::failed(excess),
            None if self.was_stopped => Outcome::killed(),
            None => Outcome::completed().with_detail("its last process ended"),
        };
        self.gone_at_ms.into_iter().fold(self.completing(outcome), Outcome::ended_at_ms)
    }

    /// Adds what a supervisor that did without a host has to say.
    fn completing(&self, outcome: Outcome) -> Outcome {
        let unclaimed =
            self.is_unclaimed.then(|| "stopped because no host reclaimed it in time".into());
        let lost =
            self.lost_output.iter().map(|cause| format!("some output could not be saved: {cause}"));
        unclaimed.into_iter().chain(lost).fold(outcome, Outcome::with_detail)
    }
}
