//! Starts the command, through `posix_spawn`: it copies no memory, and can set up all that we need.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_short};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{io, iter, ptr};

use rustix::fs::{Access, access};
use rustix::process::{Pid, chdir};

use super::stream::Stream;
use crate::wire::{Run, Streams};
use crate::{Command, Confinement};

/// Takes from `fds` those that the command gets.
pub(super) fn spawn(run: &Run, fds: &mut Vec<OwnedFd>) -> Result<Pid, String> {
    let Command { program, workdir, .. } = &run.command;
    chdir(workdir).map_err(|error| format!("cannot enter workdir {workdir:?}: {error}"))?;
    let spawned = spawn_here(run, fds);
    // An idle supervisor must not keep a file system busy.
    chdir("/").ok();
    spawned.map_err(|error| format!("cannot run {program:?}: {error}"))
}

fn spawn_here(run: &Run, fds: &mut Vec<OwnedFd>) -> io::Result<Pid> {
    let command = &run.command;
    let mut take = || match fds.is_empty() {
        true => Err(io::Error::other("the supervisor is out of file descriptors")),
        false => Ok(fds.remove(0)),
    };
    let ruleset = run.has_ruleset.then(&mut take).transpose()?;
    let mut given = Vec::new();
    let mut copy = || take().map(|fd| Stream::Copy(given.push_mut(fd).as_raw_fd()));
    let stdio = match &run.streams {
        Streams::Merged | Streams::Spooled { .. } => {
            let input = if run.has_input { copy()? } else { Stream::Open(c"/dev/null".into()) };
            [input, copy()?, Stream::Copy(1)]
        }
        Streams::Separate => [copy()?, copy()?, copy()?],
        Streams::Terminal(path) => {
            [Stream::Open(c_string(&[path.as_os_str()])?), Stream::Copy(0), Stream::Copy(0)]
        }
    };
    let path = locate(command)?;
    if let Some(confinement) = &command.confinement
        && (ruleset.is_some() || !confinement.filter.is_empty())
    {
        let _confinement = Confinement { ruleset: ruleset.map(Into::into), ..confinement.clone() };
        return cfg_select! {
            target_os = "linux" => super::confined::spawn(&path, command, _confinement, stdio),
            _ => Err(io::Error::other("only Linux can confine it")),
        };
    }
    let args = iter::once(&command.program).chain(&command.args).map(|arg| c_string(&[arg]));
    let env = command.env.iter().map(|(name, value)| c_string(&[name, "=".as_ref(), value]));
    posix_spawn(
        &c_string(&[path.as_os_str()])?,
        &args.collect::<Result<Vec<_>, _>>()?,
        &env.collect::<Result<Vec<_>, _>>()?,
        &stdio,
        // Only the leader of a session takes a terminal by opening it.
        !(command.is_nested() && matches!(run.streams, Streams::Terminal(_))),
    )
}

fn c_string(parts: &[&OsStr]) -> io::Result<CString> {
    let mut bytes = Vec::with_capacity(parts.iter().map(|part| part.len()).sum::<usize>() + 1);
    parts.iter().for_each(|part| bytes.extend_from_slice(part.as_bytes()));
    Ok(CString::new(bytes)?)
}

/// `posix_spawnp` would search the supervisor's `PATH`, not the command's.
fn locate(command: &Command) -> io::Result<PathBuf> {
    if command.program.as_bytes().contains(&b'/') {
        return Ok(command.program.clone().into());
    }
    let search =
        command.env.get(OsStr::new("PATH")).map_or(OsStr::new("/usr/bin:/bin"), |path| path);
    let is_runnable = |path: &Path| access(path, Access::EXEC_OK).is_ok() && path.is_file();
    let mut candidates = std::env::split_paths(search).map(|dir| dir.join(&command.program));
    candidates.find(|path| is_runnable(path)).ok_or_else(|| io::Error::other("it is not on PATH"))
}

fn posix_spawn(
    path: &CStr,
    args: &[CString],
    env: &[CString],
    stdio: &[Stream; 3],
    leads_session: bool,
) -> io::Result<Pid> {
    const NEW_SESSION: c_int = cfg_select! {
        target_vendor = "apple" => 0x400,
        target_os = "linux" => libc::POSIX_SPAWN_SETSID as c_int,
        _ => libc::POSIX_SPAWN_SETPGROUP as c_int,
    };
    let apart = if leads_session { NEW_SESSION } else { libc::POSIX_SPAWN_SETPGROUP };
    let flags = apart | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETSIGMASK;
    let pointers = |strings: &[CString]| -> Vec<*mut c_char> {
        strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
    };
    let (args, env) = (pointers(args), pointers(env));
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
