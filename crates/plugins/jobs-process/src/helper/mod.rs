//! The code that runs in the helper processes. Each has one thread and no runtime.

#[cfg(target_os = "linux")]
mod confined;
mod descendants;
mod forked;
mod forker;
mod gauge;
mod keeper;
#[cfg(target_os = "linux")]
pub(crate) mod mounts;
mod placeholders;
mod spawn;
mod stopper;
mod stream;
mod supervisor;
mod sys;
#[cfg(not(any(target_os = "macos", process_table)))]
mod unforked;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use crate::limits;
use crate::wire::{self, Report};

/// Not the host's name, so that killing the host by name spares those who clean up after it.
const NAME: &std::ffi::CStr = c"jobs-supervisor";
/// Makes the executable a forker, and holds the limit on open files that commands get.
const MARKER: &str = "JOBS_PROCESS_FORKER";

/// Starts the forker, which takes its orders from `socket`.
pub(crate) fn start(socket: UnixStream) -> io::Result<Child> {
    let executable = cfg_select! {
        // This still works after the file has been replaced or deleted.
        target_os = "linux" => "/proc/self/exe",
        _ => std::env::current_exe()?,
    };
    // Commands can read a helper's environment, so it gets only what the dynamic loader may need.
    let for_loader = std::env::vars_os()
        .filter(|(name, _)| name.to_str().is_some_and(|name| name.ends_with("LIBRARY_PATH")));
    Command::new(executable)
        .arg0(NAME.to_string_lossy().as_ref())
        // An executable that lacks our entry point refuses this, and so does not run by mistake.
        .arg("--jobs-process-forker")
        .env_clear()
        .envs(for_loader)
        .env(MARKER, limits::users_open_files().to_string())
        .stdin(OwnedFd::from(socket))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

/// Runs before `main` in every executable that links this crate.
extern "C" fn take_over_if_forker() {
    if let Some(marker) = std::env::var_os(MARKER) {
        let open_files = marker.to_str().and_then(|count| count.parse().ok());
        let open_files = open_files.unwrap_or_else(limits::users_open_files);
        // A forker runs whatever it is told to, so it must never have more rights than its caller.
        sys::exit_with(sys::drop_gained_privileges().and_then(|()| forker::run(open_files)));
    }
}

/// A failure means that the host is gone, which the next read will show.
fn report(link: &UnixStream, reports: &[Report]) {
    wire::encode(reports).and_then(|frames| wire::send_some(link, &frames, &[])).ok();
}
