//! `jobhost` and the peer through MCP, in alternating rounds.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use jobs_bench::{LINE, PEER, heading, median, row};
use serde_json::{Value, json};

use crate::processes::{mib, proportional_mib, with_helpers};

const ROUNDS: usize = 5;

pub(crate) struct Client {
    server: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    pub(crate) fn connect(command: &mut Command) -> Result<Self> {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (requests, replies) =
            server.stdin.take().zip(server.stdout.take()).context("no pipes")?;
        let mut client = Self { server, requests, replies: BufReader::new(replies), last_id: 0 };
        let info = json!({ "name": "bench", "version": "0" });
        client.request(
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info }),
        )?;
        client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        Ok(client)
    }

    pub(crate) fn close(mut self) -> Result<()> {
        drop(self.requests);
        ensure!(self.server.wait()?.success());
        Ok(())
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        Ok(self.requests.write_all(format!("{message}\n").as_bytes())?)
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        self.send(
            &json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }),
        )?;
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        Ok(serde_json::from_str::<Value>(&line)?["result"].take())
    }

    fn call(&mut self, name: &str, arguments: Value) -> Result<String> {
        let result = self.request("tools/call", json!({ "name": name, "arguments": arguments }))?;
        ensure!(result["isError"] != true, "{result}");
        Ok(result["content"][0]["text"].as_str().context("no text")?.to_owned())
    }

    fn start(&mut self, command: &str) -> Result<String> {
        let reply = self.call("bash", json!({ "command": command, "run_in_background": true }))?;
        Ok(reply.rsplit(' ').next().context("no id")?.to_owned())
    }

    fn finish(&mut self, job: &str) -> Result<String> {
        self.call("job_output", json!({ "job_id": job, "wait": true }))
    }

    pub(crate) fn run(&mut self, command: &str) -> Result<()> {
        let job = self.start(command)?;
        ensure!(self.finish(&job)?.ends_with("exit code: 0]"));
        Ok(())
    }
}

fn median_ms<T>(count: usize, mut step: impl FnMut() -> Result<T>) -> Result<f64> {
    let timed = (0..count).map(|_| {
        let began = Instant::now();
        step().map(|_| began.elapsed().as_secs_f64() * 1e3)
    });
    Ok(median(timed.collect::<Result<_>>()?))
}

/// The commands whose output is timed: a name, the command, and how many samples.
fn workloads(log: &Path) -> [(&'static str, String, usize); 4] {
    let log = log.display();
    [
        ("run `true`", "true".into(), 200),
        ("64 MiB log", format!("cat {log}"), 3),
        ("1 GiB log", format!("cat{}", format!(" {log}").repeat(16)), 1),
        ("16 MiB, a write a line", format!("dd if={log} ibs=64k obs=80 count=256 status=none"), 3),
    ]
}

fn measure(command: &mut Command, log: &Path) -> Result<Vec<(&'static str, &'static str, f64)>> {
    let began = Instant::now();
    let mut client = Client::connect(command)?;
    let mut figures = vec![("start-up", "ms", began.elapsed().as_secs_f64() * 1e3)];
    let pid = client.server.id();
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
    for (name, command, count) in workloads(log) {
        figures.push((name, "ms", median_ms(count, || client.run(&command))?));
    }
    figures.push(("peak memory", "MiB", mib(&[pid], "status", "VmHWM:")?));
    client.close()?;
    Ok(figures)
}

/// Spawns a command, and throws its output away as it comes through a pipe.
fn bare(command: &mut Command) -> Result<()> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let mut output = BufReader::with_capacity(1 << 20, child.stdout.take().context("no stdout")?);
    while let len @ 1.. = output.fill_buf()?.len() {
        output.consume(len);
    }
    ensure!(child.wait()?.success());
    Ok(())
}

pub(crate) fn run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let log = scratch.path().join("log");
    std::fs::write(&log, LINE.repeat((64 << 20) / LINE.len()))?;
    std::fs::File::open(&log)?.sync_all()?;
    let command = |program: &Path, args: &[&str]| {
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("LANG", "C.UTF-8").env("HOME", scratch.path()).env("TMPDIR", scratch.path());
        command
    };
    let jobhost = crate::sibling("jobhost")?;

    let (mut ours, mut peer) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(measure(&mut command(&jobhost, &["mcp"]), &log)?);
        peer.push(measure(&mut command("node".as_ref(), &[PEER, "serve"]), &log)?);
    }
    let middle = |rounds: &[Vec<(&str, &str, f64)>], name: &str| {
        median(
            rounds
                .iter()
                .flatten()
                .filter(|figure| figure.0 == name)
                .map(|figure| figure.2)
                .collect(),
        )
    };
    heading("Through MCP");
    for &(name, unit, _) in &ours[0] {
        row(name, unit, middle(&ours, name), "peer", middle(&peer, name));
    }

    let (mut bare_times, mut by_cli) = (Vec::new(), Vec::new());
    for (name, script, count) in workloads(&log) {
        bare_times.push((
            name,
            median_ms(count, || bare(&mut command("bash".as_ref(), &["-c", &script])))?,
        ));
        by_cli.push(median_ms(count, || bare(&mut command(&jobhost, &["run", &script])))?);
    }
    heading("Through MCP, beside no runtime at all");
    for &(name, bare_time) in &bare_times {
        row(name, "ms", middle(&ours, name), "a bare spawn and pipe", bare_time);
    }
    heading("`jobhost run`, printing all output");
    for ((name, bare_time), time) in bare_times.into_iter().zip(by_cli) {
        row(name, "ms", time, "a bare spawn and pipe", bare_time);
    }
    Ok(())
}
