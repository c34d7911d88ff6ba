//! Stops a tree, in steps that a helper takes between its other duties.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::Signal;

use super::descendants::Process;
use crate::Trouble;
use crate::system::Identity;

/// A process can be adopted without any signal to say so.
const GRACE_POLL: Duration = Duration::from_millis(50);
const KILL_POLL: Duration = Duration::from_millis(10);
/// Freeing much memory takes a while. Longer than this, a process is stuck in the kernel.
const KILL_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Stopper {
    began: Instant,
    grace: Duration,
    polite_signals: &'static [Signal],
    is_nested: bool,
    asked: HashSet<Identity>,
}

impl Stopper {
    pub(super) fn new(grace: Duration, is_terminal: bool) -> Self {
        // An interactive shell ignores TERM. A suspended process needs CONT to act on either.
        let signals: &[_] = &[Signal::HUP, Signal::TERM, Signal::CONT];
        let polite_signals = if is_terminal { signals } else { &signals[1..] };
        Self {
            began: Instant::now(),
            grace,
            polite_signals,
            is_nested: false,
            asked: HashSet::new(),
        }
    }

    /// See [`Confinement::is_nested`](crate::Confinement::is_nested).
    pub(super) fn nested(self, is_nested: bool) -> Self {
        Self { is_nested, ..self }
    }

    /// Sends the signals that are due, and says how soon to call again.
    pub(super) fn step(&mut self, roots: Vec<Process>) -> Result<Duration, Trouble> {
        let elapsed = self.began.elapsed();
        if elapsed < self.grace {
            self.ask(roots);
            return Ok(GRACE_POLL.min(self.grace - elapsed));
        }
        let survivors = kill(roots, elapsed - self.grace > KILL_PATIENCE);
        let names = survivors.iter().map(Process::to_string);
        if survivors.is_empty() { Ok(KILL_POLL) } else { Err(Trouble::survivors(names)) }
    }

    /// Asks each process once. One that is born later is left alone while its parent lives, since it
    /// may be that parent's clean-up.
    fn ask(&mut self, roots: Vec<Process>) {
        let new_roots = roots.into_iter().filter(|root| !self.asked.contains(&root.identity()));
        let found = Vec::from_iter(new_roots.flat_map(Process::with_descendants));
        let spares_wrapper = self.is_nested && found.iter().any(Process::is_nested);
        for process in found {
            if self.asked.insert(process.identity()) && (!spares_wrapper || process.is_nested()) {
                for &signal in self.polite_signals {
                    process.signal(signal).ok();
                }
            }
        }
    }
}

/// Returns the processes that are left, once there is no use in trying again.
fn kill(roots: Vec<Process>, is_last_try: bool) -> Vec<Process> {
    roots.iter().for_each(Process::kill_group);
    let (mut immune, mut dying) = (Vec::new(), Vec::new());
    for process in roots.into_iter().flat_map(Process::with_descendants) {
        match process.signal(Signal::KILL) {
            Err(Errno::SRCH) => {}
            _ if process.is_zombie() => {}
            Err(Errno::PERM) => immune.push(process),
            _ => dying.push(process),
        }
    }
    if dying.is_empty() || is_last_try { [immune, dying].concat() } else { Vec::new() }
}
