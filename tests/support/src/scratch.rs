//! The directory that commands run in, through which they and the test signal each other.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use rustix::fs::{CWD, Mode, OFlags, mkfifoat, open};
use tempfile::TempDir;

use crate::{Process, line_in};

/// A bash command that blocks, with no child process, until [`Scratch::release`].
pub const WAIT: &str = "read -rt 60 <>gate";
/// After this bash command, [`Scratch::is_held`] until the shell and all its descendants are gone.
pub const HOLD: &str = "exec 9>witness";

/// A temporary directory, with the FIFOs of [`WAIT`] and [`HOLD`].
#[derive(Debug)]
pub struct Scratch {
    dir: TempDir,
    gate: File,
    witness: File,
}

impl Scratch {
    /// It is removed when this is dropped.
    #[expect(clippy::new_without_default, reason = "it makes files")]
    pub fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let fifo = |name, access| {
            let path = dir.path().join(name);
            mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR).unwrap();
            open(path, access | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).unwrap().into()
        };
        Self { gate: fifo("gate", OFlags::RDWR), witness: fifo("witness", OFlags::RDONLY), dir }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Whether `file` is there.
    pub fn has(&self, file: &str) -> bool {
        self.path().join(file).exists()
    }

    /// Lets one [`WAIT`] pass, now or later.
    pub fn release(&self) {
        (&self.gate).write_all(b"\n").unwrap();
    }

    /// See [`HOLD`].
    pub fn is_held(&self) -> bool {
        (&self.witness).read(&mut [0]).is_err()
    }

    /// Waits for a command to write a line to `file`.
    pub async fn line(&self, file: &str) -> String {
        line_in(&self.path().join(file)).await
    }

    /// Waits for a command to write a pid to `file`.
    pub async fn process(&self, file: &str) -> Process {
        Process::new(self.line(file).await.parse().unwrap())
    }
}
