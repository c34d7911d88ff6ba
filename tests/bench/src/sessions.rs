//! `jobhost` on named sessions: starting on many records, and `tail` with the host away.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jobs_bench::{heading, median, median_ms, row, timed};
use rusqlite::Connection;

use crate::client::{Client, command_in, drain};

const LOG_BYTES: usize = 63_000_000;

pub(crate) fn run() -> Result<()> {
    heading("`jobhost` on a session");
    tail()?;
    start_up("start on 1,000 records", 1000)?;
    start_up("start on 10,000 records", 10_000)
}

fn connect(home: &Path) -> Result<Client> {
    let args = ["mcp", "--config", "config.toml", "--session", "night"];
    let mut host = command_in(home, crate::sibling("jobhost")?, &args);
    Client::connect(host.env("JOBHOST_STATE_DIR", home))
}

fn new_home() -> Result<tempfile::TempDir> {
    let home = tempfile::tempdir()?;
    fs::write(home.path().join("config.toml"), "max_finished_jobs_per_owner = 10000")?;
    Ok(home)
}

fn tail() -> Result<()> {
    let home = new_home()?;
    let mut client = connect(home.path())?;
    let job = client.run(&format!("yes | head -c {LOG_BYTES}"))?;
    let tail = || {
        let mut tail = command_in(home.path(), crate::sibling("jobhost")?, &["tail", &job]);
        ensure!(drain(tail.env("JOBHOST_STATE_DIR", home.path()))? == LOG_BYTES);
        Ok(())
    };
    let with_host = median_ms(5, tail)?;
    client.close()?;
    row("`tail` of 63 MB, the host away", "ms", median_ms(5, tail)?, "a live host", with_host);
    Ok(())
}

fn start_up(name: &str, records: usize) -> Result<()> {
    let homes = [new_home()?, new_home()?];
    let mut client = connect(homes[0].path())?;
    (0..records).try_for_each(|_| client.run("echo hello").map(drop))?;
    client.close()?;
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..21 {
        for (home, samples) in homes.iter().zip(&mut samples) {
            let (client, ms) = timed(|| connect(home.path()))?;
            client.close()?;
            samples.push(ms);
        }
    }
    let [full, empty] = samples.map(median);
    row(name, "ms", full, "an empty session", empty);

    // A damaged store is refused before anything is written to it, so no opening can do less.
    let store = fs::read_dir(homes[0].path().join("sessions"))?.next().context("no store")??.path();
    let check = || {
        let database = Connection::open(store.join("jobs.db"))?;
        database.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        Ok(database.query_one("PRAGMA quick_check(1)", [], |_| Ok(()))?)
    };
    row(
        "the same",
        "ms",
        full,
        "an empty one, and SQLite's check of the store",
        empty + median_ms(21, check)?,
    );
    Ok(())
}
