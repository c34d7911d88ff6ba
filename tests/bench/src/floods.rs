//! What a flood of output costs when it is watched, and what it costs other calls.

use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use jobs_bench::{Figure, compare, heading, median, timed};
use serde_json::json;

use crate::client::{Client, command_in};
use crate::logs::log;

const ROUNDS: usize = 5;
const NEVER_MATCHES: &str = "(?i)panic|fatal";

pub(crate) fn run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let home = scratch.path();
    ensure!(Command::new("mkfifo").arg(home.join("gate")).status()?.success());
    for sort in ["plain", "coloured"] {
        std::fs::write(home.join(sort), log(sort, 50 << 20)?)?;
        std::fs::File::open(home.join(sort))?.sync_all()?;
    }

    let (mut watched, mut unwatched) = (Vec::new(), Vec::new());
    let (mut flooded, mut loaded) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        watched.extend(floods(home, NEVER_MATCHES)?);
        unwatched.extend(floods(home, "off")?);
        flooded.extend(delays(home, "exec yes")?);
        loaded.extend(delays(home, "yes | cat >/dev/null")?);
    }
    heading("50 MiB under `notify_on`");
    compare(&watched, "unwatched", &unwatched);
    heading("Another call, during nine floods");
    compare(&flooded, "floods that bypass the host", &loaded);
    Ok(())
}

fn connect(home: &Path) -> Result<Client> {
    Client::connect(&mut command_in(home, crate::sibling("jobhost")?, &["mcp"]))
}

/// A job that starts with a watch prints to a terminal, and any other to a pipe. Each waits at the
/// gate until its watch is as wanted.
fn floods(home: &Path, watch: &str) -> Result<Vec<Figure>> {
    let (mut client, mut figures) = (connect(home)?, Vec::new());
    for (name, sort, first_watch) in [
        ("plain, through a pipe", "plain", None),
        ("coloured, through a pipe", "coloured", None),
        ("plain, through a terminal", "plain", Some(NEVER_MATCHES)),
        ("coloured, through a terminal", "coloured", Some(NEVER_MATCHES)),
    ] {
        let command = format!("cat gate {sort}");
        let job = client.start_with(json!({ "command": command, "notify_on": first_watch }))?;
        client.call("job_output", json!({ "job_id": job, "notify_on": watch }))?;
        std::fs::write(home.join("gate"), "")?;
        let (reply, ms) = timed(|| client.finish(&job))?;
        ensure!(reply.ends_with("exit code: 0]") && !reply.contains("too slow"));
        figures.push((name, "ms", ms));
    }
    client.close().map(|()| figures)
}

/// How long `job_output` on a quiet job takes while nine others run `flood`.
fn delays(home: &Path, flood: &str) -> Result<[Figure; 2]> {
    let mut client = connect(home)?;
    let quiet = client.start("exec sleep 60")?;
    for _ in 0..9 {
        client.start(flood)?;
    }
    let mut samples = Vec::new();
    for _ in 0..200 {
        sleep(Duration::from_millis(2));
        samples.push(timed(|| client.call("job_output", json!({ "job_id": quiet })))?.1);
    }
    client.close()?;
    let worst = samples.iter().copied().fold(0.0, f64::max);
    Ok([("median", "ms", median(samples)), ("worst of 200", "ms", worst)])
}
