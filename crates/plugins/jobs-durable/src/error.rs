//! Why a store is refused.

use std::io;
use std::path::PathBuf;

/// Why a store could not be opened. It comes inside [`jobs::Error::Backend`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another process has it open.
    #[error("another live host is using it")]
    InUse,
    /// Some other program, such as a database browser, has its database open.
    #[error("its store {} is locked by another program; close that, and try again", .0.display())]
    Locked(PathBuf),
    /// A later version of this crate wrote it.
    #[error("its store has format version {0}, which needs a newer program; it was left untouched")]
    Newer(i64),
    /// It is not a store, or no longer a whole one.
    #[error("its store {} is damaged ({cause}); it was left untouched", path.display())]
    Damaged {
        /// The database file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The file system failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<StoreError> for jobs::Error {
    fn from(error: StoreError) -> Self {
        Self::Backend(error.into())
    }
}
