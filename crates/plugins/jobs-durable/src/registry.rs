//! Opening a store as a registry, and deleting one.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jobs::{Agent, AgentId, Error, JobRegistry, Lane, Notice, Result};
use jobs_local::LocalRegistry;

use crate::database;
use crate::directory::Directory;
use crate::error::StoreError;
use crate::options::Options;
use crate::store::DirectoryStore;

/// Opens a directory as the [store](LocalRegistry::with_store) of a registry. One process can have
/// it open at a time. See [`StoreError`] for the refusals.
#[derive(Debug)]
pub enum DurableRegistry {}

impl DurableRegistry {
    /// Opens or creates the store in `dir` as its host.
    pub async fn open(dir: &Path, options: Options) -> Result<LocalRegistry> {
        options.limits.validate()?;
        options.config.validate()?;
        let directory = Directory::at(dir)?;
        let locks = directory.lock_as_host().await?;
        // Jobs' files without a database are a damaged store, which a new one would wipe.
        if !directory.outputs().is_dir() && !directory.homes().is_dir() {
            database::create_if_missing(&directory.database()).map_err(StoreError::Io)?;
        }
        let store = DirectoryStore::open(directory, locks)?;
        LocalRegistry::with_store(options.limits.clone(), store, options.recovery(false))
    }

    /// Opens a store whose host is away, with all its sessions' jobs, for an
    /// [operator](LocalRegistry::operator). A host that comes meanwhile waits, so keep it short.
    /// A [visit](jobs_local::Recovery::is_visit) tells no owner anything.
    pub async fn visit(dir: &Path, options: Options) -> Result<LocalRegistry> {
        let directory = Directory::at(dir)?;
        let locks = directory.lock_as_visitor().await?;
        let store = DirectoryStore::open(directory, locks)?;
        let sessions = store.sessions().map_err(|error| Error::Backend(error.into()))?;
        let registry =
            LocalRegistry::with_store(options.limits.clone(), store, options.recovery(true))?;
        for session in sessions {
            registry.register_owner(Arc::new(Absent(AgentId::new(session)))).await?.keep();
        }
        Ok(registry)
    }
}

/// Stands in for an owner during a visit, which attaches no controller.
struct Absent(AgentId);

impl Agent for Absent {
    fn id(&self) -> &AgentId {
        &self.0
    }

    fn deliver(&self, _notice: Notice) -> Lane {
        Lane::Inject
    }
}

/// Deletes the store in `dir` if no host has had it open for `age`. Returns whether it did.
///
/// `age` should exceed [`Config::max_unclaimed_ms`](crate::Config), so that its jobs have stopped.
/// A store that this version cannot open is kept.
pub async fn remove_if_unused(dir: &Path, age: Duration) -> Result<bool, StoreError> {
    let directory = Directory::at(dir)?;
    if directory.unused_for()? < age {
        return Ok(false);
    }
    let _locks = directory.lock_as_host().await?;
    drop(database::open(&directory.database())?);
    // Moved aside first, so that a host that comes now finds a whole store or none.
    let aside = tempfile::tempdir_in(dir.parent().unwrap_or(dir))?;
    std::fs::rename(dir, aside.path().join("store"))?;
    aside.close()?;
    Ok(true)
}
