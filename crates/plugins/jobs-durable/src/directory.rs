//! A store's directory: its layout, its locks, and its end.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use jobs::JobId;
use jobs_spool::{append_privately, create_private_dir};

/// A visit takes milliseconds, unless it has much output to catch up on.
const HOST_PATIENCE: Duration = Duration::from_secs(30);
const VISITOR_PATIENCE: Duration = Duration::from_secs(2);
/// A visitor takes the host's lock for an instant, to see that it is free.
const PROBE_PATIENCE: Duration = Duration::from_millis(500);
const LOCK_RETRY: Duration = Duration::from_millis(5);
/// Held by the host, whose heartbeat is this file's modification time.
const HOST_LOCK: &str = "host.lock";
/// Held by whoever has the store open, host or visitor.
const STORE_LOCK: &str = "store.lock";

/// Why a store could not be opened. It comes inside [`jobs::Error::Backend`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another process has it open.
    #[error("another live host is using it")]
    InUse,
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

#[derive(Clone)]
pub(crate) struct Directory(pub(crate) PathBuf);

impl Directory {
    pub(crate) fn database(&self) -> PathBuf {
        self.0.join("jobs.db")
    }

    pub(crate) fn outputs(&self) -> PathBuf {
        self.0.join("output")
    }

    pub(crate) fn output(&self, id: JobId) -> PathBuf {
        self.outputs().join(id.to_string())
    }

    pub(crate) fn homes(&self) -> PathBuf {
        self.0.join("homes")
    }

    pub(crate) fn home(&self, name: JobId) -> PathBuf {
        self.homes().join(name.to_string())
    }

    pub(crate) async fn lock_as_host(&self) -> Result<Locks, StoreError> {
        create_private_dir(&self.0)?;
        let host = lock(&self.0.join(HOST_LOCK), PROBE_PATIENCE).await?;
        Ok(Locks { host: Some(host), _store: lock(&self.0.join(STORE_LOCK), HOST_PATIENCE).await? })
    }

    /// A visitor does not keep the host's lock, so that no host is refused on its account.
    pub(crate) async fn lock_as_visitor(&self) -> Result<Locks, StoreError> {
        if let Err(TryLockError::WouldBlock) = File::open(self.0.join(HOST_LOCK))?.try_lock_shared()
        {
            return Err(StoreError::InUse);
        }
        Ok(Locks { host: None, _store: lock(&self.0.join(STORE_LOCK), VISITOR_PATIENCE).await? })
    }
}

/// A directory that is not there needs no removing, and any other failure only costs disk.
pub(crate) fn remove_quietly(dir: &Path) {
    match fs::remove_dir_all(dir) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            tracing::warn!(%error, dir = %dir.display(), "cannot remove a job's files");
        }
        _ => {}
    }
}

/// The system releases these however the process ends.
pub(crate) struct Locks {
    host: Option<File>,
    _store: File,
}

impl Locks {
    pub(crate) fn heartbeat(&self) {
        if let Some(Err(error)) =
            self.host.as_ref().map(|file| file.set_modified(SystemTime::now()))
        {
            tracing::warn!(%error, "cannot mark the store as in use");
        }
    }
}

async fn lock(path: &Path, patience: Duration) -> Result<File, StoreError> {
    let file = append_privately(path)?;
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) if began.elapsed() >= patience => {
                return Err(StoreError::InUse);
            }
            Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_RETRY).await,
        }
    }
}

/// Deletes the store in `dir` if no host has had it open for `age`. Returns whether it did.
///
/// `age` should exceed [`Config::max_unclaimed_ms`](crate::Config), so that its jobs have stopped.
/// A store that this version cannot open is kept.
pub async fn remove_if_unused(dir: &Path, age: Duration) -> Result<bool, StoreError> {
    let last_used = dir.join(HOST_LOCK).metadata()?.modified()?;
    if last_used.elapsed().unwrap_or_default() < age {
        return Ok(false);
    }
    let directory = Directory(dir.to_owned());
    let _locks = directory.lock_as_host().await?;
    drop(crate::store::Store::open(&directory.database())?);
    // Moved aside first, so that a host that comes now finds a whole store or none.
    let aside = tempfile::tempdir_in(dir.parent().unwrap_or(dir))?;
    fs::rename(dir, aside.path().join("store"))?;
    aside.close()?;
    Ok(true)
}
