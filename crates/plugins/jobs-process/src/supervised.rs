//! How a host on Unix holds a tree: through its supervisor.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::Trouble;
use crate::ending::Ending;
use crate::journal::Journal;
use crate::link::Link;
use crate::pool::Pool;
use crate::system::{self, Roots, Usage, Waits};
use crate::wire::{Order, Report};

const SWEEP_POLL: Duration = Duration::from_millis(10);
const SWEEP_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(crate) struct Hold {
    origin: Origin,
    state: State,
    pid: i32,
    /// A later host learns them only as it listens, so those who measure the tree share the cell.
    roots: Arc<OnceLock<Roots>>,
    /// The same, but only on the supervisor's word, as it must be for the host to kill by them.
    reported_roots: Option<Roots>,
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

impl Hold {
    pub(crate) fn launched(pool: Pool, link: Link, pid: i32, roots: Option<Roots>) -> Self {
        let mut hold = Self { pid, ..Self::of(Origin::Launched(pool), State::Supervised(link)) };
        roots.into_iter().for_each(|roots| hold.apply(&Report::Roots(roots)));
        hold
    }

    /// With no `link`, its supervisor is gone.
    pub(crate) fn found(link: Option<Link>, path: PathBuf, ending: &mut Ending) -> Self {
        let journal = Journal::read(&path);
        let state = link.map_or(State::Gone(Err(Trouble::Vanished)), State::Supervised);
        let mut hold = Self::of(Origin::Found(path), state);
        match (&hold.state, &journal.reports[..]) {
            (State::Gone(_), _) => hold.conclude_from(journal, ending),
            _ if journal.has_exit() => ending.exited_at_ms = journal.written_at_ms,
            // A supervisor of version 0.1 reports no roots.
            (_, &[Report::Started { pid }, ..]) => {
                hold.roots =
                    Arc::new(system::roots_above(pid).map_or_else(OnceLock::new, Into::into));
            }
            _ => {}
        }
        hold
    }

    fn of(origin: Origin, state: State) -> Self {
        Self { origin, state, pid: 0, roots: Arc::default(), reported_roots: None }
    }

    pub(crate) fn pid(&self) -> i32 {
        self.pid
    }

    pub(crate) fn probe(&self) -> Probe {
        Probe(Arc::clone(&self.roots))
    }

    pub(crate) fn takes_orders(&self) -> bool {
        matches!(self.state, State::Supervised(_))
    }

    pub(crate) fn stop(&self) {
        if let State::Supervised(link) = &self.state {
            link.order(Order::Stop);
        }
        if let Origin::Launched(pool) = &self.origin {
            pool.resume();
        }
    }

    pub(crate) async fn next(&mut self, ending: &mut Ending) -> Report {
        loop {
            match &mut self.state {
                State::Supervised(link) => match link.receive().await {
                    Some(report) => {
                        ending.note(&report);
                        self.apply(&report);
                        return report;
                    }
                    None => self.lose_supervisor(ending),
                },
                &mut State::Orphaned(roots, since) => self.sweep(roots, since).await,
                State::Gone(gone) => return Report::Gone(gone.clone()),
            }
        }
    }

    fn apply(&mut self, report: &Report) {
        match report {
            &Report::Roots(roots) => {
                self.roots.get_or_init(|| roots);
                self.reported_roots = Some(roots);
            }
            &Report::Started { pid } => self.pid = pid,
            Report::NotStarted(cause) => self.end(Err(Trouble::NotStarted(cause.clone()))),
            Report::Gone(gone) => self.end(gone.clone()),
            _ => {}
        }
    }

    fn end(&mut self, gone: Result<(), Trouble>) {
        let is_reusable = gone.is_ok();
        let before = std::mem::replace(&mut self.state, State::Gone(gone));
        if let (State::Supervised(link), Origin::Launched(pool), true) =
            (before, &self.origin, is_reusable)
        {
            pool.recycle(link);
        }
    }

    /// The link has closed with no last report, which the forker would have sent.
    fn lose_supervisor(&mut self, ending: &mut Ending) {
        match &self.origin {
            Origin::Launched(_) => self.end(Err(Trouble::Unsupervised)),
            Origin::Found(journal) => self.conclude_from(Journal::read(journal), ending),
        }
        if let (State::Gone(Err(Trouble::Unsupervised | Trouble::Vanished)), Some(roots)) =
            (&self.state, self.reported_roots)
        {
            self.state = State::Orphaned(roots, Instant::now());
        }
    }

    fn conclude_from(&mut self, journal: Journal, ending: &mut Ending) {
        self.end(Err(journal.otherwise));
        for report in journal.reports {
            match report {
                Report::Exited(_) => ending.exited_at_ms = journal.written_at_ms,
                Report::Gone(_) | Report::NotStarted(_) => {
                    ending.gone_at_ms = journal.written_at_ms;
                }
                _ => {}
            }
            ending.note(&report);
            self.apply(&report);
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

#[derive(Clone, Debug, Default)]
pub(crate) struct Probe(Arc<OnceLock<Roots>>);

impl Probe {
    pub(crate) fn usage(&self) -> Option<Usage> {
        system::usage_below(self.0.get()?.supervisor)
    }

    pub(crate) fn waits(&self, usage: &Usage) -> Waits {
        system::waits_of(&usage.processes)
    }
}
