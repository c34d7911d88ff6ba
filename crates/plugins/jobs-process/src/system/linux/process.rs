//! One process and its descendants.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open, pidfd_send_signal};

use crate::system::vocabulary::{Identity, Roots};

/// The fields of `/proc/<pid>/stat` that we need. See proc_pid_stat(5).
pub(crate) struct Stat {
    pub(crate) identity: Identity,
    pub(crate) is_zombie: bool,
    pub(crate) is_running: bool,
    pub(crate) parent: i32,
    pub(crate) session: i32,
    pub(crate) own_ticks: u64,
    /// Those of the descendants that it has reaped.
    pub(crate) reaped_ticks: u64,
    pub(crate) resident_pages: u64,
}

impl Stat {
    pub(crate) fn of(pid: i32) -> Option<Self> {
        let mut line = [0; 1024];
        let len = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut line).ok()?;
        // The name before it can hold any bytes, spaces and parentheses among them.
        let after_name = line[..len].rsplit(|&byte| byte == b')').next()?;
        let fields = Vec::from_iter(str::from_utf8(after_name).ok()?.split_whitespace().take(22));
        // Numbered as in the manual.
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            identity: Identity { pid, started: field(22)? },
            is_zombie: *fields.first()? == "Z",
            is_running: *fields.first()? == "R",
            parent: field(4)?.try_into().ok()?,
            session: field(6)?.try_into().ok()?,
            own_ticks: field(14)? + field(15)?,
            reaped_ticks: field(16)? + field(17)?,
            resident_pages: field(24)?,
        })
    }
}

pub(crate) fn identify(pid: i32) -> Option<Identity> {
    Some(Stat::of(pid)?.identity)
}

/// For a supervisor that does not say who it is. The command must not have been reaped.
pub(crate) fn roots_above(command: i32) -> Option<Roots> {
    let command = Stat::of(command)?;
    Some(Roots { supervisor: identify(command.parent)?, command: command.identity })
}

pub(crate) fn read_pids(path: &Path) -> Vec<i32> {
    let list = fs::read_to_string(path).unwrap_or_default();
    list.split_whitespace().flat_map(str::parse).collect()
}

impl Identity {
    /// `None` once it is gone.
    pub(super) fn stat(self) -> Option<Stat> {
        Stat::of(self.pid).filter(|stat| stat.identity == self)
    }

    pub(crate) fn is_zombie(self) -> bool {
        self.stat().is_some_and(|stat| stat.is_zombie)
    }

    /// Parents come before their children.
    pub(crate) fn descendants(self) -> Vec<Self> {
        self.stats_below().into_iter().map(|stat| stat.identity).collect()
    }

    pub(super) fn stats_below(self) -> Vec<Stat> {
        let (mut found, mut next) = (self.children(), 0);
        while let Some(parent) = found.get(next) {
            found.extend(parent.identity.children());
            next += 1;
        }
        found
    }

    fn children(self) -> Vec<Stat> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten();
        let pids = threads.flatten().flat_map(|thread| read_pids(&thread.path().join("children")));
        let children =
            Vec::from_iter(pids.filter_map(Stat::of).filter(|stat| stat.parent == self.pid));
        // If the parent has gone meanwhile, they may be a stranger's.
        if children.is_empty() || self.stat().is_some() { children } else { Vec::new() }
    }

    /// Pins the process with a pidfd, and then checks that it is the one that was found.
    ///
    /// Some sandboxes refuse pidfds. There, a stranger could be hit only if all pids were used up
    /// between the check and the signal.
    pub(crate) fn signal(self, signal: Signal) -> Result<(), Errno> {
        let pid = Pid::from_raw(self.pid.max(0)).ok_or(Errno::SRCH)?;
        let pinned = pidfd_open(pid, PidfdFlags::empty());
        self.stat().ok_or(Errno::SRCH)?;
        match pinned.and_then(|pinned| pidfd_send_signal(pinned, signal)) {
            Err(refusal) if refusal != Errno::SRCH => kill_process(pid, signal),
            result => result,
        }
    }

    /// As in `make (pid 4242)`.
    pub(crate) fn describe(self) -> String {
        let name = fs::read_to_string(format!("/proc/{}/comm", self.pid));
        format!("{} (pid {})", name.as_deref().map_or("a process", str::trim_end), self.pid)
    }
}
