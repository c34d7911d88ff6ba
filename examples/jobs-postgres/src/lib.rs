//! An example of a [`Store`]: jobs that survive restarts, in PostgreSQL. It knows none of the rules.
//!
//! ```no_run
//! use jobs_local::{Config, LocalRegistry, Recovery};
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), jobs::BoxError> {
//!
//! let store = jobs_postgres::PostgresStore::open("postgres://localhost/app", "jobs", "homes")?;
//! let jobs = LocalRegistry::with_store(Config::default(), store, Recovery::default())?;
//! # Ok(()) }
//! ```

mod connection;

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{self, Path, PathBuf};

use jobs::{BoxError, JobId, SessionId};
use jobs_local::{OutputStore, Record, Store};
use postgres::Row;
use postgres::types::ToSql;

use crate::connection::Connection;

type Result<T = ()> = std::result::Result<T, BoxError>;

/// Records and output in one schema of a database, which one host at a time can have open.
#[derive(Debug)]
pub struct PostgresStore {
    connection: Connection,
    homes: PathBuf,
}

/// Runs one statement with owned parameters, and yields its rows.
macro_rules! query {
    ($store:expr, $sql:expr $(, $parameter:expr)* $(,)?) => {
        $store.query($sql, vec![$(Box::new($parameter)),*])
    };
}

impl PostgresStore {
    /// Connects without TLS, and makes `schema` if it is missing. Persisted jobs get their
    /// directories under `homes`.
    pub fn open(url: &str, schema: &str, homes: impl AsRef<Path>) -> Result<Self> {
        let store =
            Self { connection: Connection::new(url, schema)?, homes: path::absolute(homes)? };
        query!(store, "DELETE FROM output WHERE job NOT IN (SELECT job FROM records)")?;
        Ok(store)
    }

    fn query(
        &self,
        sql: &'static str,
        parameters: Vec<Box<dyn ToSql + Send + Sync>>,
    ) -> Result<Vec<Row>> {
        self.connection.run(move |client| {
            client.query(sql, &Vec::from_iter(parameters.iter().map(|value| &**value as _)))
        })
    }
}

fn bigint(number: u64) -> Result<i64> {
    Ok(number.try_into()?)
}

fn unsigned(row: &Row, column: usize) -> Result<u64> {
    Ok(row.try_get::<_, i64>(column)?.try_into()?)
}

fn bytes_of(session: &SessionId) -> Vec<u8> {
    session.as_str().into()
}

impl OutputStore for PostgresStore {
    fn write(&self, job: JobId, segment: u64, offset: u64, bytes: &[u8]) -> Result {
        let sql = "INSERT INTO output VALUES ($1, $2, $3, $4)
                   ON CONFLICT (job, start) DO UPDATE SET bytes = $4";
        query!(self, sql, job.to_string(), bigint(offset)?, bigint(segment)?, bytes.to_vec())?;
        Ok(())
    }

    fn read(&self, job: JobId, segment: u64, offset: u64, room: &mut [u8]) -> Result {
        let sql = "SELECT substr(bytes, greatest($3 - start, 0)::int + 1) FROM output
                   WHERE job = $1 AND start >= $2 AND start + length(bytes) > $3 AND start < $4
                   ORDER BY start";
        let (from, to) = (bigint(offset)?, bigint(offset + room.len() as u64)?);
        let rows = query!(self, sql, job.to_string(), bigint(segment)?, from, to)?;
        let found = Vec::from_iter(rows.iter().map(|row| row.get::<_, &[u8]>(0))).concat();
        room.copy_from_slice(found.get(..room.len()).ok_or("some stored output is missing")?);
        Ok(())
    }

    fn segments(&self, job: JobId) -> Result<Vec<Range<u64>>> {
        let sql = "SELECT segment, max(start + length(bytes)) FROM output
                   WHERE job = $1 GROUP BY segment";
        let rows = query!(self, sql, job.to_string())?;
        rows.iter().map(|row| Ok(unsigned(row, 0)?..unsigned(row, 1)?)).collect()
    }

    fn remove_segment(&self, job: JobId, segment: u64) -> Result {
        let sql = "DELETE FROM output WHERE job = $1 AND segment = $2";
        query!(self, sql, job.to_string(), bigint(segment)?).map(drop)
    }

    fn remove_output(&self, job: JobId) -> Result {
        query!(self, "DELETE FROM output WHERE job = $1", job.to_string()).map(drop)
    }
}

impl Store for PostgresStore {
    fn last_ids(&self) -> Result<Vec<JobId>> {
        let rows = query!(self, "SELECT kind || '-' || number FROM last_ids")?;
        rows.iter().map(|row| Ok(row.get::<_, &str>(0).parse()?)).collect()
    }

    fn spend(&self, id: JobId) -> Result {
        let sql = "INSERT INTO last_ids VALUES ($1, $2)
                   ON CONFLICT (kind) DO UPDATE SET number = greatest(last_ids.number, $2)";
        query!(self, sql, id.kind.to_string(), bigint(id.number)?).map(drop)
    }

    fn load(&self, owner: Option<&SessionId>) -> Result<Vec<Record>> {
        let sql = "SELECT record FROM records WHERE owner IS NOT DISTINCT FROM $1";
        let rows = query!(self, sql, owner.map(bytes_of))?;
        rows.iter().map(|row| Ok(serde_json::from_str(row.get(0))?)).collect()
    }

    fn save(&self, records: &[Record]) -> Result {
        let sql = "INSERT INTO records SELECT * FROM unnest($1::text[], $2::bytea[], $3::text[])
                   ON CONFLICT (job) DO UPDATE SET record = excluded.record";
        let jobs = Vec::from_iter(records.iter().map(|it| it.job.id.to_string()));
        let owners = Vec::from_iter(records.iter().map(|it| it.job.owner.as_ref().map(bytes_of)));
        let json = records.iter().map(|it| Ok(serde_json::to_string(it)?));
        query!(self, sql, jobs, owners, json.collect::<Result<Vec<_>>>()?).map(drop)
    }

    fn remove(&self, id: JobId) -> Result {
        query!(self, "DELETE FROM records WHERE job = $1", id.to_string()).map(drop)
    }

    fn wakes_spent(&self, session: &SessionId) -> Result<u32> {
        let rows = query!(self, "SELECT spent FROM wakes WHERE session = $1", bytes_of(session))?;
        Ok(rows.first().map_or(Ok(0), |row| unsigned(row, 0))?.try_into()?)
    }

    fn save_wakes_spent(&self, session: &SessionId, wakes: u32) -> Result {
        let sql =
            "INSERT INTO wakes VALUES ($1, $2) ON CONFLICT (session) DO UPDATE SET spent = $2";
        query!(self, sql, bytes_of(session), i64::from(wakes)).map(drop)
    }

    fn home(&self, name: JobId) -> Result<PathBuf> {
        let (home, mut builder) = (self.homes.join(name.to_string()), DirBuilder::new());
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&home)?;
        Ok(home)
    }

    fn remove_home(&self, name: JobId) -> Result {
        match fs::remove_dir_all(self.homes.join(name.to_string())) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }
}
