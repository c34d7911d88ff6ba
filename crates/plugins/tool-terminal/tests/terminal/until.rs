//! A send that waits for a line.

use serde_json::json;

use crate::support::{Model, TERMINAL, assert_has, started};

async fn send_until(model: &Model, text: &str, pattern: &str) -> String {
    model.send_with(text, json!({ "until": pattern })).await
}

#[tokio::test]
async fn a_match_ends_the_send_and_leaves_the_program_at_work() {
    let model = Model::at_prompt().await;
    let reply = send_until(&model, "sleep 0.3; echo ready; sleep 60", "ready").await;
    assert_has(&reply, "\nready\n[pattern seen: the program may still be working");
    assert_has(&model.press("\x03").await, "exit code: 130");
}

#[tokio::test]
async fn neither_a_prompt_nor_a_silence_ends_it() {
    let model = Model::at_prompt().await;
    let reply = send_until(&model, "(sleep 0.8; echo ready) &", "ready").await;
    assert_has(&reply, "$ ready\n");

    let model = Model::running("sleep 60 & read; { sleep 1; echo ready; } & cat").await;
    assert_has(&send_until(&model, "get ready", "ready").await, "get ready\nready\n");
}

#[tokio::test]
async fn an_answer_with_no_echo_before_it_is_seen() {
    for setting in ["-echo", "-echo -icanon"] {
        let model = Model::running(&format!("stty {setting}; read; echo ready; sleep 60")).await;
        assert_has(&send_until(&model, "go", "ready").await, "ready\n[pattern seen");
    }
}

#[tokio::test]
async fn a_line_that_will_not_come_is_not_waited_for() {
    let model = Model::at_prompt().await;
    let failed = send_until(&model, "false && echo ready", "ready").await;
    assert_has(&failed, "[status: completed, pattern not seen; waiting for input; exit code: 1]");

    let send = json!({ "until": "ready", "timeout_ms": 300, "run_in_background": true });
    let send = started(&model.send_with("true", send).await);
    assert_has(&model.finish(&send).await, "pattern not seen; waiting for input; exit code: 0]");

    assert_has(&send_until(&model, "exit 2", "ready").await, "exited (exit code: 2)");
}

#[tokio::test]
async fn a_bad_pattern_is_refused_before_anything_is_typed() {
    let model = Model::at_prompt().await;
    let send = json!({ "terminal_id": TERMINAL, "text": "touch typed", "until": "(" });
    assert_has(&model.refusal("terminal_send", send).await, "until");
    model.send("true").await;
    assert!(!model.path("typed").exists());
}
