//! Opening the SQLite database: creating, checking and migrating it.

use std::io;
use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::error::StoreError;

const APPLICATION_ID: i64 = u32::from_be_bytes(*b"jobs") as i64;
const FORMAT_VERSION: i64 = 2;
const SCHEMA: &str = include_str!("schema.sql");

/// The file appears whole or not at all, so an empty one is always damage.
pub(crate) fn create_if_missing(path: &Path) -> io::Result<()> {
    if path.try_exists()? {
        return Ok(());
    }
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    let write = || {
        let connection = Connection::open(draft.path())?;
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")?;
        connection.execute_batch(SCHEMA)?;
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL")
    };
    write().map_err(io::Error::other)?;
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(|failed| failed.error)
}

/// Writes nothing unless the store is sound, and of this version or an earlier one.
pub(crate) fn open(path: &Path) -> Result<Connection, StoreError> {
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
        connection.busy_timeout(std::time::Duration::from_millis(500))?;
        // Our own lock keeps others out, so SQLite needs no shared memory.
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL")?;
        let number = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        let version = match (number("application_id")?, number("user_version")?) {
            (APPLICATION_ID, known @ 1..=FORMAT_VERSION) => known,
            (APPLICATION_ID, newer @ 1..) => return Ok(Err(StoreError::Newer(newer))),
            _ => return Ok(Err(damaged("it is not a job store".into()))),
        };
        let verdict: String =
            connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Ok(Err(damaged(verdict.replace('\n', " "))));
        }
        if version == 1 {
            let migration = connection.unchecked_transaction()?;
            migration.execute_batch(SCHEMA)?;
            migration.execute_batch(include_str!("from_version_1.sql"))?;
            migration.commit()?;
        }
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok(Ok(connection))
    };
    open().map_err(|error: rusqlite::Error| match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            StoreError::Locked(path.into())
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) | None => {
            damaged(error.to_string())
        }
        Some(_) => io::Error::other(format!("cannot open {}: {error}", path.display())).into(),
    })?
}
