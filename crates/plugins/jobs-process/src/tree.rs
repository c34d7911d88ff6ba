//! The host's hold on one command and all its descendants.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use jobs::{CancellationToken, Outcome};
use tokio::time::sleep;

use crate::ending::Ending;
use crate::environment::Withheld;
use crate::journal::Journal;
use crate::link::Link;
use crate::pool::Pool;
use crate::system::{self, Roots};
use crate::wire::{Order, Report};
use crate::{Command, Exit, Mask, Trouble};

/// Each order also resumes a supervisor that has been suspended since the last.
const REPEAT_STOP_AFTER: Duration = Duration::from_secs(1);
const SWEEP_POLL: Duration = Duration::from_millis(10);
const SWEEP_PATIENCE: Duration = Duration::from_secs(3);

/// A command and all its descendants. Dropping it stops them.
#[derive(Debug)]
pub struct Tree {
    origin: Origin,
    state: State,
    pid: i32,
    /// A later host learns them only as it listens, so those who measure the tree share the cell.
    pub(crate) roots: Arc<OnceLock<Roots>>,
    /// The same, but only on the supervisor's word, as it must be for the host to kill by them.
    reported_roots: Option<Roots>,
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

#[derive(Debug)]
enum Origin {
    Launched(Pool),
    /// Left by an earlier host, with this journal.
    Found(PathBuf),
}

#[derive(Debug)]
enum State {
    Supervised(Link),
    /// Both helpers are gone, so it falls to the host to kill the tree, which it began to do then.
    Orphaned(Roots, Instant),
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

impl Tree {
    pub(crate) fn launched(
        pool: Pool,
        link: Link,
        pid: i32,
        roots: Option<Roots>,
        terms: Terms,
    ) -> Self {
        let mut tree = Self::of(Origin::Launched(pool), State::Supervised(link), terms);
        tree.pid = pid;
        roots.and_then(|roots| tree.apply(Report::Roots(roots)));
        tree
    }

    /// With no `link`, its supervisor is gone.
    pub(crate) fn found(link: Option<Link>, path: PathBuf, terms: Terms) -> Self {
        let journal = Journal::read(&path);
        let state = link.map_or(State::Gone(Err(Trouble::Vanished)), State::Supervised);
        let mut tree = Self::of(Origin::Found(path), state, terms);
        match (&tree.state, &journal.reports[..]) {
            (State::Gone(_), _) => tree.conclude_from(journal),
            _ if journal.has_exit() => tree.ending.exited_at_ms = journal.written_at_ms,
            // A supervisor of version 0.1 reports no roots.
            (_, &[Report::Started { pid }, ..]) => {
                tree.roots =
                    Arc::new(system::roots_above(pid).map_or_else(OnceLock::new, Into::into));
            }
            _ => {}
        }
        tree
    }

    fn of(origin: Origin, state: State, terms: Terms) -> Self {
        let (roots, ending) = Default::default();
        Self {
            origin,
            state,
            pid: 0,
            roots,
            reported_roots: None,
            is_stop_ordered: false,
            ending,
            terms,
        }
    }

    /// The command's process id, which is also its session's. Once the command has exited the
    /// number can be reused, so never signal it.
    pub fn pid(&self) -> i32 {
        self.pid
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

    /// Orders `TERM` and `CONT` for every process, and `KILL` after the grace period.
    pub fn stop(&mut self) {
        if let State::Supervised(link) = &self.state {
            self.is_stop_ordered = true;
            link.order(Order::Stop);
            if let Origin::Launched(pool) = &self.origin {
                pool.resume();
            }
        }
    }

    /// The next event. If `stop` is cancelled meanwhile, the tree is [stopped](Self::stop).
    /// Cancel safe.
    pub async fn next(&mut self, stop: &CancellationToken) -> Event {
        loop {
            let link = match &mut self.state {
                State::Supervised(link) => link,
                &mut State::Orphaned(roots, since) => {
                    self.sweep(roots, since).await;
                    continue;
                }
                State::Gone(ending) => return Event::Gone(ending.clone()),
            };
            let stop_is_due = async {
                match self.is_stop_ordered {
                    true => sleep(REPEAT_STOP_AFTER).await,
                    false => stop.cancelled().await,
                }
            };
            tokio::select! {
                biased;
                report = link.receive() => match report.map(|report| self.apply(report)) {
                    Some(Some(event)) => return event,
                    Some(None) => {}
                    None => self.lose_supervisor(),
                },
                () = stop_is_due => self.stop(),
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

    fn apply(&mut self, report: Report) -> Option<Event> {
        self.ending.note(&report);
        match report {
            Report::Suspended => return Some(Event::Suspended),
            Report::Resumed => return Some(Event::Resumed),
            Report::Exited(exit) => return Some(Event::Exited(exit)),
            Report::Roots(roots) => {
                self.roots.get_or_init(|| roots);
                self.reported_roots = Some(roots);
            }
            Report::Started { pid } => self.pid = pid,
            Report::NotStarted(cause) => self.end(Err(Trouble::NotStarted(cause))),
            Report::Gone(ending) => self.end(ending),
            _ => {}
        }
        None
    }

    fn end(&mut self, ending: Result<(), Trouble>) {
        let is_reusable = ending.is_ok();
        let before = std::mem::replace(&mut self.state, State::Gone(ending));
        if let (State::Supervised(link), Origin::Launched(pool), true) =
            (before, &self.origin, is_reusable)
        {
            pool.recycle(link);
        }
    }

    /// The link has closed with no last report, which the forker would have sent.
    fn lose_supervisor(&mut self) {
        match &self.origin {
            Origin::Launched(_) => self.end(Err(Trouble::Unsupervised)),
            Origin::Found(journal) => self.conclude_from(Journal::read(journal)),
        }
        if let (State::Gone(Err(Trouble::Unsupervised | Trouble::Vanished)), Some(roots)) =
            (&self.state, self.reported_roots)
        {
            self.state = State::Orphaned(roots, Instant::now());
        }
    }

    fn conclude_from(&mut self, journal: Journal) {
        self.end(Err(journal.otherwise));
        for report in journal.reports {
            match report {
                Report::Exited(_) => self.ending.exited_at_ms = journal.written_at_ms,
                Report::Gone(_) | Report::NotStarted(_) => {
                    self.ending.gone_at_ms = journal.written_at_ms;
                }
                _ => {}
            }
            self.apply(report);
        }
    }

    async fn sweep(&mut self, roots: Roots, since: Instant) {
        match system::kill_strays(roots) {
            strays if strays.is_empty() => self.end(Err(Trouble::Orphaned)),
            strays if since.elapsed() > SWEEP_PATIENCE => self.end(Err(Trouble::survivors(strays))),
            _ => sleep(SWEEP_POLL).await,
        }
    }
}
