//! Starts a command through `posix_spawn`, which copies no memory.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_short};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{io, iter, ptr};

use rustix::process::Pid;

use super::stream::Stream;
use crate::wire::Run;

pub(super) fn spawn(
    path: &Path,
    Run { command, variables, .. }: &Run,
    stdio: &[Stream; 3],
    leads_session: bool,
) -> io::Result<Pid> {
    let c_string = |text: &OsStr| CString::new(text.as_bytes());
    let path = c_string(path.as_os_str())?;
    let args = iter::once(&command.program).chain(&command.args).map(|arg| c_string(arg));
    let args = args.collect::<Result<Vec<_>, _>>()?;
    let (args, env) = (pointers(args.iter().map(CString::as_c_str)), pointers(variables.entries()));

    const NEW_SESSION: c_int = libc::POSIX_SPAWN_SETSID as c_int;
    let apart = if leads_session { NEW_SESSION } else { libc::POSIX_SPAWN_SETPGROUP };
    let flags = apart | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK;
    let (mut attributes, mut actions) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
    let (attributes, actions) = (attributes.as_mut_ptr(), actions.as_mut_ptr());
    let (no_signals, mut all_signals) =
        (MaybeUninit::zeroed(), MaybeUninit::<libc::sigset_t>::uninit());
    let mut pid = 0;

    // SAFETY: both objects are initialized before use and destroyed once. A signal set is plain
    // bits. The strings and their null-terminated lists outlive the calls.
    let error = unsafe {
        // `sigfillset` leaves out the C library's own signals, which would then stay ignored.
        all_signals.as_mut_ptr().write_bytes(0xff, 1);
        let mut error = libc::posix_spawnattr_init(attributes)
            | libc::posix_spawnattr_setflags(attributes, flags as c_short)
            | libc::posix_spawnattr_setsigdefault(attributes, all_signals.as_ptr())
            | libc::posix_spawnattr_setsigmask(attributes, no_signals.as_ptr())
            | libc::posix_spawn_file_actions_init(actions);
        for (target, stream) in (0..).zip(stdio) {
            error |= match stream {
                Stream::Open(path) => libc::posix_spawn_file_actions_addopen(
                    actions,
                    target,
                    path.as_ptr(),
                    libc::O_RDWR,
                    0,
                ),
                Stream::Copy(fd) => libc::posix_spawn_file_actions_adddup2(actions, *fd, target),
            };
        }
        if error == 0 {
            error = libc::posix_spawn(
                &mut pid,
                path.as_ptr(),
                actions,
                attributes,
                args.as_ptr(),
                env.as_ptr(),
            );
        }
        libc::posix_spawn_file_actions_destroy(actions);
        libc::posix_spawnattr_destroy(attributes);
        error
    };
    Pid::from_raw(pid).filter(|_| error == 0).ok_or_else(|| io::Error::from_raw_os_error(error))
}

fn pointers<'a>(strings: impl Iterator<Item = &'a CStr>) -> Vec<*mut c_char> {
    strings.map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
}
