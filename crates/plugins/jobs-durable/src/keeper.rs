//! Keeps the store in step with the in-memory registry.
//!
//! Locks are taken in the order store, entry, then those of `jobs-local`.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use dashmap::DashMap;
use jobs::{
    AgentId, CancellationToken, Change, Error, JobId, JobRegistry, JobView, Result, SessionId,
};
use jobs_local::LocalRegistry;
use parking_lot::{Mutex, ReentrantMutex};
use tokio::sync::Notify;

use crate::Options;
use crate::directory::{Directory, Locks, remove_quietly};
use crate::output::Log;
use crate::store::{Lodging, Store};

/// Long enough for the reply that carried an ending to have left the process.
const CONFIRM_AFTER: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_secs(3600);

pub(crate) struct Keeper {
    pub(crate) memory: LocalRegistry,
    pub(crate) directory: Directory,
    pub(crate) options: Options,
    pub(crate) is_visit: bool,
    /// Gone once the registry has detached.
    store: Mutex<Option<(Store, Locks)>>,
    /// The jobs that this host answers for. Nothing is written about any other.
    pub(crate) entries: DashMap<JobId, Arc<Entry>>,
    /// Each session's registration, until its disposal begins. Only that one's guard detaches it.
    pub(crate) registrations: DashMap<SessionId, Arc<AgentId>>,
    /// The size of all output files.
    pub(crate) stored_bytes: AtomicU64,
    /// Reported in memory, and not yet in the store.
    unconfirmed: Mutex<Vec<JobId>>,
    has_unconfirmed: Arc<Notify>,
}

pub(crate) struct Entry {
    pub(crate) owner: Option<AgentId>,
    pub(crate) state: Mutex<EntryState>,
    /// Cancelled when the host lets go of work that outlives it.
    pub(crate) released: CancellationToken,
    /// Held while the producer is polled, so that it is never released in the middle of a step.
    pub(crate) stepping: ReentrantMutex<()>,
}

pub(crate) struct EntryState {
    pub(crate) lodging: Lodging,
    /// Present while the job is live.
    pub(crate) log: Option<Log>,
    /// The size of a finished job's output files, while the store has failed to record it.
    unsaved_bytes: u64,
    /// A successor, which is saved in one transaction with this job's ending.
    pub(crate) heir: Option<JobId>,
}

impl EntryState {
    /// Gives up the output files that the store does not count, and returns their size.
    fn take_uncounted(&mut self) -> u64 {
        std::mem::take(&mut self.unsaved_bytes) + self.log.take().map_or(0, |log| log.bytes_held())
    }
}

impl Entry {
    pub(crate) fn new(owner: Option<AgentId>, lodging: Lodging, log: Option<Log>) -> Arc<Self> {
        Arc::new(Self {
            owner,
            state: Mutex::new(EntryState { lodging, log, unsaved_bytes: 0, heir: None }),
            released: CancellationToken::new(),
            stepping: ReentrantMutex::new(()),
        })
    }
}

impl Keeper {
    pub(crate) fn new(
        memory: LocalRegistry,
        directory: Directory,
        options: Options,
        is_visit: bool,
        store: (Store, Locks),
    ) -> Arc<Self> {
        store.1.heartbeat();
        let keeper = Arc::new(Self {
            memory,
            directory,
            options,
            is_visit,
            store: Mutex::new(Some(store)),
            entries: DashMap::new(),
            registrations: DashMap::new(),
            stored_bytes: AtomicU64::new(0),
            unconfirmed: Mutex::default(),
            has_unconfirmed: Arc::default(),
        });
        let weak = Arc::downgrade(&keeper);
        tokio::spawn(Self::tend(weak.clone(), Arc::clone(&keeper.has_unconfirmed)));
        let listener = move |change, job: &JobView| match (weak.upgrade(), change) {
            (Some(keeper), Change::Stopping | Change::Settled) => keeper.save(job.id),
            (Some(keeper), Change::Removed) => keeper.forget(job.id),
            _ => {}
        };
        keeper.memory.subscribe(None, Arc::new(listener)).keep();
        keeper
    }

    pub(crate) fn entry(&self, id: JobId) -> Option<Arc<Entry>> {
        self.entries.get(&id).map(|entry| Arc::clone(&entry))
    }

    pub(crate) fn with_store<T>(
        &self,
        run: impl FnOnce(&Store) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let store = self.store.lock();
        let (store, _) = store.as_ref().ok_or(Error::ShutDown)?;
        store.atomically(run).map_err(|error| Error::Backend(error.into()))
    }

    /// For writes whose failure must not cost the job, which goes on in memory.
    pub(crate) fn write_or_warn<T>(
        &self,
        run: impl FnOnce(&Store) -> rusqlite::Result<T>,
    ) -> Option<T> {
        let result = self.with_store(run);
        if let Err(Error::Backend(error)) = &result {
            tracing::warn!(%error, "cannot write to the job store; a restart would miss this change");
        }
        result.ok()
    }

    /// Writes the job as it is now. Doing so under the store's lock keeps the writes in order.
    pub(crate) fn save(&self, id: JobId) {
        let mut endings = Vec::new();
        let saved = self.write_or_warn(|store| {
            let mut next = Some(id);
            while let Some(id) = next.take()
                && let Some(entry) = self.entry(id)
                && let mut state = entry.state.lock()
                && !entry.released.is_cancelled()
                && !state.log.as_ref().is_some_and(|log| self.leaves_to_host(log))
                && let Some(snapshot) = self.memory.snapshot(id)
            {
                let mut bytes = 0;
                if snapshot.job.status.is_finished() {
                    next = state.heir;
                    let vacated = state.lodging.home.take().filter(|_| next.is_none());
                    bytes = std::mem::take(&mut state.unsaved_bytes)
                        + state.log.take().map_or(0, |log| self.close_log(log, &snapshot));
                    endings.push((Arc::clone(&entry), vacated, bytes));
                }
                store.save(&snapshot, &state.lodging)?;
                if bytes > 0 {
                    store.set_stored_bytes(id, bytes)?;
                }
                if snapshot.reported {
                    self.confirm_later(id);
                }
            }
            Ok(())
        });
        for (entry, vacated, bytes) in endings {
            if saved.is_none() {
                // The job's next save makes up for this one.
                let mut state = entry.state.lock();
                state.lodging.home = state.lodging.home.or(vacated);
                state.unsaved_bytes += bytes;
            } else if let Some(home) = vacated {
                remove_quietly(&self.directory.home(home));
            }
        }
    }

    pub(crate) fn forget(&self, id: JobId) {
        let Some((_, entry)) = self.entries.remove(&id) else { return };
        let stored = self.write_or_warn(|store| store.delete(id)).unwrap_or(0);
        let mut state = entry.state.lock();
        let stored = stored + state.take_uncounted();
        if stored > 0 {
            remove_quietly(&self.directory.output(id));
            self.stored_bytes.fetch_sub(stored, Ordering::Relaxed);
        }
        // Only a job whose starter failed, or whose ending was not saved, still has one.
        if let Some(home) = state.lodging.home.take().filter(|&home| home == id) {
            remove_quietly(&self.directory.home(home));
        }
    }

    pub(crate) fn confirm_later(&self, id: JobId) {
        self.unconfirmed.lock().push(id);
        self.has_unconfirmed.notify_one();
    }

    fn confirm(&self, count: usize) {
        let mut unconfirmed = self.unconfirmed.lock();
        let count = count.min(unconfirmed.len());
        let ids = Vec::from_iter(unconfirmed.drain(..count));
        drop(unconfirmed);
        let is_reported = |&id: &JobId| {
            self.entries.contains_key(&id)
                && self.memory.snapshot(id).is_some_and(|job| job.reported)
        };
        self.write_or_warn(|store| {
            ids.into_iter().filter(is_reported).try_for_each(|id| store.confirm(id))
        });
    }

    async fn tend(keeper: Weak<Self>, has_unconfirmed: Arc<Notify>) -> Option<()> {
        loop {
            tokio::time::timeout(HEARTBEAT, has_unconfirmed.notified()).await.ok();
            let due = keeper.upgrade()?.unconfirmed.lock().len();
            tokio::time::sleep(CONFIRM_AFTER).await;
            let keeper = keeper.upgrade()?;
            keeper.confirm(due);
            keeper.store.lock().as_ref()?.1.heartbeat();
        }
    }

    /// Stops answering for some owners' jobs. What `jobs-local` then does to them is not written,
    /// and does not reach work that outlives the host.
    pub(crate) fn release(&self, is_leaving: impl Fn(Option<&AgentId>) -> bool) {
        self.confirm(usize::MAX);
        let leaving = self.entries.iter().filter(|entry| is_leaving(entry.owner.as_ref()));
        let mut leaving = Vec::from_iter(leaving.map(|entry| *entry.key()));
        while let Some(id) = leaving.pop() {
            let Some(entry) = self.entry(id) else { continue };
            let _between_steps = entry.stepping.lock();
            self.entries.remove(&id);
            let mut state = entry.state.lock();
            // The step that was under way may have been a hand-over.
            leaving.extend(state.heir);
            self.stored_bytes.fetch_sub(state.take_uncounted(), Ordering::Relaxed);
            if state.lodging.reclaim.is_some() {
                entry.released.cancel();
            }
        }
    }

    /// Whether memory still shows a job that this host no longer answers for.
    pub(crate) fn has_released(&self, id: JobId) -> bool {
        !self.entries.contains_key(&id) && self.memory.snapshot(id).is_some()
    }

    /// Releases every job, and then the store.
    pub(crate) fn close(&self) {
        self.release(|_| true);
        if let Some((_, locks)) = self.store.lock().take() {
            locks.heartbeat();
        }
        self.has_unconfirmed.notify_one();
    }
}
