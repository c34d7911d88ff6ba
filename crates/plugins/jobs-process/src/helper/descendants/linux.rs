//! A subreaper's subtree.
//!
//! No reused pid is ever signalled. A child keeps its pid until we reap it, and any other process is
//! checked to be the one that was found.

use std::{fmt, fs, io};

use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, getpgid, getpgrp, getpid, kill_process, kill_process_group, set_child_subreaper,
};

use super::Search;
use crate::system::{Identity, identify, read_pids};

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
    let pids = read_pids("/proc/thread-self/children".as_ref());
    let child = |child: Pid| {
        let pid = child.as_raw_pid();
        // `/proc` may hide one that has become another user.
        let identity = identify(pid).unwrap_or(Identity { pid, started: 0 });
        Process { identity, child: Some(child) }
    };
    pids.into_iter().filter_map(Pid::from_raw).filter(is_wanted).map(child).collect()
}

#[derive(Clone, Eq)]
pub(crate) struct Process {
    identity: Identity,
    /// Its pid, if it is our own child.
    child: Option<Pid>,
}

impl Process {
    /// Parents come before their children.
    pub(crate) fn with_descendants(self) -> Vec<Self> {
        let below = self.identity.descendants().into_iter();
        [self].into_iter().chain(below.map(|identity| Self { identity, child: None })).collect()
    }

    pub(crate) fn is_zombie(&self) -> bool {
        self.identity.is_zombie()
    }

    /// Whether it is in a pid namespace below the one of `/proc`, which is ours, and not its init.
    pub(crate) fn is_nested(&self) -> bool {
        let status = fs::read(format!("/proc/{}/status", self.identity.pid)).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let pids = status.lines().find_map(|line| line.strip_prefix("NSpid:")).unwrap_or_default();
        pids.split_whitespace().skip(1).last().is_some_and(|innermost| innermost != "1")
    }

    pub(crate) fn signal(&self, signal: Signal) -> Result<(), Errno> {
        match self.child {
            Some(pid) => kill_process(pid, signal),
            None => self.identity.signal(signal),
        }
    }

    /// Kills a child's whole group at once, which no amount of forking can outrun. The group is
    /// within a session that the command began, and the killed child holds its number.
    pub(crate) fn kill_group(&self) {
        if let Some(pid) = self.child
            && kill_process(pid, Signal::KILL).is_ok()
            && let Ok(group) = getpgid(Some(pid))
            && group != getpgrp()
        {
            kill_process_group(group, Signal::KILL).ok();
        }
    }
}

impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl std::hash::Hash for Process {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.identity.hash(state);
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.identity.describe())
    }
}
