//! Starts a command with a real fork, for what `posix_spawn` cannot do: apply a confinement that
//! the supervisor stays free of, or on macOS give it a controlling terminal.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::{io, process};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, ioctl_tiocsctty, setsid};

use super::stream::Stream;
use super::sys::reset_signals;
use crate::wire::Run;

/// The child takes the `last_step` just before it becomes the command.
pub(super) fn spawn(
    path: &Path,
    Run { command, variables, .. }: &Run,
    stdio: [Stream; 3],
    last_step: impl Fn() -> io::Result<()> + Send + Sync + 'static,
) -> io::Result<Pid> {
    let mut child = process::Command::new(Path::new(".").join(path));
    child.arg0(&command.program).args(&command.args).env_clear().envs(variables.pairs());
    // SAFETY: a helper has one thread, so the child may do whatever its parent could.
    unsafe { child.pre_exec(move || start_clean(&stdio).and_then(|()| last_step())) };
    // The supervisor reaps it with all its other children.
    Ok(Pid::from_child(&child.spawn()?))
}

fn start_clean(stdio: &[Stream; 3]) -> io::Result<()> {
    setsid()?;
    for (target, stream) in (0..).zip(stdio) {
        let opened;
        let fd = match stream {
            Stream::Open(path) => {
                opened = open(path)?;
                opened.as_raw_fd()
            }
            Stream::Copy(fd) => *fd,
        };
        // SAFETY: nothing in this process uses the standard descriptors.
        if unsafe { libc::dup2(fd, target) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    reset_signals();
    Ok(())
}

/// A terminal becomes this session's controlling one.
fn open(path: &CStr) -> io::Result<OwnedFd> {
    let file =
        rustix::fs::open(path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    if rustix::termios::isatty(&file) {
        ioctl_tiocsctty(&file)?;
    }
    Ok(file)
}
