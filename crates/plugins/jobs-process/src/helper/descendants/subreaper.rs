//! A subreaper's subtree.
//!
//! No reused pid is ever signalled. A child keeps its pid until we reap it, and any other process is
//! checked to be the one that was found.

use std::time::Duration;
use std::{fmt, fs, io};

use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, getpgid, getpgrp, getpid, kill_process, kill_process_group, set_child_subreaper,
};

use crate::system::{Identity, Roots, identify, read_pids};

pub(crate) fn prepare() -> io::Result<()> {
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

/// All that has come from one supervisor's command. The kernel keeps track of it.
pub(crate) struct Descendants;

impl Descendants {
    pub(crate) fn of_command(_roots: Option<Roots>) -> Self {
        Self
    }

    pub(crate) fn of_supervisor(_pid: Pid) -> Self {
        Self
    }

    pub(crate) fn are_left(&mut self, has_children: bool) -> bool {
        has_children
    }

    pub(crate) fn time_left(&self) -> Option<Duration> {
        None
    }

    pub(crate) fn roots(&mut self) -> Vec<Process> {
        children(|_| true)
    }
}

/// What dead supervisors have left, all of which has fallen to the forker.
pub(crate) fn orphans<'a>(
    _bereaved: impl Iterator<Item = &'a mut Descendants>,
    is_supervisor: impl Fn(Pid) -> bool,
) -> Vec<Process> {
    children(|&pid| !is_supervisor(pid))
}

/// This helper's own. Every descendant is below one of them.
fn children(is_wanted: impl Fn(&Pid) -> bool) -> Vec<Process> {
    let pids = read_pids("/proc/thread-self/children".as_ref());
    let child = |child: Pid| {
        let pid = child.as_raw_pid();
        // `/proc` may hide one that has become another user.
        let identity = identify(pid).unwrap_or(Identity { pid, started: 0 });
        Process { identity, child: Some(child) }
    };
    pids.into_iter().filter_map(Pid::from_raw).filter(is_wanted).map(child).collect()
}

#[derive(Clone)]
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

    pub(crate) fn identity(&self) -> Identity {
        self.identity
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

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.identity.describe())
    }
}
