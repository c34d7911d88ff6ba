//! Commands on workers. The ignored tests need the servers that `.ci/temporal` starts.

mod commands;
mod failures;
mod relay;
mod server;
mod sessions;
mod settings;

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Client, PATIENCE, Process, Scratch, eventually};

const DONE: &str = "[status: completed, exit code: 0]";
/// Waits for a process that has left the shell's session, and has written its pid.
const ESCAPEE: &str = "setsid sh -c 'echo $$ >pid; exec sleep 100' & wait";

/// A host's machine and a worker's, which share a store and a queue that no other test uses.
struct Site {
    here: Scratch,
    there: Scratch,
    address: String,
    queue: String,
}

impl Site {
    fn new(settings: &str) -> Self {
        let address =
            std::env::var("TEST_TEMPORAL_ADDRESS").expect("run this through .ci/temporal");
        Self::at(address, settings)
    }

    fn at(address: String, settings: &str) -> Self {
        let (here, there) = (Scratch::new(), Scratch::new());
        let settings = format!("output_store = {:?}\n{settings}", here.path("store"));
        let site = Self { here, there, address, queue: format!("q{}", fastrand::u64(..)) };
        site.configure(&settings);
        site
    }

    fn configure(&self, settings: &str) {
        self.here.write("config", settings);
        self.there.write("config", settings);
    }

    fn host_command(&self, address: &str) -> Command {
        let mut command = self.here.command(&["mcp", "--config", "config", "--temporal", address]);
        command.stderr(Stdio::inherit());
        command
    }

    fn host(&self) -> Client {
        Client::connect(&mut self.host_command(&self.address))
    }

    fn session(&self) -> Client {
        Client::connect(self.host_command(&self.address).args(["--session", "work"]))
    }

    fn worker_command(&self, address: &str) -> Command {
        let mut command = self.there.command(&["worker", "--config", "config"]);
        command.args(["--temporal", address, "--queue", &self.queue]).stderr(Stdio::inherit());
        command
    }

    fn worker(&self) -> Process {
        Process::spawn(&mut self.worker_command(&self.address))
    }

    fn args(&self, command: &str) -> Value {
        json!({ "command": command, "queue": self.queue })
    }

    #[track_caller]
    fn run(&self, host: &mut Client, command: &str) -> String {
        host.call("bash", self.args(command))
    }

    #[track_caller]
    fn start(&self, host: &mut Client, command: &str) -> String {
        let mut args = self.args(command);
        args["run_in_background"] = true.into();
        host.call("bash", args).strip_prefix("started background job ").unwrap().to_owned()
    }

    /// Whether the worker's process is still there, at this very moment.
    fn is_running(&self) -> bool {
        fs::exists(format!("/proc/{}", self.there.pid("pid"))).unwrap()
    }

    #[track_caller]
    fn await_empty_store(&self) {
        let entries = || fs::read_dir(self.here.path("store")).unwrap();
        eventually("an empty store", || entries().next().is_none().then_some(()));
    }
}

/// Reads a job until its output matches.
#[track_caller]
fn read_until(host: &mut Client, job: &str, pattern: &str) -> String {
    let timeout_ms = PATIENCE.as_millis();
    host.call("job_output", json!({ "job_id": job, "until": pattern, "timeout_ms": timeout_ms }))
}

#[track_caller]
fn await_progress(host: &mut Client, job: &str, progress: &str) {
    let mut read = || host.call("job_output", json!({ "job_id": job, "from": 0 }));
    eventually(progress, || read().contains(progress).then_some(()));
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} in {text:?}");
}
