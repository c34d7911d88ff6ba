//! The process table of macOS. See `bsd/sys/proc_info.h` and `bsd/kern/proc_info.c` in XNU.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::RawFd;
use std::ptr;
use std::time::Duration;

use listeners::{Listener, SocketState};
use mach2::mach_time::mach_timebase_info;

use super::entry::{Entry, Load};
use crate::system::vocabulary::{Identity, Waits};

const LAUNCHD: u32 = 1;

/// `proc_uniqidentifierinfo`, which the SDK leaves out. The ids count up from boot.
#[repr(C)]
struct UniqueIds {
    _executable: [u8; 16],
    own: u64,
    parent: u64,
    _rest: [u64; 3],
}

/// `vnode_fdinfo`.
#[repr(C)]
struct OpenFile {
    _flags: [u32; 2],
    position: u64,
    _kind: [u32; 2],
    _vnode: libc::vnode_info,
}

const PROC_PIDUNIQIDENTIFIERINFO: c_int = 17;
const PROC_PIDFDVNODEINFO: c_int = 1;
const _: () = assert!(size_of::<UniqueIds>() == 56 && size_of::<OpenFile>() == 176);

/// A structure, if `fill` says that it has written the whole of it.
///
/// # Safety
/// Any bytes must make a valid `T`.
unsafe fn filled<T>(fill: impl FnOnce(*mut c_void, c_int) -> c_int) -> Option<T> {
    let (mut value, size) = (MaybeUninit::<T>::zeroed(), size_of::<T>() as c_int);
    // SAFETY: every byte is initialized, and the caller vouches for the rest.
    (fill(value.as_mut_ptr().cast(), size) == size).then(|| unsafe { value.assume_init() })
}

pub(super) fn pids() -> Vec<i32> {
    // SAFETY: with no buffer, this only counts.
    let count = unsafe { libc::proc_listallpids(ptr::null_mut(), 0) };
    let mut pids = vec![0; count.max(0) as usize * 2];
    // SAFETY: it writes no more than the bytes that it is given.
    unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&*pids) as c_int) };
    pids.retain(|&pid| pid > 0);
    pids
}

/// These calls answer for any user's process.
pub(super) fn entry(pid: i32) -> Option<Entry> {
    const WITH_ZOMBIES: u64 = 1;
    // SAFETY: both structures hold only integers, and each call writes at most `size` bytes.
    let (ids, info, session) = unsafe {
        let ask = |flavor| move |to, size| libc::proc_pidinfo(pid, flavor, WITH_ZOMBIES, to, size);
        (
            filled::<UniqueIds>(ask(PROC_PIDUNIQIDENTIFIERINFO))?,
            filled::<libc::proc_bsdshortinfo>(ask(libc::PROC_PIDT_SHORTBSDINFO))?,
            libc::getsid(pid),
        )
    };
    let name = info.pbsi_comm.iter().map(|&byte| byte as u8).take_while(|&byte| byte != 0);
    Some(Entry {
        identity: Identity { pid, started: ids.own },
        parent: info.pbsi_ppid as i32,
        is_zombie: info.pbsi_status == libc::SZOMB,
        name: String::from_utf8_lossy(&Vec::from_iter(name)).into_owned(),
        session: (session > 0).then_some(session),
        former_parent: Some(ids.parent),
        may_be_orphan: info.pbsi_ppid == LAUNCHD,
    })
}

pub(super) fn position(pid: i32, fd: RawFd) -> Option<u64> {
    // SAFETY: as in `entry`.
    let file: OpenFile =
        unsafe { filled(|to, size| libc::proc_pidfdinfo(pid, fd, PROC_PIDFDVNODEINFO, to, size)) }?;
    Some(file.position)
}

/// Strings that each end in NUL. The arguments come first, and cannot hold a mark by chance.
pub(super) fn environment(pid: i32) -> Option<Vec<u8>> {
    let (mut name, mut len) = ([libc::CTL_KERN, libc::KERN_PROCARGS2, pid], 0);
    // SAFETY: it writes at most `len` bytes, or with no buffer only sets `len`.
    let mut ask = |to: *mut u8, len: &mut usize| unsafe {
        libc::sysctl(name.as_mut_ptr(), 3, to.cast(), len, ptr::null_mut(), 0) == 0
    };
    let mut strings = ask(ptr::null_mut(), &mut len).then(|| vec![0; len])?;
    ask(strings.as_mut_ptr(), &mut len).then_some(strings)
}

pub(super) fn load(pid: i32) -> Option<Load> {
    let mut tick = mach_timebase_info { numer: 1, denom: 1 };
    // SAFETY: as in `entry`. The first call writes the version of the structure that it is told to.
    let (usage, task) = unsafe {
        mach_timebase_info(&mut tick);
        (
            filled::<libc::rusage_info_v2>(|to, size| {
                let failure = libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V2, to.cast());
                if failure == 0 { size } else { 0 }
            })?,
            filled::<libc::proc_taskinfo>(|to, size| {
                libc::proc_pidinfo(pid, libc::PROC_PIDTASKINFO, 0, to, size)
            }),
        )
    };
    // A tick is a nanosecond only on Intel's processors.
    let time = |ticks| Duration::from_nanos(ticks) * tick.numer / tick.denom;
    Some(Load {
        own_cpu: time(usage.ri_user_time + usage.ri_system_time),
        reaped_cpu: time(usage.ri_child_user_time + usage.ri_child_system_time),
        is_running: task.as_ref().is_some_and(|task| task.pti_numrunning > 0),
        // What Activity Monitor shows: with compressed pages, and without shared libraries.
        memory_bytes: task.map_or(0, |_alive| usage.ri_phys_footprint),
    })
}

/// Files are watched through a system service, which does not say for whom.
pub(crate) fn waits_of(processes: &[Identity]) -> Waits {
    let is_ours = |socket: &Listener| {
        socket.state == SocketState::Listen
            && processes.iter().any(|process| process.pid as u32 == socket.process.pid)
    };
    let ours = listeners::get_all().unwrap_or_default().into_iter().filter(is_ours);
    let ports = BTreeSet::from_iter(ours.map(|listener| listener.socket.port()));
    Waits { ports: ports.into_iter().collect(), watches_files: false }
}
