//! Applies a confinement.

#![allow(unsafe_code)]

use std::os::fd::AsRawFd;
use std::{io, ptr};

use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};

use super::mounts::{self, checked};
use crate::Confinement;

/// What root needs for a build or a package manager. The others reach past the ruleset.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// For a process that is about to become the command.
pub(super) fn confine(Confinement { ruleset, filter, mounts, .. }: &Confinement) -> io::Result<()> {
    if !mounts.is_empty() {
        mounts::apply(mounts)?;
    }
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
