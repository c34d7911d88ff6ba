//! The alert for a prompt that nobody has seen, and the people who can answer one.

use std::time::Duration;

use jobs::{JobView, Watch};
use jobs_test_support::{WAIT, eventually};
use serde_json::json;
use tool_terminal::{Seat, WaitingForInput};

use crate::support::{Model, TERMINAL, assert_has};

async fn terminal(model: &Model) -> JobView {
    model.watch(TERMINAL, Watch::OutputPast(0)).await
}

/// Returns once the terminal is marked as waiting, and has had time to alert.
async fn waiting(model: &Model) -> JobView {
    let is_marked = async || terminal(model).await.facts.get() == Some(WaitingForInput(true));
    eventually("the terminal is marked", is_marked).await;
    tokio::time::sleep(Duration::from_millis(1200)).await;
    terminal(model).await
}

async fn sees(seat: &Seat, text: &str) {
    while !String::from_utf8(seat.output().await.unwrap()).unwrap().contains(text) {}
}

fn join(model: &Model) -> Seat {
    model.terminals.join(TERMINAL.parse().unwrap()).unwrap()
}

#[tokio::test]
async fn a_late_prompt_alerts_once_and_so_does_the_next() {
    let model = Model::running(&format!("for n in 1 2; do {WAIT}; read -p Code$n:; done")).await;
    model.dir.release();
    let alert = model.inbox.next_turn().await;
    assert_has(alert[0].text(), "needs attention: its program is waiting for input");
    assert_has(&model.output(TERMINAL).await, "Code1:");
    assert_eq!(waiting(&model).await.alert, None);

    join(&model).type_keys(b"\r").await.unwrap();
    model.dir.release();
    model.watch(TERMINAL, Watch::Alert).await;
    assert_has(&model.output(TERMINAL).await, "Code2:");
}

#[tokio::test]
async fn what_asks_for_nothing_new_stays_quiet() {
    let scripts = [
        "PS1='$ ' bash --norc",
        r"printf '> '; while ! read -t 1; do printf '\e[?25h'; done",
        r"printf '> '; while ! read -t 1; do printf '\r> '; done",
        r"printf '\e[?1049htop'; while ! read -t 1; do printf '\e[H%s' $((++n)); done",
        r"printf '\e[?25ltop'; while ! read -t 1; do printf '\e[H%s' $((++n)); done",
        "echo first; while ! read -t 1; do echo log $((++n)); done",
    ];
    let checks = scripts.map(|script| async move {
        let model = Model::running(script).await;
        waiting(&model).await;
        assert_eq!(waiting(&model).await.alert, None, "{script}");
    });
    let [a, b, c, d, e, f] = checks;
    tokio::join!(a, b, c, d, e, f);
}

#[tokio::test]
async fn a_look_at_the_screen_withdraws_the_alert() {
    let model = Model::running(&format!("{WAIT}; read -p Code:")).await;
    model.dir.release();
    model.watch(TERMINAL, Watch::Alert).await;
    model.call("terminal_screen", json!({ "terminal_id": TERMINAL })).await;
    assert_eq!(waiting(&model).await.alert, None);
    assert_eq!(model.notices(), [""; 0]);
}

#[tokio::test]
async fn a_person_holds_the_alert_back_until_they_leave() {
    let model = Model::running(&format!("{WAIT}; read -p Code:")).await;
    let seat = join(&model);
    model.dir.release();
    assert_eq!(waiting(&model).await.alert, None);
    drop(seat);
    assert!(model.watch(TERMINAL, Watch::Alert).await.alert.is_some());
}

#[tokio::test]
async fn what_a_person_types_shows_only_if_it_is_echoed() {
    let model = Model::running("read -sp Code: x; echo len=${#x}").await;
    let seat = join(&model);
    sees(&seat, "Code:").await;
    seat.type_keys(b"271828\r").await.unwrap();
    sees(&seat, "len=6").await;
    while seat.output().await.is_some() {}

    let ended = model.watch(TERMINAL, Watch::Ending).await;
    assert_eq!(ended.facts.get::<WaitingForInput>(), None);
    assert_eq!(model.output(TERMINAL).await, "len=6\n[status: completed, exit code: 0]");
    assert!(model.terminals.join(ended.id).is_err());
}

#[tokio::test]
async fn the_last_person_to_leave_gives_the_size_back() {
    let model = Model::at_prompt().await;
    let (first, second) = (join(&model), join(&model));
    first.resize(24, 80).unwrap();
    second.resize(30, 90).unwrap();
    drop(first);
    assert_has(&model.send("stty size").await, "30 90\n");
    drop(second);
    assert_has(&model.send("stty size").await, "40 160\n");
}

#[tokio::test]
async fn a_terminals_watch_follows_its_output_to_a_send() {
    for is_set_first in [true, false] {
        let model = Model::at_prompt().await;
        let watch = || model.call("job_output", json!({ "job_id": TERMINAL, "notify_on": "^42" }));
        if is_set_first {
            watch().await;
        }
        let send = model.start(&format!("echo > up; {WAIT}; echo $((6 * 7)); sleep 60")).await;
        model.line_in("up").await;
        let read = if is_set_first { model.output(TERMINAL).await } else { watch().await };
        assert_has(&read, &format!("[status: running, its output goes to {send}]"));

        model.dir.release();
        let alert = model.watch(&send, Watch::Alert).await.alert;
        assert_eq!(alert.as_deref(), Some("1 unread line matches notify_on"));
        model.kill(&send).await;
        assert_has(&model.output(TERMINAL).await, "[status: running]");
    }
}
