-- Sessions are bytes and records are plain text, because neither text nor jsonb can hold a NUL.
CREATE TABLE IF NOT EXISTS records (job text PRIMARY KEY, owner bytea, record text NOT NULL);
CREATE TABLE IF NOT EXISTS last_ids (kind text PRIMARY KEY, number bigint NOT NULL);
CREATE TABLE IF NOT EXISTS wakes (session bytea PRIMARY KEY, spent bigint NOT NULL);
-- One row for each write, so that an append never rewrites its segment.
CREATE TABLE IF NOT EXISTS output (
    job text, start bigint, segment bigint NOT NULL, bytes bytea NOT NULL, PRIMARY KEY (job, start)
);
-- Counts the hosts that have opened this store.
CREATE SEQUENCE IF NOT EXISTS hosts;
