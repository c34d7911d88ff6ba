//! What watching costs a model, and watches across a restart.

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Scratch, eventually};

#[test]
fn the_tool_definitions_stay_within_their_budget() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&[]);
    let id = client.request("tools/list", json!({}));
    let mut tools = client.response(id)["result"]["tools"].as_array().unwrap().clone();
    tools.retain(|tool| tool["name"] != "pwsh");
    let bytes = json!(tools).to_string().len();
    assert!(tools.len() == 7 && bytes < 6000, "{} tools take {bytes} bytes", tools.len());
}

#[test]
fn a_watch_survives_a_crash_of_its_host() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&["--session", "night"]);
    let command =
        "for _ in $(seq 3000); do [ -e gate ] && break; sleep 0.01; done; echo OOPS; sleep 30";
    client.call(
        "bash",
        json!({ "command": command, "run_in_background": true, "notify_on": "OOPS" }),
    );
    client.process.signal(Signal::KILL);
    client.process.wait();

    let mut client = scratch.mcp(&["--session", "night"]);
    scratch.open_gate();
    eventually("the alert", || (client.told("bash-1") == 1).then_some(()));
    let (alert, text) = (client.notices.concat(), client.finish("bash-1"));
    client.call("job_kill", json!({ "job_id": "bash-1", "wait": true }));
    assert!(alert.contains("needs attention: 1 unread line matches"), "{alert}");
    assert!(text.starts_with("OOPS\n"), "{text}");
}
