//! `jobhost mcp` on the wire. The tests in `tests/clients` cover it through real clients.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Client, PATIENCE, Process, Scratch, await_gone};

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
fn a_notice_skips_a_result_that_the_client_would_cut_short() {
    for (name, rides_on_it) in [("codex-mcp-client", 0), ("another", 1)] {
        let scratch = Scratch::new();
        let mut client = Client::connect_as(name, &mut scratch.command(&["mcp"]));
        let job = client.leave_notice(&scratch);
        assert!(client.call("bash", json!({ "command": "seq 5000" })).len() > 20_000);
        assert_eq!(client.notices.len(), rides_on_it);
        assert_eq!(client.told(&job), 1);
    }
}

#[test]
fn bad_input_does_not_end_the_server() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&[]);
    let oversized = vec![b'x'; 17 << 20];
    let nested = "[".repeat(100_000);
    let wrong_params = r#"{"jsonrpc":"2.0","id":"a","method":"tools/call","params":7}"#;
    let texts = ["", "{", "[]", "null", r#"{"id":1}"#, wrong_params, &nested].map(str::as_bytes);
    let stdin = client.process.child.stdin.as_mut().unwrap();
    for line in texts.into_iter().chain([b"\xff\xfe", &oversized[..]]) {
        stdin.write_all(&[line, b"\n"].concat()).unwrap();
    }
    let id = client.request("no/such/method", json!({}));
    assert_eq!(client.response(id)["error"]["code"], -32601);
    let id = begin(&mut client, "bash", json!({ "command": "x".repeat(17 << 20) }));
    assert_eq!(client.response(id)["error"]["code"], -32600);
    assert!(client.attempt("no_such_tool", json!({})).unwrap_err().contains("job_output"));
    assert_eq!(client.call("job_list", json!({})), "(no background jobs)");
}

#[test]
fn a_call_with_half_a_surrogate_pair_is_answered() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&[]);
    let params = r#"{"name":"bash","arguments":{"command":"echo \ud83d\ude00\ud83d"}}"#;
    let stdin = client.process.child.stdin.as_mut().unwrap();
    writeln!(stdin, r#"{{"jsonrpc":"2.0","id":99,"method":"tools/call","params":{params}}}"#)
        .unwrap();
    let text = &client.response(99)["result"]["content"][0]["text"];
    assert_eq!(text, "\u{1f600}\u{fffd}\n[status: completed, exit code: 0]");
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
fn the_2026_revision_is_declined_for_a_shared_process_and_for_the_channel() {
    let scratch = Scratch::new();
    let offered = discover(&scratch, &["mcp"], json!({}))["result"]["supportedVersions"].take();
    assert!(offered.as_array().unwrap().contains(&"2026-07-28".into()));

    let pooling = json!({ "extensions": { "codex/connection-lease": {} } });
    assert_eq!(discover(&scratch, &["mcp"], pooling)["error"]["code"], -32601);

    scratch.write("config.toml", "wake_channel = true");
    let refusal = discover(&scratch, &["mcp", "--config", "config.toml"], json!({}));
    let offered = refusal["error"]["data"]["supported"].as_array().unwrap();
    assert_eq!(offered.iter().filter_map(Value::as_str).max(), Some("2025-11-25"));
}
