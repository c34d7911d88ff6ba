//! The system calls for which there is no safe wrapper.

#![allow(unsafe_code)]

use std::io::{self, PipeReader, PipeWriter, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio};
use rustix::process::Pid;

// SAFETY: the loader calls each pointer in this section once before `main`. The function needs
// nothing that `main` sets up, and a C function may ignore the arguments that it is passed.
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
#[used]
static ENTRY_POINT: extern "C" fn() = super::take_over_if_forker;

/// Ends a helper, without running the exit handlers of the program that it was taken from.
pub(super) fn exit_with(result: io::Result<()>) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(result.is_err().into()) }
}

/// Gives up whatever the executable's set-id bits or capabilities have added.
pub(super) fn drop_gained_privileges() -> io::Result<()> {
    if !has_gained_privileges() {
        return Ok(());
    }
    cfg_select! {
        target_os = "linux" => {
            use rustix::{process, thread};
            let (user, group) = (process::getuid(), process::getgid());
            thread::set_thread_res_gid(group, group, group)?;
            thread::set_thread_res_uid(user, user, user)?;
            let none = thread::CapabilitySet::empty();
            let sets = thread::CapabilitySets { effective: none, permitted: none, inheritable: none };
            thread::set_capabilities(None, sets)?;
            // Until then its own files in `/proc` belong to root.
            Ok(process::set_dumpable_behavior(process::DumpableBehavior::Dumpable)?)
        }
        _ => Err(io::ErrorKind::PermissionDenied.into()),
    }
}

fn has_gained_privileges() -> bool {
    // SAFETY: neither function has preconditions.
    unsafe {
        cfg_select! {
            target_os = "linux" => libc::getauxval(libc::AT_SECURE) != 0,
            _ => libc::issetugid() != 0,
        }
    }
}

/// Returns the child's pid in the parent, and `None` in the child.
pub(super) fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: a helper has one thread, so the child inherits no lock that is held.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        pid => Ok(Pid::from_raw(pid)),
    }
}

/// Closes what the host left open across `exec`. This must come before any file is opened.
pub(super) fn close_inherited_fds() -> io::Result<()> {
    let dir = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    let names = std::fs::read_dir(dir)?.flatten().map(|entry| entry.file_name());
    let fds: Vec<RawFd> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for fd in fds.into_iter().filter(|&fd| fd > libc::STDERR_FILENO) {
        // SAFETY: nothing in this process owns these. The listing's own is closed already.
        unsafe { libc::close(fd) };
    }
    Ok(())
}

/// Has the kernel resume this process whenever `socket` gets a message or a caller, or loses its
/// peer. So a suspended supervisor still answers, even when no other process is left to resume it.
pub(super) fn resume_on_activity(_socket: impl AsFd) {
    #[cfg(target_os = "linux")]
    {
        const F_SETSIG: libc::c_int = 10;
        let fd = _socket.as_fd().as_raw_fd();
        // SAFETY: the descriptor is open, and these commands take no memory.
        unsafe {
            libc::fcntl(fd, libc::F_SETOWN, libc::getpid());
            libc::fcntl(fd, F_SETSIG, libc::SIGCONT);
            libc::fcntl(fd, libc::F_SETFL, libc::fcntl(fd, libc::F_GETFL) | libc::O_ASYNC);
        }
    }
}

static CHILD_PIPE: AtomicI32 = AtomicI32::new(-1);

extern "C" fn on_child_change(_signal: libc::c_int) {
    // SAFETY: the pipe is open while the signal is let through, and a write is signal safe.
    let pipe = unsafe { BorrowedFd::borrow_raw(CHILD_PIPE.load(Ordering::Relaxed)) };
    // If it is full, a wake-up is pending anyway.
    rustix::io::write(pipe, &[0]).ok();
}

/// Blocks every signal but those given. So a helper ends only when its work is done, or by `KILL`.
fn block_signals_except(allowed: &[libc::c_int]) {
    let mut blocked = MaybeUninit::uninit();
    // SAFETY: `sigfillset` initializes the set before the other calls read it.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for &signal in allowed {
            libc::sigdelset(blocked.as_mut_ptr(), signal);
        }
        libc::sigprocmask(libc::SIG_SETMASK, blocked.as_ptr(), ptr::null_mut());
    }
}

/// Blocks no signal, and gives each its default action.
pub(super) fn reset_signals() {
    let last = cfg_select! {
        target_os = "linux" => libc::SIGRTMAX(),
        _ => libc::SIGUSR2,
    };
    let signals = Vec::from_iter(1..=last);
    for &signal in &signals {
        // SAFETY: the default action involves no code of ours. Some signals refuse it.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    block_signals_except(&signals);
}

/// A helper's one way to sleep: until a child changes state or a descriptor is readable.
pub(super) struct Waiter {
    reader: PipeReader,
    _writer: PipeWriter,
}

impl Waiter {
    /// There can be one at a time.
    pub(super) fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        ioctl_fionbio(&writer, true)?;
        CHILD_PIPE.store(writer.as_raw_fd(), Ordering::Relaxed);
        let handler: extern "C" fn(libc::c_int) = on_child_change;
        // SAFETY: the handler is signal safe.
        unsafe { libc::signal(libc::SIGCHLD, handler as libc::sighandler_t) };
        block_signals_except(&[libc::SIGCHLD]);
        Ok(Self { reader, _writer: writer })
    }

    /// Says for each of `fds` whether a read would return at once.
    pub(super) fn wait(
        &self,
        fds: &[BorrowedFd<'_>],
        timeout: Option<Duration>,
    ) -> io::Result<Vec<bool>> {
        let all = fds.iter().copied().chain([self.reader.as_fd()]);
        let mut polled = Vec::from_iter(all.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)));
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        match poll(&mut polled, timeout.as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let mut ready = Vec::from_iter(polled.iter().map(|fd| !fd.revents().is_empty()));
        if ready.pop() == Some(true) {
            let _signals = (&self.reader).read(&mut [0; 256])?;
        }
        Ok(ready)
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        block_signals_except(&[]);
    }
}
