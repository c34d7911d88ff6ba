//! A tree that is followed through the process table. Nothing signals its changes, so this looks
//! again and again: soon after a change, and ever more rarely while there is none.

use std::collections::HashMap;
use std::time::{Duration, Instant};
use std::{fmt, io};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, getpid, kill_process_group};

use crate::system::{Entry, Family, Identity, Roots, identify};

const MIN_PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSE: Duration = Duration::from_millis(500);
/// Looking takes no more than one part in this many of a core.
const PAUSE_PER_LOOK: u32 = 20;

pub(crate) fn prepare() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::thread::set_name(crate::helper::NAME)?;
    // Fail now, not when something has to be stopped.
    let own = identify(getpid().as_raw_pid());
    own.map(drop).ok_or_else(|| io::Error::other("the process table cannot be read"))
}

/// All that has come from one supervisor's command.
pub(crate) struct Descendants {
    family: Option<Family>,
    living: Vec<Identity>,
    has_children: bool,
    pause: Duration,
    next_look: Instant,
}

impl Descendants {
    /// For the supervisor, before it reaps anything.
    pub(crate) fn of_command(roots: Option<Roots>) -> Self {
        Self::of(roots.map(|roots| Family::new(roots.supervisor, Some(roots.command))))
    }

    /// For the forker, in case this child of its own dies.
    pub(crate) fn of_supervisor(pid: Pid) -> Self {
        Self::of(identify(pid.as_raw_pid()).map(|supervisor| Family::new(supervisor, None)))
    }

    fn of(family: Option<Family>) -> Self {
        let (pause, next_look) = (MIN_PAUSE, Instant::now() + MIN_PAUSE);
        Self { family, living: Vec::new(), has_children: true, pause, next_look }
    }

    /// Call it right after each reaping.
    pub(crate) fn are_left(&mut self, has_children: bool) -> bool {
        let has_just_exited =
            std::mem::replace(&mut self.has_children, has_children) != has_children;
        if has_just_exited || self.next_look <= Instant::now() {
            self.look();
        }
        has_children || !self.living.is_empty()
    }

    /// How soon to call [`are_left`](Self::are_left) again.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        Some(self.next_look.saturating_duration_since(Instant::now()))
    }

    /// Those whose parent is not one of them.
    pub(crate) fn roots(&mut self) -> Vec<Process> {
        let members = self.look();
        let mut children = HashMap::<i32, Vec<Entry>>::new();
        let mut roots = Vec::new();
        for entry in members {
            match self.living.iter().any(|parent| parent.pid == entry.parent) {
                true => children.entry(entry.parent).or_default().push(entry),
                false => roots.push(entry),
            }
        }
        let grow = |entry: Entry| {
            let (mut below, mut next) =
                (children.remove(&entry.identity.pid).unwrap_or_default(), 0);
            while let Some(parent) = below.get(next) {
                below.extend(children.remove(&parent.identity.pid).unwrap_or_default());
                next += 1;
            }
            Process { entry, below }
        };
        roots.into_iter().map(grow).collect()
    }

    fn look(&mut self) -> Vec<Entry> {
        let began = Instant::now();
        let mut members = self.family.as_mut().map(Family::look).unwrap_or_default();
        members.retain(|member| !member.is_zombie);
        let living = Vec::from_iter(members.iter().map(|member| member.identity));
        let pause = if living == self.living { self.pause * 3 / 2 } else { MIN_PAUSE };
        self.pause = pause.max(began.elapsed() * PAUSE_PER_LOOK).min(MAX_PAUSE);
        self.next_look = Instant::now() + if living.is_empty() { MIN_PAUSE } else { self.pause };
        self.living = living;
        members
    }
}

/// What these dead supervisors have left.
pub(crate) fn orphans<'a>(
    bereaved: impl Iterator<Item = &'a mut Descendants>,
    _is_supervisor: impl Fn(Pid) -> bool,
) -> Vec<Process> {
    bereaved.flat_map(Descendants::roots).collect()
}

#[derive(Clone)]
pub(crate) struct Process {
    entry: Entry,
    below: Vec<Entry>,
}

impl Process {
    /// Parents come before their children.
    pub(crate) fn with_descendants(self) -> Vec<Self> {
        let all = [self.entry].into_iter().chain(self.below);
        all.map(|entry| Self { entry, below: Vec::new() }).collect()
    }

    pub(crate) fn identity(&self) -> Identity {
        self.entry.identity
    }

    pub(crate) fn is_zombie(&self) -> bool {
        self.entry.is_zombie
    }

    /// There are no pid namespaces.
    pub(crate) fn is_nested(&self) -> bool {
        false
    }

    pub(crate) fn signal(&self, signal: Signal) -> Result<(), Errno> {
        self.entry.signal(signal)
    }

    /// Kills its whole group at once, which no amount of forking can outrun. The group is within a
    /// session of the tree, and the process has held its number until a moment ago.
    pub(crate) fn kill_group(&self) {
        if let Some(group) = self.entry.group()
            && self.signal(Signal::KILL).is_ok()
        {
            kill_process_group(group, Signal::KILL).ok();
        }
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entry.fmt(f)
    }
}
