//! The least that an MCP stdio client must do.

use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

use super::{PATIENCE, Process, SHELL, Scratch};

pub(crate) struct Client {
    pub(crate) process: Process,
    /// The text blocks that followed the first of each result.
    pub(crate) notices: Vec<String>,
    /// Messages that arrived while another was awaited.
    unclaimed: Vec<Value>,
    last_id: u64,
}

impl Client {
    /// Starts the server, and shakes hands.
    pub(crate) fn connect(command: &mut Command) -> Self {
        Self::connect_as("test-client", command)
    }

    pub(crate) fn connect_as(name: &str, command: &mut Command) -> Self {
        let process = Process::spawn(command);
        let mut client = Self { process, notices: Vec::new(), unclaimed: Vec::new(), last_id: 0 };
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": { "name": name, "version": "0" },
        });
        let id = client.request("initialize", hello);
        client.response(id);
        client.send(json!({ "method": "notifications/initialized" }));
        client
    }

    pub(crate) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let stdin = self.process.child.stdin.as_mut().unwrap();
        stdin.write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// Sends a request, and returns its id.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    /// The first message, past or to come, that is `wanted`.
    #[track_caller]
    pub(crate) fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(position) = self.unclaimed.iter().position(&wanted) {
                return self.unclaimed.remove(position);
            }
            self.unclaimed.push(serde_json::from_str(&self.process.line()).unwrap());
        }
    }

    #[track_caller]
    pub(crate) fn response(&mut self, id: u64) -> Value {
        self.receive(|message| message["id"] == id && message.get("method").is_none())
    }

    /// The first text block of a tool's result, or of its error.
    #[track_caller]
    pub(crate) fn attempt(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let id = self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        let response = self.response(id);
        let blocks = response["result"]["content"].as_array();
        let blocks = blocks.unwrap_or_else(|| panic!("no result: {response}"));
        let mut texts = blocks.iter().map(|block| block["text"].as_str().unwrap().to_owned());
        let first = texts.next().unwrap();
        self.notices.extend(texts);
        if response["result"]["isError"] == true { Err(first) } else { Ok(first) }
    }

    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.attempt(tool, arguments).unwrap()
    }

    /// Starts a background command, and returns its job's id.
    #[track_caller]
    pub(crate) fn start(&mut self, command: &str) -> String {
        let reply = self.call(SHELL, json!({ "command": command, "run_in_background": true }));
        let id = reply.strip_prefix("started background job ").unwrap().split_whitespace().next();
        id.unwrap().to_owned()
    }

    /// Runs a job to its end with no call for its notice to ride on, and returns its id.
    #[track_caller]
    pub(crate) fn leave_notice(&mut self, scratch: &Scratch) -> String {
        let job = self.start("until rm gate 2>/dev/null; do sleep 0.01; done");
        scratch.write("gate", "");
        let ls = || scratch.cli(&["ls", "--json"]).success();
        super::eventually("the job to end", || (!ls().contains(r#""running""#)).then_some(()));
        job
    }

    /// Waits for a job's ending, and reads it.
    #[track_caller]
    pub(crate) fn finish(&mut self, job: &str) -> String {
        let timeout_ms = PATIENCE.as_millis();
        self.call("job_output", json!({ "job_id": job, "wait": true, "timeout_ms": timeout_ms }))
    }

    /// How many notices of a job have come, after one more call for them to ride on.
    #[track_caller]
    pub(crate) fn told(&mut self, job: &str) -> usize {
        self.call("job_list", json!({}));
        self.notices.concat().matches(&format!("background job {job} ")).count()
    }
}
