//! Starts a confined command. That takes a real fork, as `posix_spawn` cannot apply a confinement
//! and the supervisor must stay free of it.

#![allow(unsafe_code)]

use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::{io, process, ptr};

use rustix::process::{Pid, setsid};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};

use super::stream::Stream;
use super::sys::block_no_signals;
use crate::{Command, Confinement};

/// What root needs for a build or a package manager. The others reach past the ruleset.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE);

pub(super) fn spawn(
    path: &Path,
    command: &Command,
    confinement: Confinement,
    stdio: [Stream; 3],
) -> io::Result<Pid> {
    let mut child = process::Command::new(Path::new(".").join(path));
    child.arg0(&command.program).args(&command.args).env_clear().envs(&command.env);
    // SAFETY: a helper has one thread, so the child may do whatever its parent could.
    unsafe { child.pre_exec(move || start_clean(&stdio).and_then(|()| confine(&confinement))) };
    // The supervisor reaps it with all its other children.
    Ok(Pid::from_child(&child.spawn()?))
}

fn start_clean(stdio: &[Stream; 3]) -> io::Result<()> {
    setsid()?;
    for (target, stream) in (0..).zip(stdio) {
        // SAFETY: the path ends in NUL, and nothing in this process uses the standard descriptors.
        checked(unsafe {
            match stream {
                Stream::Open(path) => {
                    let opened = libc::open(path.as_ptr(), libc::O_RDWR | libc::O_CLOEXEC);
                    libc::dup2(checked(opened.into())? as _, target)
                }
                Stream::Copy(fd) => libc::dup2(*fd, target),
            }
            .into()
        })?;
    }
    for signal in 1..=libc::SIGRTMAX() {
        // SAFETY: the default action involves no code of ours. Some signals refuse it.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    block_no_signals();
    Ok(())
}

fn confine(Confinement { ruleset, filter, .. }: &Confinement) -> io::Result<()> {
    set_no_new_privs(true)?;
    let mut sets = capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        *set &= KEPT_CAPABILITIES;
    }
    set_capabilities(None, sets)?;
    if let Some(ruleset) = ruleset {
        // SAFETY: the call takes a descriptor and flags, and no memory.
        checked(unsafe {
            libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0)
        })?;
    }
    if filter.is_empty() {
        return Ok(());
    }
    let mut filter = Vec::from_iter(filter.iter().map(|&(code, jt, jf, k)| libc::sock_filter {
        code,
        jt,
        jf,
        k,
    }));
    let len = filter.len().try_into().map_err(|_| rustix::io::Errno::INVAL)?;
    let program = libc::sock_fprog { len, filter: filter.as_mut_ptr() };
    let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
    // SAFETY: the kernel copies the `len` instructions, which outlive the call.
    checked(unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, ptr::from_ref(&program)) }.into())?;
    Ok(())
}

fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
