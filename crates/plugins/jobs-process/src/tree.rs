//! The host's hold on one command and all its descendants.

use std::path::PathBuf;
use std::time::Duration;

use jobs::{CancellationToken, Outcome};
use tokio::time::sleep;

use crate::ending::Ending;
use crate::environment::Withheld;
use crate::platform::Hold;
use crate::report::Report;
use crate::{Command, Exit, Mask, Trouble};

/// Each order also resumes a supervisor that has been suspended since the last.
const REPEAT_STOP_AFTER: Duration = Duration::from_secs(1);

/// A command and all its descendants. Dropping it stops them.
#[derive(Debug)]
pub struct Tree {
    pub(crate) hold: Hold,
    is_stop_ordered: bool,
    pub(crate) ending: Ending,
    pub(crate) terms: Terms,
}

/// What the host keeps of a command.
#[derive(Debug, Default)]
pub(crate) struct Terms {
    pub(crate) workdir: Option<PathBuf>,
    pub(crate) mask: Mask,
    pub(crate) stall_after_ms: u64,
    pub(crate) failure_remark: Option<String>,
    pub(crate) withheld: Option<Withheld>,
}

impl Terms {
    pub(crate) fn of(command: &Command) -> Self {
        Self {
            workdir: Some(command.workdir.clone()),
            mask: Mask::of(&command.env),
            stall_after_ms: command.for_host.stall_after_ms,
            failure_remark: command.failure_remark.clone(),
            withheld: command.for_host.withheld.clone(),
        }
    }
}

/// What happened in a [`Tree`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A signal such as `SIGSTOP` has suspended the command.
    Suspended,
    /// The command is running again.
    Resumed,
    /// The command has ended. Its descendants may go on.
    Exited(Exit),
    /// The last event: no process is left, or else why that is not certain.
    Gone(Result<(), Trouble>),
}

impl Tree {
    pub(crate) fn new(hold: Hold, terms: Terms) -> Self {
        Self { hold, is_stop_ordered: false, ending: Ending::default(), terms }
    }

    /// The command's process id, which on Unix is also its session's. Once the command has exited
    /// the number can be reused, so never signal it.
    pub fn pid(&self) -> i32 {
        self.hold.pid()
    }

    /// How the command itself ended, once that event has been taken.
    pub fn exit(&self) -> Option<Exit> {
        self.ending.exit
    }

    /// The command's own ending, as that of a job, with its [`Exit`] as a fact. It is `killed` only
    /// if a stop reached the command while it still ran.
    pub fn outcome(&self) -> Outcome {
        self.ending.of_command()
    }

    /// The outcome once the tree has [`gone`](Self::gone), with what a failure calls for. Call it
    /// once, as an agent hears only once of what is withheld.
    pub(crate) fn conclude(&self, gone: Result<(), Trouble>) -> Outcome {
        if let Err(trouble) = gone {
            return self.exit().iter().fold(Outcome::failed(trouble), Outcome::with_fact);
        }
        if !self.ending.is_failure() {
            return self.outcome();
        }
        self.failure_remarks()().into_iter().fold(self.outcome(), Outcome::with_detail)
    }

    /// What to add to the detail when something fails within the command, as in a terminal's shell:
    /// the hook's remark, and the withheld credentials that the agent has not heard of.
    pub fn failure_remarks(&self) -> impl Fn() -> Vec<String> + Send + Sync + use<> {
        let (remark, withheld) = (self.terms.failure_remark.clone(), self.terms.withheld.clone());
        move || remark.iter().cloned().chain(withheld.as_ref().and_then(Withheld::remark)).collect()
    }

    /// Whether a stop was ordered, or a cap has brought one about.
    pub fn is_stopped(&self) -> bool {
        self.is_stop_ordered || self.ending.is_stopping()
    }

    /// For output that is not read through a [`Capture`](crate::Capture), such as a terminal's.
    pub fn mask(&self) -> Mask {
        self.terms.mask.clone()
    }

    /// Orders `TERM` and `CONT` for every process, and `KILL` after the grace period. On Windows it
    /// ends them all at once.
    pub fn stop(&mut self) {
        if self.hold.takes_orders() {
            self.is_stop_ordered = true;
            self.hold.stop();
        }
    }

    /// The next event. If `stop` is cancelled meanwhile, the tree is [stopped](Self::stop).
    /// Cancel safe.
    pub async fn next(&mut self, stop: &CancellationToken) -> Event {
        loop {
            let takes_orders = self.hold.takes_orders();
            let stop_is_due = async {
                match self.is_stop_ordered {
                    true => sleep(REPEAT_STOP_AFTER).await,
                    false => stop.cancelled().await,
                }
            };
            tokio::select! {
                biased;
                report = self.hold.next(&mut self.ending) => match report {
                    Report::Suspended => return Event::Suspended,
                    Report::Resumed => return Event::Resumed,
                    Report::Exited(exit) => return Event::Exited(exit),
                    Report::Gone(ending) => return Event::Gone(ending),
                    _ => {}
                },
                () = stop_is_due, if takes_orders => self.stop(),
            }
        }
    }

    /// Takes events until the last. Cancel safe.
    pub async fn gone(&mut self, stop: &CancellationToken) -> Result<(), Trouble> {
        loop {
            if let Event::Gone(ending) = self.next(stop).await {
                return ending;
            }
        }
    }
}
