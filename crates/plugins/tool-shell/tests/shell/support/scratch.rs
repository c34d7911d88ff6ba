//! The directory that commands run in, through which they and the test signal each other.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, mkfifoat, open};
use tempfile::TempDir;

use super::{Process, eventually};

/// A bash command that blocks, with no child process, until [`Scratch::release`].
pub(crate) const WAIT: &str = "read -rt 60 <>gate";
/// After this bash command, [`Scratch::is_held`] until the shell and all its descendants are gone.
pub(crate) const HOLD: &str = "exec 9>witness";

pub(crate) struct Scratch {
    dir: TempDir,
    gate: File,
    witness: File,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let fifo = |name, access| {
            let path = dir.path().join(name);
            mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR).unwrap();
            open(path, access | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).unwrap().into()
        };
        Self { gate: fifo("gate", OFlags::RDWR), witness: fifo("witness", OFlags::RDONLY), dir }
    }

    pub(crate) fn path(&self) -> &Path {
        self.dir.path()
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        self.path().join(file).exists()
    }

    /// Lets one [`WAIT`] pass, now or later.
    pub(crate) fn release(&self) {
        (&self.gate).write_all(b"\n").unwrap();
    }

    pub(crate) fn is_held(&self) -> bool {
        (&self.witness).read(&mut [0]).is_err()
    }

    /// Waits for a command to write a line to `file`.
    pub(crate) async fn line(&self, file: &str) -> String {
        let read = || fs::read_to_string(self.path().join(file)).unwrap_or_default();
        eventually(&format!("{file} is written"), async || read().ends_with('\n')).await;
        read().trim_end().to_owned()
    }

    /// Waits for a command to write a pid to `file`.
    pub(crate) async fn process(&self, file: &str) -> Process {
        Process::new(self.line(file).await.parse().unwrap())
    }
}
