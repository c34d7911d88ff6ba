//! A store's directory: its layout and its locks.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use jobs::JobId;
use jobs_spool::{create_private_dir, private_file};

use crate::error::StoreError;

/// A visit takes milliseconds, unless it has much output to catch up on.
const HOST_PATIENCE: Duration = Duration::from_secs(30);
const VISITOR_PATIENCE: Duration = Duration::from_secs(2);
/// A visitor takes the host's lock for an instant, to see that it is free.
const PROBE_PATIENCE: Duration = Duration::from_millis(500);
const LOCK_RETRY: Duration = Duration::from_millis(5);
const HEARTBEAT: Duration = Duration::from_hours(1);
/// Held by the host, whose heartbeat is this file's modification time.
const HOST_LOCK: &str = "host.lock";
/// Held by whoever has the store open, host or visitor.
const STORE_LOCK: &str = "store.lock";

pub(crate) struct Directory(PathBuf);

impl Directory {
    pub(crate) fn at(dir: &Path) -> Result<Self, StoreError> {
        Ok(Self(std::path::absolute(dir)?))
    }

    pub(crate) fn unused_for(&self) -> io::Result<Duration> {
        Ok(self.0.join(HOST_LOCK).metadata()?.modified()?.elapsed().unwrap_or_default())
    }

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
        let host = Arc::new(lock(&self.0.join(HOST_LOCK), PROBE_PATIENCE).await?);
        tokio::spawn(keep_beating(Arc::downgrade(&host)));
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

/// The jobs after which the entries of `dir` are named.
pub(crate) fn ids_in(dir: &Path) -> Vec<JobId> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub(crate) fn remove_all(dir: &Path) -> io::Result<()> {
    match fs::remove_dir_all(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// The system releases these however the process ends.
pub(crate) struct Locks {
    host: Option<Arc<File>>,
    _store: File,
}

/// A host's use of the store counts up to its end.
impl Drop for Locks {
    fn drop(&mut self) {
        self.host.iter().for_each(|lock| beat(lock));
    }
}

fn beat(host_lock: &File) {
    if let Err(error) = host_lock.set_modified(SystemTime::now()) {
        tracing::warn!(%error, "cannot mark the store as in use");
    }
}

/// Without this, a store that was open for weeks would look unused as soon as its host crashed.
async fn keep_beating(host_lock: Weak<File>) -> Option<()> {
    loop {
        beat(&*host_lock.upgrade()?);
        tokio::time::sleep(HEARTBEAT).await;
    }
}

async fn lock(path: &Path, patience: Duration) -> Result<File, StoreError> {
    let file = private_file().open(path)?;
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
