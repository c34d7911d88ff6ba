-- Format version 2. A change needs a new version, a migration from each older one, and a fixture.
PRAGMA application_id = 1785684595; -- "jobs"
PRAGMA user_version = 2;

-- While a store is open, `last` is ahead of the ids in use, so that few starts wait for the disk.
CREATE TABLE IF NOT EXISTS counters (
    kind TEXT PRIMARY KEY,
    last INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE records (
    id TEXT PRIMARY KEY,
    owner TEXT,
    -- The job whose name the home directory bears: this one, or a predecessor.
    home TEXT,
    -- A `jobs_local::Record`, as JSON.
    record TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE sessions (
    name TEXT PRIMARY KEY,
    wakes_spent INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
