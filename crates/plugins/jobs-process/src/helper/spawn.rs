//! Starts the command.

use std::ffi::{CString, OsStr};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use rustix::process::{Pid, chdir};

use super::forked;
use super::stream::Stream;
use crate::system::{Identity, take_mark};
use crate::wire::{Run, Streams};
use crate::{Command, Confinement};

/// Takes from `fds` those that the command gets.
pub(super) fn spawn(
    run: &Run,
    supervisor: Option<Identity>,
    fds: &mut Vec<OwnedFd>,
) -> Result<Pid, String> {
    let Command { program, workdir, .. } = &run.command;
    chdir(workdir).map_err(|error| format!("cannot enter workdir {workdir:?}: {error}"))?;
    let spawned = spawn_here(run, supervisor, fds);
    // An idle supervisor must not keep a file system busy.
    chdir("/").ok();
    spawned.map_err(|error| format!("cannot run {program:?}: {error}"))
}

fn spawn_here(run: &Run, supervisor: Option<Identity>, fds: &mut Vec<OwnedFd>) -> io::Result<Pid> {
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
        Streams::Terminal(path) => [
            Stream::Open(CString::new(path.as_os_str().as_bytes())?),
            Stream::Copy(0),
            Stream::Copy(0),
        ],
    };
    let path = locate(run)?;
    let confinement = command.confinement.as_ref();
    let confinement = confinement
        .filter(|it| ruleset.is_some() || !it.filter.is_empty() || !it.mounts.is_empty())
        .map(|confinement| Confinement { ruleset: ruleset.map(Into::into), ..confinement.clone() });
    if cfg!(not(target_os = "linux")) && confinement.is_some() {
        return Err(io::Error::other("only Linux can confine it"));
    }
    #[cfg(not(any(target_os = "macos", process_table)))]
    if confinement.is_none() {
        // Only the leader of a session takes a terminal by opening it.
        let leads_session = !(command.is_nested() && matches!(run.streams, Streams::Terminal(_)));
        return super::unforked::spawn(&path, run, &stdio, leads_session);
    }
    forked::spawn(&path, run, stdio, move || {
        supervisor.map_or(Ok(()), take_mark)?;
        #[cfg(target_os = "linux")]
        confinement.as_ref().map_or(Ok(()), super::confined::confine)?;
        Ok(())
    })
}

/// `posix_spawnp` would search the supervisor's `PATH`, not the command's.
fn locate(Run { command, variables, .. }: &Run) -> io::Result<PathBuf> {
    if command.program.as_bytes().contains(&b'/') {
        return Ok(command.program.clone().into());
    }
    let search = variables.pairs().find(|(name, _)| *name == "PATH");
    let search = search.map_or(OsStr::new("/usr/bin:/bin"), |(_, path)| path);
    let is_runnable = |path: &Path| access(path, Access::EXEC_OK).is_ok() && path.is_file();
    let mut candidates = std::env::split_paths(search).map(|dir| dir.join(&command.program));
    candidates.find(|path| is_runnable(path)).ok_or_else(|| io::Error::other("it is not on PATH"))
}
