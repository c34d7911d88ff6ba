//! A server on the other end of two pipes, and an MCP client for one.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

/// A program with `home` for all its files, and none of our environment but `PATH`.
pub(crate) fn command_in(home: &Path, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(args).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("LANG", "C.UTF-8").env("HOME", home).env("TMPDIR", home).current_dir(home);
    command
}

/// Spawns a command, and throws its output away as it comes through a pipe. Returns its length.
pub(crate) fn drain(command: &mut Command) -> Result<usize> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let mut output = BufReader::with_capacity(1 << 20, child.stdout.take().context("no stdout")?);
    let mut total = 0;
    while let len @ 1.. = output.fill_buf()?.len() {
        output.consume(len);
        total += len;
    }
    ensure!(child.wait()?.success());
    Ok(total)
}

/// JSON-RPC, a message on each line.
pub(crate) struct Server {
    process: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    last_id: u64,
}

impl Server {
    pub(crate) fn spawn(command: &mut Command) -> Result<Self> {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (requests, replies) =
            process.stdin.take().zip(process.stdout.take()).context("no pipes")?;
        Ok(Self { process, requests, replies: BufReader::new(replies), last_id: 0 })
    }

    pub(crate) fn pid(&self) -> u32 {
        self.process.id()
    }

    pub(crate) fn close(mut self) -> Result<()> {
        drop(self.requests);
        ensure!(self.process.wait()?.success());
        Ok(())
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        Ok(self.requests.write_all(format!("{message}\n").as_bytes())?)
    }

    pub(crate) fn notify(&mut self, method: &str) -> Result<()> {
        self.send(&json!({ "jsonrpc": "2.0", "method": method, "params": {} }))
    }

    /// Sends a request, and returns its id.
    pub(crate) fn ask(&mut self, method: &str, params: Value) -> Result<u64> {
        self.last_id += 1;
        let id = self.last_id;
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))?;
        Ok(id)
    }

    pub(crate) fn receive(&mut self) -> Result<Value> {
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        let message: Value = serde_json::from_str(&line)?;
        ensure!(message["error"].is_null(), "{message}");
        Ok(message)
    }

    /// Waits for the answer to a request, and drops what comes before it.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = self.ask(method, params)?;
        loop {
            let mut message = self.receive()?;
            if message["id"] == id {
                return Ok(message["result"].take());
            }
        }
    }
}

pub(crate) struct Client(pub(crate) Server);

impl Client {
    pub(crate) fn connect(command: &mut Command) -> Result<Self> {
        let (mut server, info) =
            (Server::spawn(command)?, json!({ "name": "bench", "version": "0" }));
        server.request(
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info }),
        )?;
        server.notify("notifications/initialized")?;
        Ok(Self(server))
    }

    pub(crate) fn close(self) -> Result<()> {
        self.0.close()
    }

    pub(crate) fn call(&mut self, name: &str, arguments: Value) -> Result<String> {
        let result =
            self.0.request("tools/call", json!({ "name": name, "arguments": arguments }))?;
        ensure!(result["isError"] != true, "{result}");
        Ok(result["content"][0]["text"].as_str().context("no text")?.to_owned())
    }

    pub(crate) fn start(&mut self, command: &str) -> Result<String> {
        self.start_with(json!({ "command": command }))
    }

    pub(crate) fn start_with(&mut self, mut arguments: Value) -> Result<String> {
        arguments["run_in_background"] = true.into();
        Ok(self.call("bash", arguments)?.rsplit(' ').next().context("no id")?.to_owned())
    }

    pub(crate) fn finish(&mut self, job: &str) -> Result<String> {
        self.call("job_output", json!({ "job_id": job, "wait": true }))
    }

    /// Returns the job's id once it has succeeded.
    pub(crate) fn run(&mut self, command: &str) -> Result<String> {
        let job = self.start(command)?;
        ensure!(self.finish(&job)?.ends_with("exit code: 0]"));
        Ok(job)
    }
}
