//! A subreaper's subtree, read from `/proc`.
//!
//! No reused pid is ever signalled. A child keeps its pid until we reap it. Any other process is
//! pinned by a pidfd, and then checked to be the one that was found.

use std::{fmt, fs, io};

use rustix::io::Errno;
use rustix::process::{
    Pid, PidfdFlags, Signal, getpgid, getpgrp, getpid, kill_process, kill_process_group,
    pidfd_open, pidfd_send_signal, set_child_subreaper,
};

use super::Search;

pub(crate) fn adopt_orphans() -> io::Result<()> {
    rustix::thread::set_name(crate::helper::NAME)?;
    set_child_subreaper(Some(getpid()))?;
    // Fail now, not when something has to be stopped.
    if fs::read_link("/proc/self")?.as_os_str() != &*getpid().to_string() {
        return Err(io::Error::other("/proc shows the pids of another namespace; mount a new one"));
    }
    fs::metadata("/proc/thread-self/children").map(drop).map_err(|error| {
        io::Error::other(format!("/proc does not list children (CONFIG_PROC_CHILDREN): {error}"))
    })
}

/// This helper's own children. Every descendant is below one of them.
pub(crate) fn roots(search: Search<'_>) -> Vec<Process> {
    let is_wanted = |&pid: &Pid| match search {
        Search::Command(_) => true,
        Search::Children(is_wanted) => is_wanted(pid),
    };
    let pids = read_pids("/proc/thread-self/children".as_ref()).into_iter().filter(is_wanted);
    let started = |pid| Stat::of(pid).map_or(0, |stat| stat.started);
    pids.map(|pid| Process { pid, started: started(pid), is_child: true }).collect()
}

fn read_pids(path: &std::path::Path) -> Vec<Pid> {
    let list = fs::read_to_string(path).unwrap_or_default();
    list.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)).collect()
}

#[derive(Clone, Eq)]
pub(crate) struct Process {
    pid: Pid,
    /// With the pid, this tells a process from any other.
    started: u64,
    is_child: bool,
}

impl Process {
    /// Parents come before their children.
    pub(crate) fn with_descendants(self) -> Vec<Self> {
        let (mut found, mut next) = (vec![self], 0);
        while let Some(parent) = found.get(next) {
            found.extend(parent.children());
            next += 1;
        }
        found
    }

    fn children(&self) -> Vec<Self> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten().flatten();
        let pids = threads.flat_map(|thread| read_pids(&thread.path().join("children")));
        let children = Vec::from_iter(pids.filter_map(|pid| {
            let stat = Stat::of(pid).filter(|stat| stat.parent == self.pid.as_raw_pid())?;
            Some(Self { pid, started: stat.started, is_child: false })
        }));
        // If the parent has gone meanwhile, they may be a stranger's. Its own have come to us.
        if children.is_empty() || self.is_child || self.stat().is_some() { children } else { Vec::new() }
    }

    fn stat(&self) -> Option<Stat> {
        Stat::of(self.pid).filter(|stat| stat.started == self.started)
    }

    pub(crate) fn is_zombie(&self) -> bool {
        self.stat().is_some_and(|stat| stat.is_zombie)
    }

    pub(crate) fn signal(&self, signal: Signal) -> Result<(), Errno> {
        if self.is_child {
            return kill_process(self.pid, signal);
        }
        let pinned = pidfd_open(self.pid, PidfdFlags::empty())?;
        self.stat().ok_or(Errno::SRCH)?;
        pidfd_send_signal(pinned, signal)
    }

    /// Kills a child's whole group at once, which no amount of forking can outrun. The group is
    /// within a session that the command began, and the killed child holds its number.
    pub(crate) fn kill_group(&self) {
        if self.signal(Signal::KILL).is_ok()
            && let Ok(group) = getpgid(Some(self.pid))
            && group != getpgrp()
        {
            kill_process_group(group, Signal::KILL).ok();
        }
    }
}

impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        (self.pid, self.started) == (other.pid, other.started)
    }
}

impl std::hash::Hash for Process {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.pid.hash(state);
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = fs::read_to_string(format!("/proc/{}/comm", self.pid));
        write!(f, "{} (pid {})", name.as_deref().map_or("a process", str::trim_end), self.pid)
    }
}

/// The fields of `/proc/<pid>/stat` that we need. See proc_pid_stat(5).
struct Stat {
    is_zombie: bool,
    parent: i32,
    started: u64,
}

impl Stat {
    fn of(pid: Pid) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name before it can hold any bytes, spaces and parentheses among them.
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        let mut fields = str::from_utf8(after_name).ok()?.split_whitespace();
        Some(Self {
            is_zombie: fields.next()? == "Z",
            parent: fields.next()?.parse().ok()?,
            started: fields.nth(17)?.parse().ok()?,
        })
    }
}
