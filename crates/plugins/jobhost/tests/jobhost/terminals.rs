//! What only a whole host can show about terminals.

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Client, Scratch, await_gone};

#[test]
fn a_killed_host_leaves_nothing_of_a_terminal() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&[]);
    client.call("terminal_open", json!({}));
    let text = "echo $$ >shell; (perl -MPOSIX -e 'setsid; exec @ARGV' bash -c 'echo $$ >daemon; exec sleep 60' &)";
    client.call("terminal_send", json!({ "terminal_id": "terminal-1", "text": text }));
    let pids = ["shell", "daemon"].map(|name| scratch.pid(name));

    client.process.signal(Signal::KILL);
    pids.into_iter().for_each(await_gone);
}

#[test]
fn a_hidden_answer_stays_out_of_the_fullest_log() {
    let scratch = Scratch::new();
    let mut client = Client::connect(&mut scratch.command(&["mcp", "--log", "trace"]));
    client.call("terminal_open", json!({ "command": "read -rs x; echo ${#x}" }));
    let answer = json!({ "terminal_id": "terminal-1", "text": "swordfish" });
    assert!(client.call("terminal_send", answer).starts_with("9\n"));

    drop(client.process.child.stdin.take());
    let log = client.process.finish().stderr;
    assert!(log.contains("pty-send-1") && !log.contains("swordfish"), "{log}");
}
