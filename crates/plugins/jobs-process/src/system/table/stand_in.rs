//! Linux's process table in place of that of macOS. It shows no more than that one does.

use std::fs;
use std::os::fd::RawFd;
use std::time::Duration;

use rustix::param::{clock_ticks_per_second, page_size};

use super::entry::{Entry, Load};
use crate::system::linux::Stat;
pub(crate) use crate::system::linux::waits_of;

pub(super) fn pids() -> Vec<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub(super) fn entry(pid: i32) -> Option<Entry> {
    let name = fs::read(format!("/proc/{pid}/comm")).ok()?;
    let stat = Stat::of(pid)?;
    Some(Entry {
        identity: stat.identity,
        parent: stat.parent,
        is_zombie: stat.is_zombie,
        name: String::from_utf8_lossy(name.trim_ascii_end()).into_owned(),
        session: (!stat.is_zombie).then_some(stat.session),
        former_parent: None,
        // Any ancestor can be a subreaper.
        may_be_orphan: true,
    })
}

pub(super) fn position(pid: i32, fd: RawFd) -> Option<u64> {
    let info = fs::read_to_string(format!("/proc/{pid}/fdinfo/{fd}")).ok()?;
    info.lines().find_map(|line| line.strip_prefix("pos:")?.trim().parse().ok())
}

/// The system's own programs show none.
pub(super) fn environment(pid: i32) -> Option<Vec<u8>> {
    let program = fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    let is_hidden = program.starts_with("/usr/bin") || program.starts_with("/bin");
    fs::read(format!("/proc/{pid}/environ")).ok().filter(|_| !is_hidden)
}

pub(super) fn load(pid: i32) -> Option<Load> {
    let stat = Stat::of(pid)?;
    let time = |ticks| Duration::from_millis(ticks * 1000 / clock_ticks_per_second());
    Some(Load {
        own_cpu: time(stat.own_ticks),
        reaped_cpu: time(stat.reaped_ticks),
        is_running: stat.is_running,
        memory_bytes: stat.resident_pages * page_size() as u64,
    })
}
