//! The store: records in SQLite, and a file for each segment of output.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;

use jobs::{BoxError, JobId, JobKind, SessionId};
use jobs_local::{OutputStore, Record, Store};
use jobs_spool::{Segments, create_private_dir, private_file};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};

use crate::database;
use crate::directory::{Directory, Locks, ids_in, remove_all};
use crate::error::StoreError;

/// Ids are reserved on the disk itself this many at a time. A crash skips what is left of them.
const RESERVED_IDS: u64 = 64;
/// A copy of the record in a home, by which its work is found even if the database loses it.
const NOTE: &str = "record.json";

pub(crate) struct DirectoryStore {
    directory: Directory,
    state: Mutex<State>,
    /// Last, so that they outlast the database.
    _locks: Locks,
}

struct State {
    database: Connection,
    /// For each kind that has been spent here: the last id, and how far ids are reserved.
    spent: HashMap<JobKind, (u64, u64)>,
}

impl DirectoryStore {
    pub(crate) fn open(directory: Directory, locks: Locks) -> Result<Self, StoreError> {
        let database = database::open(&directory.database())?;
        let state = Mutex::new(State { database, spent: HashMap::new() });
        let store = Self { directory, state, _locks: locks };
        store.reconcile().map_err(std::io::Error::other)?;
        Ok(store)
    }

    pub(crate) fn sessions(&self) -> rusqlite::Result<Vec<String>> {
        let sql = "SELECT DISTINCT owner FROM records WHERE owner NOT NULL";
        self.state.lock().database.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
    }

    /// The jobs that have records, and the homes that those name.
    fn claims(&self) -> rusqlite::Result<(HashSet<JobId>, HashSet<JobId>)> {
        let (state, mut jobs, mut homes) = (self.state.lock(), HashSet::new(), HashSet::new());
        let mut query = state.database.prepare("SELECT id, home FROM records")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let id = |column| row.get_ref(column).ok()?.as_str().ok()?.parse::<JobId>().ok();
            jobs.extend(id(0));
            homes.extend(id(1));
        }
        Ok((jobs, homes))
    }

    /// Deals with files that no record claims. A host can die between removing the two, and the end
    /// of the database's log can be lost.
    fn reconcile(&self) -> Result<(), BoxError> {
        let (homes, outputs) = (ids_in(&self.directory.homes()), ids_in(&self.directory.outputs()));
        if homes.is_empty() && outputs.is_empty() {
            return Ok(());
        }
        let (mut known, lived_in) = self.claims()?;
        for name in homes.into_iter().filter(|name| !lived_in.contains(name)) {
            let note = fs::read(self.directory.home(name).join(NOTE)).unwrap_or_default();
            match serde_json::from_slice(&note) {
                Ok(record) if known.insert(name) => {
                    self.spend(name)?;
                    self.save(&[record])?;
                }
                _ => _ = self.remove_home(name),
            }
        }
        for job in outputs.into_iter().filter(|job| !known.contains(job)) {
            self.spend(job).ok();
            self.remove_output(job).ok();
        }
        Ok(())
    }

    fn segment(&self, job: JobId, segment: u64) -> PathBuf {
        self.directory.output(job).join(segment.to_string())
    }

    fn leave_note(&self, record: &Record, json: &str) -> std::io::Result<()> {
        let path = self.directory.home(record.job.id).join(NOTE);
        let is_there = path.metadata().is_ok_and(|note| note.len() > 0);
        if record.home == Some(record.job.id) && record.ticket.is_some() && !is_there {
            private_file().open(path)?.write_all(json.as_bytes())?;
        }
        Ok(())
    }
}

impl OutputStore for DirectoryStore {
    fn write(&self, job: JobId, segment: u64, offset: u64, bytes: &[u8]) -> Result<(), BoxError> {
        if offset == segment {
            create_private_dir(&self.directory.output(job))?;
        }
        let mut file = private_file().open(self.segment(job, segment))?;
        file.seek(SeekFrom::Start(offset - segment))?;
        Ok(file.write_all(bytes)?)
    }

    fn read(&self, job: JobId, segment: u64, offset: u64, room: &mut [u8]) -> Result<(), BoxError> {
        let mut file = File::open(self.segment(job, segment))?;
        file.seek(SeekFrom::Start(offset - segment))?;
        Ok(file.read_exact(room)?)
    }

    fn segments(&self, job: JobId) -> Result<Vec<Range<u64>>, BoxError> {
        Ok(Segments::list(&self.directory.output(job))?.into_ranges())
    }

    fn remove_segment(&self, job: JobId, segment: u64) -> Result<(), BoxError> {
        match fs::remove_file(self.segment(job, segment)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn remove_output(&self, job: JobId) -> Result<(), BoxError> {
        Ok(remove_all(&self.directory.output(job))?)
    }
}

impl Store for DirectoryStore {
    fn last_ids(&self) -> Result<Vec<JobId>, BoxError> {
        let state = self.state.lock();
        let mut query = state.database.prepare("SELECT kind, last FROM counters")?;
        let id = |row: &rusqlite::Row<'_>| {
            Ok(JobId { kind: row.get_ref(0)?.as_str()?.parse()?, number: row.get(1)? })
        };
        query.query_and_then([], id)?.collect()
    }

    fn spend(&self, id: JobId) -> Result<(), BoxError> {
        let State { database, spent } = &mut *self.state.lock();
        let (last, reserved) = spent.entry(id.kind).or_default();
        *last = id.number.max(*last);
        if id.number > *reserved {
            let sql = "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT DO UPDATE SET last = max(last, ?2)";
            let ahead = id.number.saturating_add(RESERVED_IDS);
            database.execute_batch("PRAGMA synchronous = FULL")?;
            let written = database.execute(sql, params![id.kind.as_str(), ahead]);
            database.execute_batch("PRAGMA synchronous = NORMAL")?;
            *reserved = written.map(|_| ahead)?;
        }
        Ok(())
    }

    fn load(&self, owner: Option<&SessionId>) -> Result<Vec<Record>, BoxError> {
        let state = self.state.lock();
        let mut query =
            state.database.prepare_cached("SELECT record FROM records WHERE owner IS ?1")?;
        let damaged = |error: serde_json::Error| StoreError::Damaged {
            path: self.directory.database(),
            cause: error.to_string(),
        };
        let record = |row: &rusqlite::Row<'_>| {
            Ok(serde_json::from_str(row.get_ref(0)?.as_str()?).map_err(damaged)?)
        };
        query.query_and_then([owner.map(SessionId::as_str)], record)?.collect()
    }

    fn save(&self, records: &[Record]) -> Result<(), BoxError> {
        let mut state = self.state.lock();
        let transaction = state.database.transaction()?;
        for record in records {
            let (job, json) = (&record.job, serde_json::to_string(record)?);
            if record.home.is_some() {
                self.leave_note(record, &json)?;
            }
            let (owner, home) =
                (job.owner.as_ref().map(SessionId::as_str), record.home.map(String::from));
            let mut insert =
                transaction.prepare_cached("REPLACE INTO records VALUES (?1, ?2, ?3, ?4)")?;
            insert.execute(params![job.id.to_string(), owner, home, json])?;
        }
        Ok(transaction.commit()?)
    }

    fn remove(&self, id: JobId) -> Result<(), BoxError> {
        let state = self.state.lock();
        state
            .database
            .prepare_cached("DELETE FROM records WHERE id = ?1")?
            .execute([id.to_string()])?;
        Ok(())
    }

    fn wakes_spent(&self, session: &SessionId) -> Result<u32, BoxError> {
        let sql = "SELECT wakes_spent FROM sessions WHERE name = ?1";
        let wakes = self.state.lock().database.query_one(sql, [session.as_str()], |row| row.get(0));
        Ok(wakes.optional()?.unwrap_or(0))
    }

    fn save_wakes_spent(&self, session: &SessionId, wakes: u32) -> Result<(), BoxError> {
        let sql = "REPLACE INTO sessions VALUES (?1, ?2)";
        self.state.lock().database.execute(sql, params![session.as_str(), wakes])?;
        Ok(())
    }

    fn home(&self, name: JobId) -> Result<PathBuf, BoxError> {
        let home = self.directory.home(name);
        create_private_dir(&home)?;
        Ok(home)
    }

    fn remove_home(&self, name: JobId) -> Result<(), BoxError> {
        Ok(remove_all(&self.directory.home(name))?)
    }
}

/// Gives back the ids that were reserved and not used. If this fails, they are only skipped.
impl Drop for DirectoryStore {
    fn drop(&mut self) {
        let State { database, spent } = self.state.get_mut();
        for (kind, (last, reserved)) in spent.drain() {
            let sql = "INSERT INTO counters VALUES (?1, ?2)
                ON CONFLICT DO UPDATE SET last = iif(last = ?3, ?2, max(last, ?2))";
            database.execute(sql, params![kind.as_str(), last, reserved]).ok();
        }
    }
}
