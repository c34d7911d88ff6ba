//! The host's hold on one command and all its descendants.

use jobs::{CancellationToken, Outcome};
use serde::{Deserialize, Serialize};

use crate::link::Link;
use crate::wire::Report;
use crate::{Exit, Launcher};

/// A command and all its descendants. Dropping it stops them.
#[derive(Debug)]
pub struct Tree {
    launcher: Launcher,
    state: State,
    pid: i32,
    exit: Option<Exit>,
    is_stopped: bool,
}

#[derive(Debug)]
enum State {
    Supervised(Link),
    Gone(Result<(), Trouble>),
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

/// Why a tree did not end in good order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Trouble {
    /// These processes belong to another user, or are stuck in the kernel.
    #[error("could not stop {}", .0.join(", "))]
    Survivors(Vec<String>),
    /// The supervisor ended in this way, so the tree was killed.
    #[error("its supervisor died ({0}), so its processes were killed")]
    SupervisorDied(Exit),
    /// Both the supervisor and the forker are gone.
    #[error("its supervision was lost, so its processes may still be running")]
    Unsupervised,
}

impl Tree {
    pub(crate) fn new(launcher: Launcher, link: Link, pid: i32) -> Self {
        Self { launcher, state: State::Supervised(link), pid, exit: None, is_stopped: false }
    }

    /// The command's process id, which is also its session's. Once the command has exited the
    /// number can be reused, so never signal it.
    pub fn pid(&self) -> i32 {
        self.pid
    }

    /// How the command itself ended, once that event has been taken.
    pub fn exit(&self) -> Option<Exit> {
        self.exit
    }

    /// The command's own ending, as that of a job.
    pub fn outcome(&self) -> Outcome {
        match (self.exit, self.is_stopped) {
            (Some(exit), true) => Outcome::killed().with_detail(exit.to_string()),
            (Some(exit @ Exit::Code(_)), false) => {
                Outcome::completed().with_detail(exit.to_string())
            }
            (Some(signal), false) => Outcome::failed(signal),
            (None, _) => Outcome::failed("the command's exit status was lost"),
        }
    }

    /// Whether a stop was ordered.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// Orders `TERM` and `CONT` for every process, and `KILL` after the grace period.
    pub fn stop(&mut self) {
        if let (State::Supervised(link), false) = (&self.state, self.is_stopped) {
            self.is_stopped = true;
            link.order_stop();
            self.launcher.resume_helpers();
        }
    }

    /// The next event. If `stop` is cancelled meanwhile, the tree is [stopped](Self::stop).
    /// Cancel safe.
    pub async fn next(&mut self, stop: &CancellationToken) -> Event {
        let ending = loop {
            let link = match &mut self.state {
                State::Supervised(link) => link,
                State::Gone(ending) => return Event::Gone(ending.clone()),
            };
            tokio::select! {
                biased;
                report = link.receive() => match report {
                    Some(Report::Suspended) => return Event::Suspended,
                    Some(Report::Resumed) => return Event::Resumed,
                    Some(Report::Exited(exit)) => return Event::Exited(*self.exit.insert(exit)),
                    Some(Report::Gone(ending)) => break ending,
                    _ => break Err(Trouble::Unsupervised),
                },
                () = stop.cancelled(), if !self.is_stopped => self.stop(),
            }
        };
        let before = std::mem::replace(&mut self.state, State::Gone(ending.clone()));
        if let (State::Supervised(link), Ok(())) = (before, &ending) {
            self.launcher.recycle(link);
        }
        Event::Gone(ending)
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
