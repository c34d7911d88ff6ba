//! A build without Temporal, and a session that has used it.

use std::fs;

use serde_json::json;

use crate::support::Scratch;

#[test]
fn a_session_that_remembers_a_server_is_opened_and_ended() {
    let scratch = Scratch::new();
    scratch.mcp(&["--session", "work"]).process.finish().success();
    let session =
        fs::read_dir(scratch.state_dir.join("sessions")).unwrap().next().unwrap().unwrap();
    fs::write(session.path().join("temporal-address"), "127.0.0.1:1").unwrap();

    let mut host = scratch.mcp(&["--session", "work"]);
    assert!(host.call("bash", json!({ "command": "echo here" })).starts_with("here\n"));
    host.process.finish().success();
    scratch.cli(&["end", "work"]).success();
    assert!(!session.path().exists());
}
