//! What the rest of the crate asks about processes, answered from the table.

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

use super::entry::Entry;
use super::family::Family;
use super::source::{entry, load, pids};
use crate::system::vocabulary::{Identity, Roots, Usage};

pub(crate) fn identify(pid: i32) -> Option<Identity> {
    Some(entry(pid)?.identity)
}

fn exists(process: Identity) -> bool {
    identify(process.pid) == Some(process)
}

/// For a supervisor that does not say who it is. The command must not have been reaped.
pub(crate) fn roots_above(command: i32) -> Option<Roots> {
    let command = entry(command)?;
    Some(Roots { supervisor: identify(command.parent)?, command: command.identity })
}

#[allow(unsafe_code)]
fn group_of(pid: i32) -> Option<Pid> {
    // SAFETY: it has no preconditions. rustix's cannot return the 0 that the kernel's own threads have.
    Pid::from_raw(unsafe { libc::getpgid(pid) }.max(0))
}

impl Entry {
    pub(crate) fn group(&self) -> Option<Pid> {
        group_of(self.identity.pid)
    }

    /// Checks first that the pid is still this process's. A stranger could be hit only if this one
    /// ended, and its pid came round again, between the check and the signal.
    pub(crate) fn signal(&self, signal: Signal) -> Result<(), Errno> {
        let pid = Pid::from_raw(self.identity.pid).filter(|_| exists(self.identity));
        kill_process(pid.ok_or(Errno::SRCH)?, signal)
    }
}

/// Kills what is left of a tree whose helpers are gone. Returns their names; call it again until
/// there are none.
pub(crate) fn kill_strays(Roots { supervisor, command }: Roots) -> Vec<String> {
    let mut strays = Family::new(supervisor, exists(command).then_some(command)).look();
    strays.retain(|stray| !stray.is_zombie);
    for stray in &strays {
        stray.signal(Signal::KILL).ok();
    }
    strays.iter().map(Entry::to_string).collect()
}

/// `None` once the supervisor is gone. An orphan takes its CPU time with it when it ends.
pub(crate) fn usage_below(supervisor: Identity) -> Option<Usage> {
    let cpu = load(supervisor.pid).filter(|_| exists(supervisor))?.reaped_cpu;
    let mut usage = Usage { cpu, ..Usage::default() };
    for member in Family::new(supervisor, None).look() {
        // Another user's process shows none.
        let load = load(member.identity.pid).unwrap_or_default();
        usage.cpu += load.own_cpu + load.reaped_cpu;
        usage.is_running |= load.is_running;
        usage.resident_bytes += load.memory_bytes;
        usage.processes.extend((!member.is_zombie).then_some(member.identity));
    }
    Some(usage)
}

/// There is no finer figure to be had.
pub(crate) fn proportional_bytes(usage: &Usage) -> u64 {
    usage.resident_bytes
}

/// Whether a process group has members, and none of them is seen to run.
pub(crate) fn is_asleep(group: Pid) -> bool {
    let members = pids().into_iter().filter(|&pid| group_of(pid) == Some(group)).filter_map(entry);
    let members = Vec::from_iter(members.filter(|member| !member.is_zombie));
    let mut loads = members.iter().filter_map(|member| load(member.identity.pid));
    !members.is_empty() && !loads.any(|load| load.is_running)
}

/// macOS does not count what it kills for want of memory.
pub(crate) fn oom_kills() -> Option<u64> {
    None
}

/// Nor can it be told whom to kill first.
pub(crate) struct OomScore;

impl OomScore {
    pub(crate) fn new() -> Self {
        Self
    }

    pub(crate) fn raised_for<T>(&self, spawn: impl FnOnce() -> T) -> T {
        spawn()
    }
}
