//! `jobhost mcp` on the wire. The tests in `tests/clients` cover it through real clients.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Client, PATIENCE, Process, Scratch, await_gone, eventually};

fn begin(client: &mut Client, tool: &str, arguments: Value) -> u64 {
    client.request("tools/call", json!({ "name": tool, "arguments": arguments }))
}

fn cancel(client: &mut Client, id: u64) {
    client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    let ping = client.request("ping", json!({}));
    client.response(ping);
}

#[test]
fn a_notice_rides_once_as_a_later_text_block_even_on_an_error() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&[]);
    let job = client.leave_notice(&scratch);
    let id = begin(&mut client, "job_output", json!({ "job_id": "bash-99" }));
    let result = client.response(id)["result"].take();
    assert_eq!(result["isError"], true);
    assert_eq!(result.get("structuredContent"), None);
    let [error, notice] = &result["content"].as_array().unwrap()[..] else { panic!("{result}") };
    assert!(error["text"].as_str().unwrap().contains("bash-99"));
    assert!(notice["text"].as_str().unwrap().starts_with(&format!("background job {job} ")));
    assert_eq!(client.told(&job), 0);
}

#[test]
fn commands_run_again_once_the_directory_of_the_host_is_made_anew() {
    let scratch = Scratch::new();
    let work = scratch.path("work");
    std::fs::create_dir(&work).unwrap();
    let mut client = Client::connect(scratch.command(&["mcp"]).current_dir(&work));
    std::fs::remove_dir(&work).unwrap();
    let refusal = client.attempt("bash", json!({ "command": "true" })).unwrap_err();
    assert!(refusal.contains("/work"), "{refusal}");
    std::fs::create_dir(&work).unwrap();
    client.call("bash", json!({ "command": "touch here" }));
    assert!(work.join("here").exists());
}

#[test]
fn a_cancelled_wait_loses_neither_output_nor_notice() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&[]);
    let job = client.start("echo early; until [ -e go ]; do sleep 0.01; done");
    let wait = begin(&mut client, "job_output", json!({ "job_id": job, "wait": true }));
    client.call("job_list", json!({}));
    cancel(&mut client, wait);
    scratch.write("go", "");
    scratch.cli(&["tail", "-f", &job]);
    assert_eq!(client.told(&job), 1);
    assert_eq!(client.finish(&job), "early\n[status: completed, exit code: 0]");
}

#[test]
fn what_a_cancellation_crossed_rides_again_once() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&[]);
    let job = client.leave_notice(&scratch);
    let crossed = begin(&mut client, "bash", json!({ "command": "echo precious" }));
    client.response(crossed);
    cancel(&mut client, crossed);
    cancel(&mut client, crossed);
    assert_eq!((client.told(&job), client.told(&job)), (1, 1));
    assert_eq!(client.notices.concat().matches("precious\n[status: completed").count(), 1);
}

#[test]
fn end_of_input_and_signals_stop_the_jobs_before_the_server_exits() {
    for signal in [None, Some(Signal::TERM), Some(Signal::INT), Some(Signal::HUP)] {
        let scratch = Scratch::new();
        let mut client = scratch.mcp(&[]);
        let job = client.start("trap 'touch cleaned' EXIT; sleep 60 & echo $! >pid; wait");
        let pid = scratch.pid("pid");
        begin(&mut client, "job_output", json!({ "job_id": job, "wait": true }));
        if let Some(signal) = signal {
            client.process.signal(signal);
            client.process.wait();
        }
        client.process.finish().success();
        assert!(scratch.path("cleaned").exists());
        await_gone(pid);
    }
}

#[test]
fn the_server_exits_when_nobody_reads_its_output() {
    let scratch = Scratch::new();
    let mut server = scratch.spawn(&["mcp"]);
    drop(server.child.stdout.take());
    assert!(server.wait().success());
}

/// Over a socket pair, as Node would start the server.
fn discover(scratch: &Scratch, args: &[&str], capabilities: Value) -> Value {
    let (ours, theirs) = UnixStream::pair().unwrap();
    ours.set_read_timeout(Some(PATIENCE)).unwrap();
    let end = || OwnedFd::from(theirs.try_clone().unwrap());
    let mut server = Process::spawn(scratch.command(args).stdin(end()).stdout(end()));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    let params = json!({ "_meta": meta });
    let request =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "server/discover", "params": params });
    writeln!(&ours, "{request}").unwrap();
    let line = BufReader::new(ours).lines().next().unwrap().unwrap();
    assert!(server.wait().success());
    serde_json::from_str(&line).unwrap()
}

#[test]
fn the_2026_revision_is_declined_for_a_pooled_process() {
    let scratch = Scratch::new();
    let offered = discover(&scratch, &["mcp"], json!({}))["result"]["supportedVersions"].take();
    assert!(offered.as_array().unwrap().contains(&"2026-07-28".into()));

    let pooling = json!({ "extensions": { "codex/connection-lease": {} } });
    assert_eq!(discover(&scratch, &["mcp"], pooling)["error"]["code"], -32601);
}

#[test]
fn a_reply_that_sat_in_the_pipe_is_saved_however_long_ago_it_was_written() {
    let scratch = Scratch::new();
    let mut server = scratch.spawn(&["mcp"]);
    let (mut input, output) = (server.child.stdin.take(), server.child.stdout.take().unwrap());
    let mut send = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        writeln!(input.as_mut().unwrap(), "{message}").unwrap();
    };
    let bash = |id: u64, command: &str| {
        let params = json!({ "name": "bash", "arguments": { "command": command } });
        json!({ "id": id, "method": "tools/call", "params": params })
    };
    send(bash(1, "echo pre''cious"));
    let unread = || rustix::io::ioctl_fionread(&output).unwrap();
    eventually("a reply", || (unread() > 0).then_some(()));
    // Longer than a cancellation can take to cross a reply that was read.
    send(bash(2, "sleep 2.1; echo $$ >slept"));
    scratch.pid("slept");
    send(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } }));
    send(bash(3, "true"));
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    let replies = String::from_iter(lines.by_ref().take(3));
    assert_eq!(replies.matches("precious").count(), 2, "{replies}");
}

#[test]
fn a_stderr_that_nobody_reads_holds_up_nothing() {
    let scratch = Scratch::new();
    let (_unread, stderr) = UnixStream::pair().unwrap();
    stderr.set_nonblocking(true).unwrap();
    while (&stderr).write(&[0; 4096]).is_ok() {}
    stderr.set_nonblocking(false).unwrap();
    let mut command = scratch.command(&["mcp", "--log", "info"]);
    let mut client = Client::connect(command.stderr(OwnedFd::from(stderr)));
    assert!(client.call("bash", json!({ "command": "true" })).contains("exit code: 0"));
    drop(client.process.child.stdin.take());
    assert!(client.process.wait().success());
}
