//! Only what exists can be mounted over, so an empty directory stands in for a missing path.
//!
//! Removing one would lift its mount in every namespace. So each supervisor that needs it holds a
//! shared lock on it, and the last one removes it. The sticky bit tells it from a user's directory,
//! also after a crash.

use std::fs::{self, DirBuilder, File, Metadata, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::process::geteuid;

use crate::Command;

const STICKY: u32 = 0o1000;
/// Another supervisor may be removing it just now.
const ATTEMPTS: usize = 1000;

/// Those that one tree needs. They last until this is dropped.
#[derive(Default)]
pub(super) struct Placeholders(Vec<(PathBuf, File)>);

impl Placeholders {
    pub(super) fn hold(command: &Command) -> Result<Self, String> {
        let mut held = Self::default();
        for path in command.confinement.iter().flat_map(|it| it.mounts.keys()) {
            let lock = hold(path).map_err(|error| format!("cannot protect {path:?}: {error}"))?;
            held.0.extend(lock.map(|lock| (path.clone(), lock)));
        }
        Ok(held)
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        for (path, lock) in self.0.iter().rev() {
            if lock.unlock().is_ok() && lock.try_lock().is_ok() && is_still_at(lock, path) {
                // This fails if the user has put something in it, which makes it theirs.
                fs::remove_dir(path).ok();
            }
        }
    }
}

#[cfg(target_os = "linux")]
pub(super) fn is_at(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| is_marked(&found))
        && fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

/// `None` if the path needs no placeholder.
fn hold(path: &Path) -> io::Result<Option<File>> {
    for _ in 0..ATTEMPTS {
        match path.symlink_metadata() {
            Ok(found) if !is_marked(&found) => return Ok(None),
            Ok(_) => {}
            Err(_) => match DirBuilder::new().mode(STICKY | 0o755).create(path) {
                Err(error) if stops_commands_too(&error, path) => return Ok(None),
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            },
        }
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let lock = match rustix::fs::open(path, flags, Mode::empty()) {
            Err(rustix::io::Errno::NOENT) => continue,
            opened => File::from(opened?),
        };
        match lock.try_lock_shared() {
            Ok(()) if is_still_at(&lock, path) => return Ok(Some(lock)),
            Err(TryLockError::Error(error)) => return Err(error),
            _ => std::thread::sleep(Duration::from_millis(1)),
        }
    }
    Err(io::Error::other("another process keeps it locked"))
}

fn stops_commands_too(error: &io::Error, path: &Path) -> bool {
    match error.kind() {
        ErrorKind::ReadOnlyFilesystem | ErrorKind::NotADirectory => true,
        // The owner could change the parent's mode.
        ErrorKind::PermissionDenied => {
            !path.parent().and_then(|it| it.metadata().ok()).is_some_and(|it| is_ours(&it))
        }
        _ => false,
    }
}

fn is_marked(found: &Metadata) -> bool {
    // A directory that is shared, as `/tmp` is, has the sticky bit too.
    found.is_dir() && found.mode() & (STICKY | 0o022) == STICKY
}

fn is_ours(found: &Metadata) -> bool {
    found.uid() == geteuid().as_raw()
}

fn is_still_at(lock: &File, path: &Path) -> bool {
    let id = |found: io::Result<Metadata>| found.ok().map(|it| (it.dev(), it.ino()));
    id(lock.metadata()).is_some_and(|held| Some(held) == id(path.symlink_metadata()))
}
