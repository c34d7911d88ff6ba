//! What a supervisor has recorded for later hosts.

use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{fs, io};

use crate::Trouble;
use crate::wire::{self, Report};

#[derive(Debug)]
pub(crate) struct Journal {
    /// What to conclude if the supervisor is gone, and the reports include no ending.
    pub(crate) otherwise: Trouble,
    pub(crate) reports: Vec<Report>,
    /// When the last of them was written.
    pub(crate) written_at_ms: Option<u64>,
}

impl Journal {
    /// Reads as far as the file is whole.
    pub(crate) fn read(path: &Path) -> Self {
        let (frames, otherwise) = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                (Vec::new(), Trouble::NeverStarted)
            }
            frames => (frames.unwrap_or_default(), Trouble::Vanished),
        };
        let written = || fs::metadata(path).ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok();
        let written_at_ms = written().and_then(|at| at.as_millis().try_into().ok());
        Self { otherwise, reports: parse(frames), written_at_ms }
    }

    pub(crate) fn has_exit(&self) -> bool {
        self.reports.iter().any(|report| matches!(report, Report::Exited(_)))
    }
}

fn parse(mut frames: Vec<u8>) -> Vec<Report> {
    std::iter::from_fn(|| wire::decode(&mut frames).ok()?).collect()
}
