//! `jobhost` and Codex's process server, in alternating rounds.
//!
//! That server pushes all output to its client, so logs are not compared.

use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jobs_bench::{Figure, compare, heading, median_ms, timed};
use serde_json::{Value, json};

use crate::client::{Client, Server, command_in};
use crate::processes::{anonymous_mib, proportional_mib, with_helpers};

const ROUNDS: usize = 5;
const SLEEPER: &str = "exec sleep 60";
const KILL: &str = "kill, until gone";
const PACKAGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/codex/node_modules/@openai");

pub(crate) fn run() -> Result<()> {
    let [mut ours, mut theirs, mut bare] = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        ours.extend(measure::<Client>()?);
        theirs.extend(measure::<Codex>()?);
        bare.push((KILL, "ms", bare_kill_ms()?));
    }
    heading("Beside Codex's process server");
    compare(&ours, "Codex", &theirs);
    compare(&ours, "a bare `kill` and `wait`", &bare);
    Ok(())
}

fn bare_kill_ms() -> Result<f64> {
    let start = |_| Command::new("bash").args(["-c", SLEEPER]).spawn();
    let mut children = (0..10).map(start).collect::<Result<Vec<_>, _>>()?;
    // Until each has become `sleep`, as the others' have by the time that they are killed.
    sleep(Duration::from_millis(100));
    median_ms(10, || {
        let mut child = children.pop().context("no child")?;
        Ok(child.kill().and_then(|()| child.wait())?)
    })
}

/// What both can do, each in the fewest messages that it needs.
trait Side: Sized {
    fn open(home: &Path) -> Result<Self>;
    fn server(&self) -> &Server;
    /// Asks for `true` so many times at once, and waits until all have ended.
    fn run_true(&mut self, count: usize) -> Result<()>;
    fn start_sleeper(&mut self) -> Result<String>;
    fn read(&mut self, job: &str) -> Result<()>;
    fn kill(&mut self, job: &str) -> Result<()>;
    fn end(self) -> Result<()>;
}

fn measure<S: Side>() -> Result<Vec<Figure>> {
    let home = tempfile::tempdir()?;
    let (mut side, start_up) = timed(|| S::open(home.path()))?;
    let one = median_ms(200, || side.run_true(1))?;
    let mut jobs = (0..10).map(|_| side.start_sleeper()).collect::<Result<Vec<_>>>()?;
    let figures = vec![
        ("start-up", "ms", start_up),
        ("run `true`", "ms", one),
        ("read", "ms", median_ms(2000, || side.read(&jobs[0]))?),
        ("10 jobs, helpers included", "MiB", proportional_mib(&with_helpers(side.server().pid()))?),
        (
            "the same, without files' pages",
            "MiB",
            anonymous_mib(&with_helpers(side.server().pid()))?,
        ),
        (KILL, "ms", median_ms(10, || side.kill(&jobs.pop().context("no job")?))?),
        ("200 `true` at once", "ms", median_ms(3, || side.run_true(200))?),
    ];
    side.end().map(|()| figures)
}

impl Side for Client {
    fn open(home: &Path) -> Result<Self> {
        Self::connect(&mut command_in(home, crate::sibling("jobhost")?, &["mcp"]))
    }

    fn server(&self) -> &Server {
        &self.0
    }

    fn run_true(&mut self, count: usize) -> Result<()> {
        for _ in 0..count {
            self.0
                .ask("tools/call", json!({ "name": "bash", "arguments": { "command": "true" } }))?;
        }
        for _ in 0..count {
            let reply = self.0.receive()?;
            let text = reply["result"]["content"][0]["text"].as_str().unwrap_or_default();
            ensure!(text.ends_with("exit code: 0]"), "{reply}");
        }
        Ok(())
    }

    fn start_sleeper(&mut self) -> Result<String> {
        self.start(SLEEPER)
    }

    fn read(&mut self, job: &str) -> Result<()> {
        self.call("job_output", json!({ "job_id": job })).map(drop)
    }

    fn kill(&mut self, job: &str) -> Result<()> {
        let reply = self.call("job_kill", json!({ "job_id": job, "wait": true }))?;
        ensure!(reply.contains("[status: killed"), "{reply}");
        Ok(())
    }

    fn end(self) -> Result<()> {
        self.close()
    }
}

struct Codex {
    server: Server,
    /// The parameters that all starts share.
    template: Value,
    started: u64,
}

impl Codex {
    fn parameters(&mut self, script: &str) -> Value {
        self.started += 1;
        let mut parameters = self.template.clone();
        parameters["processId"] = self.started.to_string().into();
        parameters["argv"] = json!(["bash", "-c", script]);
        parameters
    }

    fn await_ends(&mut self, mut count: usize) -> Result<()> {
        while count > 0 {
            count -= usize::from(self.server.receive()?["method"] == "process/closed");
        }
        Ok(())
    }
}

impl Side for Codex {
    /// It gets no network, which adds the millisecond or so of `unshare` to its start-up.
    fn open(home: &Path) -> Result<Self> {
        let arch = std::env::consts::ARCH;
        let package = if arch == "aarch64" { "codex-linux-arm64" } else { "codex-linux-x64" };
        let binary = format!("{PACKAGES}/{package}/vendor/{arch}-unknown-linux-musl/bin/codex");
        let mut command = command_in(home, "unshare", &["--map-root-user", "--net", &binary]);
        command.args(["exec-server", "--listen", "stdio", "--concurrent-requests", "256"]);
        let mut server = Server::spawn(command.stderr(Stdio::null()))?;
        server.request("initialize", json!({ "clientName": "bench" }))?;
        server.notify("initialized")?;
        let template = json!({
            "cwd": format!("file://{}", home.display()),
            "env": { "PATH": std::env::var("PATH")?, "HOME": home, "LANG": "C.UTF-8" },
            "tty": false,
            "pipeStdin": false,
        });
        Ok(Self { server, template, started: 0 })
    }

    fn server(&self) -> &Server {
        &self.server
    }

    fn run_true(&mut self, count: usize) -> Result<()> {
        for _ in 0..count {
            let parameters = self.parameters("true");
            self.server.ask("process/start", parameters)?;
        }
        self.await_ends(count)
    }

    fn start_sleeper(&mut self) -> Result<String> {
        let parameters = self.parameters(SLEEPER);
        self.server.request("process/start", parameters)?;
        Ok(self.started.to_string())
    }

    fn read(&mut self, job: &str) -> Result<()> {
        self.server.request("process/read", json!({ "processId": job, "waitMs": 0 })).map(drop)
    }

    fn kill(&mut self, job: &str) -> Result<()> {
        self.server.ask("process/terminate", json!({ "processId": job }))?;
        self.await_ends(1)
    }

    fn end(self) -> Result<()> {
        self.server.close()
    }
}
