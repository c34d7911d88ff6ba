//! Output reaches the model once, and the screen is what a person would see.

use jobs::Watch;
use serde_json::json;

use crate::support::{Model, SUCCEEDED, TERMINAL, WAITING, assert_has};

#[tokio::test]
async fn output_between_sends_comes_with_the_next_and_only_then() {
    let model = Model::running("echo early; cat").await;
    model.watch(TERMINAL, Watch::OutputPast(0)).await;
    assert_eq!(model.send("a").await, format!("early\na\na\n{WAITING}"));
    assert_eq!(model.output(TERMINAL).await, "(no new output)\n[status: running]");

    let all = model.call("job_output", json!({ "job_id": TERMINAL, "from": 0 })).await;
    assert_eq!(all, "early\na\na\n[status: running]");
}

#[tokio::test]
async fn output_read_from_the_terminal_is_not_repeated_by_a_send() {
    let model = Model::running("echo early; cat").await;
    model.call("job_output", json!({ "job_id": TERMINAL, "until": "early" })).await;
    assert!(!model.send("a").await.contains("early"));
}

#[tokio::test]
async fn a_flood_is_cut_to_the_limit_and_keeps_its_end() {
    let model = Model::at_prompt().await;
    let reply = model.send("seq -f %0100g 6000").await;
    assert!(reply.len() <= 256 * 1024);
    assert!(reply.ends_with(&format!("06000\n$ \n{SUCCEEDED}")));
}

#[tokio::test]
async fn a_full_screen_program_is_shown_as_its_screen() {
    let draw = r"printf '\e[?1049h\e[3;5Hlower\e[1;1Hupper'; read -s; printf '\e[?1049lafter'; cat";
    let model = Model::running(&format!("echo before; {draw}")).await;
    let screen = "upper\n\n    lower\n[cursor: row 1, column 6]";
    assert_eq!(model.press("").await, format!("before\n[screen]\n{screen}\n{WAITING}"));
    assert_eq!(model.call("terminal_screen", json!({ "terminal_id": TERMINAL })).await, screen);
    assert_eq!(model.press("").await, format!("(no new output)\n{WAITING}"));
    assert_eq!(model.send("").await, format!("after\n{WAITING}"));
}

#[tokio::test]
async fn queries_are_answered_by_the_terminal() {
    let ask = r#"ask() { printf "$1"; read -rd "$2" answer; echo "${answer:2}"; }"#;
    let script = format!(r"stty -echo -icanon; {ask}; read; ask 'abc \e[6n' R; ask '\e[c' c; cat");
    let model = Model::running(&script).await;
    let reply = model.send("").await;
    assert_has(&reply, "abc 1;5\n?1;2\n");
}
