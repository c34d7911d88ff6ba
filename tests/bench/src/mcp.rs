//! `jobhost` and the peer through MCP, in alternating rounds.

use std::process::Command;

use anyhow::{Context, Result};
use jobs_bench::{Figure, LINE, PEER, compare, heading, median_ms, timed};
use serde_json::json;

use crate::client::{Client, command_in, drain};
use crate::processes::{mib, proportional_mib, with_helpers};

const ROUNDS: usize = 5;
const TRUE: &str = "run `true`";

pub(crate) fn run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (home, jobhost) = (scratch.path(), crate::sibling("jobhost")?);
    std::fs::write(home.join("log"), LINE.repeat((64 << 20) / LINE.len()))?;
    std::fs::File::open(home.join("log"))?.sync_all()?;

    let [mut ours, mut peer, mut bare, mut by_cli, mut floor] = [const { Vec::new() }; 5];
    let spawn = |script: &str| drain(&mut command_in(home, "bash", &["-c", script]));
    // A host, a helper and bash: no three programs that do this work can take less.
    let least = || {
        drain(&mut command_in(home, &jobhost, &["--version"]))?;
        drain(&mut command_in(home, "true", &[])).and(spawn("true"))
    };
    for _ in 0..ROUNDS {
        ours.extend(measure(&mut command_in(home, &jobhost, &["mcp"]))?);
        peer.extend(measure(&mut command_in(home, "node", &[PEER, "serve"]))?);
        bare.extend(workloads(spawn)?);
        floor.push((TRUE, "ms", median_ms(200, least)?));
        by_cli
            .extend(workloads(|script| drain(&mut command_in(home, &jobhost, &["run", script])))?);
    }
    heading("Through MCP");
    compare(&ours, "peer", &peer);
    heading("Through MCP, beside no runtime at all");
    compare(&ours, "a bare spawn and pipe", &bare);
    heading("`jobhost run`, printing all output");
    compare(&by_cli, "a bare spawn and pipe", &bare);
    compare(&by_cli, "loading three programs", &floor);
    Ok(())
}

/// Times the commands whose output is read.
fn workloads<T>(mut run: impl FnMut(&str) -> Result<T>) -> Result<Vec<Figure>> {
    let gibibyte = format!("cat{}", " log".repeat(16));
    let figures = [
        (TRUE, "true", 200),
        ("64 MiB log", "cat log", 3),
        ("1 GiB log", &gibibyte, 1),
        ("16 MiB, a write a line", "dd if=log ibs=64k obs=80 count=256 status=none", 3),
    ]
    .map(|(name, script, count)| Ok((name, "ms", median_ms(count, || run(script))?)));
    figures.into_iter().collect()
}

fn measure(command: &mut Command) -> Result<Vec<Figure>> {
    let (mut client, start_up) = timed(|| Client::connect(command))?;
    let (pid, mut figures) = (client.0.pid(), vec![("start-up", "ms", start_up)]);
    let mut jobs = (0..10).map(|_| client.start("exec sleep 60")).collect::<Result<Vec<_>>>()?;
    let poll = || client.call("job_output", json!({ "job_id": jobs[0] }));
    figures.push(("`job_output`", "ms", median_ms(2000, poll)?));
    figures.push(("10 jobs, helpers included", "MiB", proportional_mib(&with_helpers(pid))?));
    let kill = || {
        let job = jobs.pop().context("no job")?;
        client.call("job_kill", json!({ "job_id": job }))?;
        client.finish(&job)
    };
    figures.push(("kill, until settled", "ms", median_ms(10, kill)?));
    figures.extend(workloads(|script| client.run(script))?);
    figures.push(("peak memory", "MiB", mib(&[pid], "status", "VmHWM:")?));
    client.close().map(|()| figures)
}
