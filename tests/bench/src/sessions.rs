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

/// The two take turns, as it matters much whether `tail` shares a core with its reader.
fn tail() -> Result<()> {
    let homes = [new_home()?, new_home()?];
    let [mut leaver, mut stayer] = [connect(homes[0].path())?, connect(homes[1].path())?];
    let print = format!("yes | head -c {LOG_BYTES}");
    let jobs = [leaver.run(&print)?, stayer.run(&print)?];
    leaver.close()?;
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..21 {
        for ((home, job), samples) in homes.iter().zip(&jobs).zip(&mut samples) {
            let mut tail = command_in(home.path(), crate::sibling("jobhost")?, &["tail", job]);
            let (len, ms) = timed(|| drain(tail.env("JOBHOST_STATE_DIR", home.path())))?;
            ensure!(len == LOG_BYTES);
            samples.push(ms);
        }
    }
    let [away, live] = samples.map(median);
    row("`tail` of 63 MB, the host away", "ms", away, "a live host", live);
    stayer.close()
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

    // Opening refuses a damaged store, and finds the output that a crash has left without a record.
    let store = fs::read_dir(homes[0].path().join("sessions"))?.next().context("no store")??.path();
    let check = || {
        let database = Connection::open(store.join("jobs.db"))?;
        database.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        database.query_one("PRAGMA quick_check(1)", [], |_| Ok(()))?;
        Ok(fs::read_dir(store.join("output"))?.count())
    };
    let floor = empty + median_ms(21, check)?;
    row("the same", "ms", full, "an empty session, a check and a listing", floor);
    Ok(())
}
