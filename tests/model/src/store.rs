//! A store in memory, which can fail and can be copied as a crash would leave it. The races use
//! this file too.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use jobs::{BoxError, JobId, SessionId};
use jobs_local::{OutputStore, Record, Store};

type Result<T = ()> = std::result::Result<T, BoxError>;

/// Clones share their contents.
#[derive(Clone, Default)]
pub(crate) struct MemoryStore(Arc<Mutex<Contents>>);

#[derive(Clone, Default)]
pub(crate) struct Contents {
    /// How many of the next writes fail.
    pub(crate) refusals: usize,
    /// A deletion has failed, and the registry need not repeat it.
    pub(crate) has_litter: bool,
    pub(crate) records: BTreeMap<JobId, Record>,
    pub(crate) homes: BTreeSet<JobId>,
    pub(crate) segments: BTreeMap<(JobId, u64), Vec<u8>>,
    spent: Vec<JobId>,
    wakes: HashMap<SessionId, u32>,
}

impl MemoryStore {
    pub(crate) fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap()
    }

    /// What the next host would find, if this one did no more.
    pub(crate) fn copy(&self) -> Self {
        Self(Arc::new(Mutex::new(self.contents().clone())))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Contents) -> T) -> Result {
        let mut contents = self.contents();
        if contents.refusals > 0 {
            contents.refusals -= 1;
            return Err("the disk is full".into());
        }
        change(&mut contents);
        Ok(())
    }

    fn delete<T>(&self, delete: impl FnOnce(&mut Contents) -> T) -> Result {
        self.change(delete).inspect_err(|_| self.contents().has_litter = true)
    }
}

impl OutputStore for MemoryStore {
    fn write(&self, job: JobId, segment: u64, offset: u64, bytes: &[u8]) -> Result {
        self.change(|contents| {
            let held = contents.segments.entry((job, segment)).or_default();
            assert_eq!(segment + held.len() as u64, offset, "not where the segment ends");
            held.extend(bytes);
        })
    }

    fn read(&self, job: JobId, segment: u64, offset: u64, room: &mut [u8]) -> Result {
        let held = &self.contents().segments[&(job, segment)];
        room.copy_from_slice(&held[(offset - segment) as usize..][..room.len()]);
        Ok(())
    }

    fn segments(&self, job: JobId) -> Result<Vec<Range<u64>>> {
        let contents = self.contents();
        let segments = contents.segments.range((job, 0)..=(job, u64::MAX));
        Ok(segments.map(|(&(_, start), held)| start..start + held.len() as u64).collect())
    }

    fn remove_segment(&self, job: JobId, segment: u64) -> Result {
        self.change(|contents| contents.segments.remove(&(job, segment)))
    }

    fn remove_output(&self, job: JobId) -> Result {
        self.delete(|contents| contents.segments.retain(|&(other, _), _| other != job))
    }
}

impl Store for MemoryStore {
    fn last_ids(&self) -> Result<Vec<JobId>> {
        Ok(self.contents().spent.clone())
    }

    fn spend(&self, id: JobId) -> Result {
        self.change(|contents| contents.spent.push(id))
    }

    fn load(&self, owner: Option<&SessionId>) -> Result<Vec<Record>> {
        let is_theirs = |record: &&Record| record.job.owner.as_ref() == owner;
        Ok(self.contents().records.values().filter(is_theirs).cloned().collect())
    }

    fn save(&self, records: &[Record]) -> Result {
        let by_id = records.iter().map(|record| (record.job.id, record.clone()));
        self.change(|contents| contents.records.extend(by_id))
    }

    fn remove(&self, id: JobId) -> Result {
        self.change(|contents| contents.records.remove(&id))
    }

    fn wakes_spent(&self, session: &SessionId) -> Result<u32> {
        Ok(self.contents().wakes.get(session).copied().unwrap_or(0))
    }

    fn save_wakes_spent(&self, session: &SessionId, wakes: u32) -> Result {
        self.change(|contents| contents.wakes.insert(session.clone(), wakes))
    }

    fn home(&self, name: JobId) -> Result<PathBuf> {
        self.contents().homes.insert(name);
        Ok(format!("/nowhere/{name}").into())
    }

    fn remove_home(&self, name: JobId) -> Result {
        self.delete(|contents| contents.homes.remove(&name))
    }
}
