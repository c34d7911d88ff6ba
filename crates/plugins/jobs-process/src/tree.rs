//! The host's hold on one command and all its descendants.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jobs::{CancellationToken, Outcome};
use serde::{Deserialize, Serialize};

use crate::link::Link;
use crate::wire::{self, Order, Report};
use crate::{Exit, Launcher};

/// A command and all its descendants. Dropping it stops them, unless it was given a
/// [home](Launcher::spawn_job).
#[derive(Debug)]
pub struct Tree {
    origin: Origin,
    state: State,
    pid: i32,
    exit: Option<Exit>,
    is_stopped: bool,
    is_unclaimed: bool,
    lost_output: Option<String>,
}

#[derive(Debug)]
enum Origin {
    Launched(Launcher),
    /// Left by an earlier host, with this journal.
    Found(PathBuf),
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
    /// The command could not start, while no host was there to hear it.
    #[error("{0}")]
    NotStarted(String),
    /// A later host found no sign that the command had started.
    #[error("its host went away before it had started, and it was not run again")]
    NeverStarted,
    /// A later host found no supervisor, and no record of an ending.
    #[error("it could not be recovered: its supervisor is gone, as after a reboot")]
    Vanished,
}

impl Tree {
    /// Descendants that end this soon after their command are still part of it, not leftovers.
    pub const STRAGGLER_WAIT: Duration = Duration::from_millis(200);

    pub(crate) fn new(launcher: Launcher, link: Link, pid: i32) -> Self {
        Self { pid, ..Self::of(Origin::Launched(launcher), State::Supervised(link)) }
    }

    pub(crate) fn found(link: Option<Link>, journal: PathBuf) -> Self {
        let state = link.map_or(State::Gone(Err(Trouble::Vanished)), State::Supervised);
        let mut tree = Self::of(Origin::Found(journal), state);
        if let State::Gone(_) = tree.state {
            tree.lose_supervisor();
        }
        tree
    }

    fn of(origin: Origin, state: State) -> Self {
        Self {
            origin,
            state,
            pid: 0,
            exit: None,
            is_stopped: false,
            is_unclaimed: false,
            lost_output: None,
        }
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
        let outcome = match (self.exit, self.is_stopped) {
            (Some(exit), true) => Outcome::killed().with_detail(exit.to_string()),
            (Some(exit @ Exit::Code(_)), false) => {
                Outcome::completed().with_detail(exit.to_string())
            }
            (Some(signal), false) => Outcome::failed(signal),
            (None, _) => Outcome::failed("the command's exit status was lost"),
        };
        self.remarks().fold(outcome, Outcome::with_detail)
    }

    /// Whether a stop was ordered.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// What a supervisor that did without a host has to add to the job's detail.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let unclaimed =
            self.is_unclaimed.then(|| "stopped because no host reclaimed it in time".into());
        let lost =
            self.lost_output.iter().map(|cause| format!("some output could not be saved: {cause}"));
        unclaimed.into_iter().chain(lost)
    }

    /// Orders `TERM` and `CONT` for every process, and `KILL` after the grace period.
    pub fn stop(&mut self) {
        if let (State::Supervised(link), false) = (&self.state, self.is_stopped) {
            self.is_stopped = true;
            link.order(Order::Stop);
            if let Origin::Launched(launcher) = &self.origin {
                launcher.resume_helpers();
            }
        }
    }

    /// The next event. If `stop` is cancelled meanwhile, the tree is [stopped](Self::stop).
    /// Cancel safe.
    pub async fn next(&mut self, stop: &CancellationToken) -> Event {
        loop {
            let link = match &mut self.state {
                State::Supervised(link) => link,
                State::Gone(ending) => return Event::Gone(ending.clone()),
            };
            tokio::select! {
                biased;
                report = link.receive() => match report.map(|report| self.apply(report)) {
                    Some(Some(event)) => return event,
                    Some(None) => {}
                    None => self.lose_supervisor(),
                },
                () = stop.cancelled(), if !self.is_stopped => self.stop(),
            }
        }
    }

    fn apply(&mut self, report: Report) -> Option<Event> {
        match report {
            Report::Suspended => return Some(Event::Suspended),
            Report::Resumed => return Some(Event::Resumed),
            Report::Exited(exit) => return Some(Event::Exited(*self.exit.insert(exit))),
            Report::Started { pid } => self.pid = pid,
            Report::Stopping { is_unclaimed } => {
                (self.is_stopped, self.is_unclaimed) = (true, is_unclaimed)
            }
            Report::LostOutput(cause) => self.lost_output = Some(cause),
            Report::NotStarted(cause) => self.end(Err(Trouble::NotStarted(cause))),
            Report::Gone(ending) => self.end(ending),
        }
        None
    }

    fn end(&mut self, ending: Result<(), Trouble>) {
        let is_reusable = ending.is_ok();
        let before = std::mem::replace(&mut self.state, State::Gone(ending));
        if let (State::Supervised(link), Origin::Launched(launcher), true) =
            (before, &self.origin, is_reusable)
        {
            launcher.recycle(link);
        }
    }

    fn lose_supervisor(&mut self) {
        let reports = match &self.origin {
            Origin::Launched(_) => vec![Report::Gone(Err(Trouble::Unsupervised))],
            Origin::Found(journal) => read_journal(journal),
        };
        for report in reports {
            self.apply(report);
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

/// The reports that a supervisor left, after one that stands if they include no ending.
fn read_journal(path: &Path) -> Vec<Report> {
    let (mut frames, otherwise) = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            (Vec::new(), Trouble::NeverStarted)
        }
        frames => (frames.unwrap_or_default(), Trouble::Vanished),
    };
    let recorded = std::iter::from_fn(|| wire::decode(&mut frames).ok()?);
    [Report::Gone(Err(otherwise))].into_iter().chain(recorded).collect()
}
