-- Format version 1. A change needs a new version, a migration from each older one, and a fixture.
PRAGMA application_id = 1785684595; -- "jobs"
PRAGMA user_version = 1;

CREATE TABLE counters (
    kind TEXT PRIMARY KEY,
    last INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    owner TEXT,
    label TEXT NOT NULL,
    status TEXT NOT NULL,
    detail TEXT,
    started_at_ms INTEGER NOT NULL,
    finished_at_ms INTEGER,
    cursor INTEGER NOT NULL,
    -- Includes the result. For a live job the output files say how far it really is.
    output_end INTEGER NOT NULL,
    output_limit_bytes INTEGER,
    result_bytes INTEGER NOT NULL,
    reported INTEGER NOT NULL,
    stop_cause TEXT,
    reclaimer TEXT,
    ticket TEXT,
    -- The job whose name the home directory bears: this one, or a predecessor.
    home TEXT,
    max_stored_bytes INTEGER NOT NULL,
    -- The size of the output files, once the job has finished.
    stored_bytes INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;
