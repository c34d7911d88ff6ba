//! From `sysinfo`.

use std::ffi::OsString;

use sysinfo::UpdateKind::Always;
use sysinfo::{Pid, Process, ProcessRefreshKind as Details, ProcessesToUpdate, System};

pub(super) fn parent(pid: u32) -> Option<u32> {
    let of = |pid| read(pid, Details::nothing(), |it| (it.parent(), it.start_time()));
    let (parent, started_at) = of(pid)?;
    let parent = parent?.as_u32();
    // Windows keeps the pid of a parent that has ended, and may have given it to a newer process.
    (of(parent)?.1 <= started_at).then_some(parent)
}

pub(super) fn arguments(pid: u32) -> Vec<OsString> {
    read(pid, Details::nothing().with_cmd(Always), |it| it.cmd().to_vec()).unwrap_or_default()
}

pub(super) fn environment(pid: u32) -> Vec<OsString> {
    let details = Details::nothing().with_environ(Always);
    read(pid, details, |it| it.environ().to_vec()).unwrap_or_default()
}

pub(super) fn user(pid: u32) -> Option<String> {
    read(pid, Details::nothing().with_user(Always), |it| Some(it.user_id()?.to_string()))?
}

pub(super) fn stdin(_pid: u32) -> Option<(u64, u64)> {
    None
}

pub(super) fn writes_to_terminal(_pid: u32) -> Option<bool> {
    None
}

fn read<T>(pid: u32, details: Details, take: impl FnOnce(&Process) -> T) -> Option<T> {
    let (mut system, pid) = (System::new(), Pid::from_u32(pid));
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details);
    system.process(pid).map(take)
}
