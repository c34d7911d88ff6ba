//! Where hosts listen. Each has a file in the state directory, by which clients find it.
//!
//! Names are partly random, because pids repeat over time and between containers that share a home.
//! So no name is used twice, and a dead host's file can be removed without a lock.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use self::system::{
    Listener, SocketFile, Stream, accept, connect, hang_up, listen, live_sockets, pid,
};

const PREFIX: &str = "jobhost-";

fn new_path(state_dir: &Path, extension: &str) -> PathBuf {
    let (random, pid) = (fastrand::u64(..1 << 40), std::process::id());
    state_dir.join(format!("{PREFIX}{random:010x}-{pid}.{extension}"))
}

fn pid_in_name(path: &Path) -> Option<u32> {
    path.file_stem()?.to_str()?.strip_prefix(PREFIX)?.split_once('-')?.1.parse().ok()
}

fn files_named_as_ours(state_dir: &Path) -> io::Result<Vec<DirEntry>> {
    let mut entries = fs::read_dir(state_dir)?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()));
    Ok(entries)
}
