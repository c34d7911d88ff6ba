//! The SQLite database.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use jobs::{JobId, JobView, Offsets, SessionId};
use jobs_local::Snapshot;
use rusqlite::config::DbConfig;
use rusqlite::types::Type;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Result, Row, params};
use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;

use crate::StoreError;

const APPLICATION_ID: i64 = u32::from_be_bytes(*b"jobs") as i64;
const FORMAT_VERSION: i64 = 1;

/// What the store holds of a job beyond its [`Snapshot`].
#[derive(Clone, Debug)]
pub(crate) struct Lodging {
    /// The reclaimer's name, and its ticket.
    pub(crate) reclaim: Option<(String, String)>,
    pub(crate) home: Option<JobId>,
    pub(crate) max_stored_bytes: u64,
}

pub(crate) struct Store(Connection);

impl Store {
    /// The file appears whole or not at all, so an empty one is always damage.
    pub(crate) fn create_if_missing(path: &Path) -> Result<(), StoreError> {
        if path.try_exists()? {
            return Ok(());
        }
        let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        let write = || {
            let connection = Connection::open(draft.path())?;
            connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")?;
            connection.execute_batch(include_str!("schema.sql"))?;
            connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL")
        };
        write().map_err(std::io::Error::other)?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(path).map(drop).map_err(|failed| failed.error)?)
    }

    /// Writes nothing unless the store is sound and of this version.
    pub(crate) fn open(path: &Path) -> Result<Self, StoreError> {
        let damaged = |cause: String| StoreError::Damaged { path: path.to_owned(), cause };
        // SQLite would take an empty file for a new database, and delete its log.
        if path.metadata().map_err(|error| damaged(error.to_string()))?.len() == 0 {
            return Err(damaged("the file is empty".into()));
        }
        let has_log = path.with_extension("db-wal").try_exists()?;
        let open = || {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(path, flags)?;
            // Closing would otherwise copy a crashed host's log into a database that we have refused.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
            // Our own lock keeps others out, so SQLite needs neither its locks nor shared memory.
            connection
                .execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL")?;
            let number =
                |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
            match (number("application_id")?, number("user_version")?) {
                (APPLICATION_ID, FORMAT_VERSION) => {}
                (APPLICATION_ID, newer @ 2..) => return Ok(Err(StoreError::Newer(newer))),
                _ => return Ok(Err(damaged("it is not a job store".into()))),
            }
            let verdict: String =
                connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            if verdict != "ok" {
                return Ok(Err(damaged(verdict.replace('\n', " "))));
            }
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
            Ok(Ok(Self(connection)))
        };
        open().map_err(|error: rusqlite::Error| damaged(error.to_string()))?
    }

    /// Runs `writes` as one transaction.
    pub(crate) fn atomically<T>(&self, writes: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let transaction = self.0.unchecked_transaction()?;
        let result = writes(self)?;
        transaction.commit().map(|()| result)
    }

    /// The last id of each kind.
    pub(crate) fn counters(&self) -> Result<Vec<JobId>> {
        let mut query = self.0.prepare("SELECT kind, last FROM counters")?;
        query
            .query_map([], |row| Ok(JobId { kind: parse(row, 0)?, number: row.get(1)? }))?
            .collect()
    }

    pub(crate) fn spend(&self, id: JobId) -> Result<()> {
        let sql =
            "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT DO UPDATE SET last = max(last, ?2)";
        self.0.prepare_cached(sql)?.execute(params![id.kind.as_str(), id.number]).map(drop)
    }

    pub(crate) fn sessions(&self) -> Result<Vec<SessionId>> {
        let mut query = self.0.prepare("SELECT DISTINCT owner FROM jobs WHERE owner NOT NULL")?;
        query.query_map([], |row| Ok(row.get::<_, Arc<str>>(0)?.into()))?.collect()
    }

    /// One session's jobs: the finished ones by their endings, then the live ones by their starts.
    pub(crate) fn jobs_of(&self, owner: Option<&SessionId>) -> Result<Vec<(Snapshot, Lodging)>> {
        let mut query = self.0.prepare_cached(
            "SELECT id, label, status, detail, started_at_ms, finished_at_ms, cursor, output_end,
                output_limit_bytes, result_bytes, reported, stop_cause, reclaimer, ticket, home, max_stored_bytes
             FROM jobs WHERE owner IS ?1",
        )?;
        let rows = query.query_map([owner.map(SessionId::as_str)], |row| {
            let id: JobId = parse(row, 0)?;
            let mut job = JobView::new(id, row.get::<_, Arc<str>>(1)?, row.get(4)?);
            (job.owner, job.status, job.detail) = (owner.cloned(), parse(row, 2)?, row.get(3)?);
            (job.finished_at_ms, job.output_limit_bytes) = (row.get(5)?, row.get(8)?);
            job.output = Offsets { cursor: row.get(6)?, end: row.get(7)? };
            let has_home = row.get_ref(14)?.data_type() != Type::Null;
            let lodging = Lodging {
                reclaim: row.get::<_, Option<_>>(12)?.zip(row.get(13)?),
                home: has_home.then(|| parse(row, 14)).transpose()?,
                max_stored_bytes: row.get(15)?,
            };
            let (result_bytes, reported, stop_cause) = (row.get(9)?, row.get(10)?, row.get(11)?);
            Ok((Snapshot { job, result_bytes, reported, stop_cause }, lodging))
        })?;
        let mut jobs = rows.collect::<Result<Vec<_>>>()?;
        jobs.sort_by_cached_key(|(Snapshot { job, .. }, _)| {
            (job.finished_at_ms.unwrap_or(u64::MAX), job.started_at_ms, job.id.number)
        });
        Ok(jobs)
    }

    /// This can clear `reported`, but only [`confirm`](Self::confirm) sets it.
    pub(crate) fn save(&self, snapshot: &Snapshot, lodging: &Lodging) -> Result<()> {
        let mut statement = self.0.prepare_cached(
            "INSERT INTO jobs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, 0, ?13, ?14, ?15, ?16, ?17, 0)
             ON CONFLICT DO UPDATE SET status = ?4, detail = ?5, started_at_ms = ?6, finished_at_ms = ?7,
                cursor = ?8, output_end = ?9, result_bytes = ?11, reported = reported AND ?12, stop_cause = ?13,
                reclaimer = ?14, ticket = ?15, home = ?16",
        )?;
        let Snapshot { job, result_bytes, reported, stop_cause } = snapshot;
        let (reclaimer, ticket) =
            lodging.reclaim.as_ref().map(|(name, ticket)| (name, ticket)).unzip();
        let storable = |size: u64| size.min(i64::MAX as u64);
        statement.execute(params![
            job.id.to_string(),
            job.owner.as_ref().map(SessionId::as_str),
            job.label,
            job.status.as_str(),
            job.detail,
            job.started_at_ms,
            job.finished_at_ms,
            job.output.cursor,
            storable(job.output.end),
            job.output_limit_bytes.map(|limit| storable(limit as u64)),
            result_bytes,
            reported,
            stop_cause,
            reclaimer,
            ticket,
            lodging.home.map(String::from),
            storable(lodging.max_stored_bytes),
        ])?;
        Ok(())
    }

    pub(crate) fn confirm(&self, id: JobId) -> Result<()> {
        let sql = "UPDATE jobs SET reported = 1 WHERE id = ?1";
        self.0.prepare_cached(sql)?.execute([id.to_string()]).map(drop)
    }

    pub(crate) fn set_stored_bytes(&self, id: JobId, bytes: u64) -> Result<()> {
        let sql = "UPDATE jobs SET stored_bytes = ?2 WHERE id = ?1";
        self.0.prepare_cached(sql)?.execute(params![id.to_string(), bytes]).map(drop)
    }

    pub(crate) fn stored_bytes(&self) -> Result<u64> {
        self.0.query_row("SELECT coalesce(sum(stored_bytes), 0) FROM jobs", [], |row| row.get(0))
    }

    /// The finished job whose output files should go first, and their size.
    pub(crate) fn most_expendable(&self) -> Result<Option<(JobId, u64)>> {
        let sql = "SELECT id, stored_bytes FROM jobs WHERE stored_bytes > 0
             ORDER BY cursor + result_bytes < output_end, finished_at_ms LIMIT 1";
        self.0
            .prepare_cached(sql)?
            .query_row([], |row| Ok((parse(row, 0)?, row.get(1)?)))
            .optional()
    }

    /// Returns the size of the job's output files.
    pub(crate) fn delete(&self, id: JobId) -> Result<u64> {
        let mut statement =
            self.0.prepare_cached("DELETE FROM jobs WHERE id = ?1 RETURNING stored_bytes")?;
        Ok(statement.query_one([id.to_string()], |row| row.get(0)).optional()?.unwrap_or(0))
    }

    /// The names of the homes, and of the output directories, that jobs still need.
    pub(crate) fn directories(&self) -> Result<[HashSet<String>; 2]> {
        let names =
            |sql| self.0.prepare(sql)?.query_map([], |row| row.get(0))?.collect::<Result<_>>();
        Ok([
            names("SELECT home FROM jobs WHERE home NOT NULL")?,
            names("SELECT id FROM jobs WHERE stored_bytes > 0 OR finished_at_ms IS NULL")?,
        ])
    }
}

/// Reads a text column as an id, a kind or a status.
fn parse<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    T::deserialize(StrDeserializer::<serde::de::value::Error>::new(row.get_ref(column)?.as_str()?))
        .map_err(|error| {
            rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
        })
}
