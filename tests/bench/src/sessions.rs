//! `jobhost` on named sessions: starting on many records, and `tail` with the host away.

use anyhow::{Result, ensure};
use jobs_bench::{compare, heading, median_ms, row, timed};

use crate::client::{Client, command_in, drain};

const LOG_BYTES: usize = 63_000_000;

pub(crate) fn run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (home, jobhost) = (scratch.path(), crate::sibling("jobhost")?);
    std::fs::write(home.join("config.toml"), "max_finished_jobs_per_owner = 10000")?;
    let connect = |session: &str| {
        let args = ["mcp", "--config", "config.toml", "--session", session];
        Client::connect(&mut command_in(home, &jobhost, &args))
    };
    heading("`jobhost` on a session");

    let mut client = connect("log")?;
    let job = client.run(&format!("yes | head -c {LOG_BYTES}"))?;
    let tail = || {
        ensure!(drain(&mut command_in(home, &jobhost, &["tail", &job]))? == LOG_BYTES);
        Ok(())
    };
    let with_host = median_ms(5, tail)?;
    client.close()?;
    row("`tail` of 63 MB, the host away", "ms", median_ms(5, tail)?, "a live host", with_host);

    let sessions = [("start on 1,000 records", 1000), ("start on 10,000 records", 10_000)];
    let start_up_ms = |session: &str| {
        let (client, ms) = timed(|| connect(session))?;
        client.close().map(|()| ms)
    };
    let (mut full, mut empty) = (Vec::new(), Vec::new());
    for (name, records) in sessions {
        let mut client = connect(name)?;
        (0..records).try_for_each(|_| client.run("echo hello").map(drop))?;
        client.close()?;
        for _ in 0..21 {
            full.push((name, "ms", start_up_ms(name)?));
            empty.push((name, "ms", start_up_ms("empty")?));
        }
    }
    compare(&full, "an empty session", &empty);
    Ok(())
}
