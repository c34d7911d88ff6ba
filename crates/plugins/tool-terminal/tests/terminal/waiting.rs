//! `waiting` is said only when it is true.

use serde_json::json;

use crate::support::{Model, SUCCEEDED, WAITING, assert_has, eventually, started};

#[tokio::test(flavor = "multi_thread")]
async fn every_send_returns_its_own_whole_answer() {
    let model = Model::at_prompt().await;
    for n in 0..200 {
        let command = format!("echo $(({n} + 1))");
        assert_eq!(model.send(&command).await, format!("{command}\n{}\n$ \n{SUCCEEDED}", n + 1));
    }
}

#[tokio::test]
async fn a_pipeline_is_waiting_only_once_its_last_stage_has_answered() {
    let model = Model::running("cat | cat | while read -r n; do echo got $n; done").await;
    for n in 0..100 {
        assert_eq!(model.send(&n.to_string()).await, format!("{n}\ngot {n}\n{WAITING}"));
    }
}

#[tokio::test]
async fn silent_work_is_not_waiting() {
    let silent = [
        "sleep 0.8",
        "timeout 0.8 bash -c 'while :; do :; done'",
        "sleep 0.8 | cat",
        "read -r < <(sleep 0.8)",
        "sleep 0.8 & wait",
        "mkfifo fifo; read -t 0.8 <> fifo",
    ];
    let checks = silent.map(|work| async move {
        let reply = Model::at_prompt().await.send(&format!("{work}; echo $((6 * 7))")).await;
        assert!(reply.contains("42\n") && reply.ends_with(SUCCEEDED), "{reply}");
    });
    tokio::task::JoinSet::from_iter(checks).join_all().await;
}

#[tokio::test]
async fn a_read_of_the_terminal_is_waiting_without_any_prompt() {
    let model = Model::at_prompt().await;
    for reader in ["cat", "head -n 1 /dev/tty", "read -t 60", "bash -c 'cat | wc -l; true'"] {
        assert_eq!(model.send(reader).await, format!("{reader}\n{WAITING}"));
        assert!(
            model.press("\x04").await.contains("$ \n[status: completed, waiting for input; exit")
        );
    }
}

#[tokio::test]
async fn what_follows_a_brief_wait_for_keys_is_part_of_the_answer() {
    let model = Model::running("read; read -t 0.1; echo then; until read -t 0.9; do :; done").await;
    assert_eq!(model.send("").await, format!("\nthen\n{WAITING}"));
}

#[tokio::test]
async fn the_shells_own_background_jobs_do_not_count() {
    let model = Model::at_prompt().await;
    assert!(model.send("sleep 60 &").await.ends_with(SUCCEEDED));
}

#[tokio::test]
async fn a_reader_with_other_work_pending_is_unconfirmed() {
    let model = Model::running("sleep 60 & cat").await;
    assert_has(
        &model.send("a\nb").await,
        "a\na\nb\nb\n[quiet (unconfirmed): the program may still be working",
    );
}

#[tokio::test]
async fn a_suspended_reader_is_not_waiting() {
    let model = Model::at_prompt().await;
    model.send("cat").await;
    let reply = model.press("\x1a").await;
    assert!(reply.contains("cat\n$ \n[status: completed, waiting for input"), "{reply}");
}

#[tokio::test]
async fn a_send_past_its_timeout_goes_on_and_is_announced() {
    let model = Model::at_prompt().await;
    let command = "mkfifo fifo; cat fifo";
    let send = started(&model.send_with(command, json!({ "timeout_ms": 50 })).await);
    let fifo = model.path("fifo");
    eventually(|| fifo.exists().then_some(())).await;
    std::fs::write(fifo, "late\n").unwrap();

    let notices = model.inbox.next_turn().await;
    assert_has(
        notices[0].text(),
        &format!("{send} (pty-send: input to terminal-1) finished {SUCCEEDED}"),
    );
    assert_has(&model.output(&send).await, "late\n$ ");
}

#[tokio::test]
async fn a_prompt_confirms_a_reader_with_other_work_pending() {
    let editor = "while read -ep '> '; do echo got; done";
    let same_prompt = "stty -icanon; while printf '> '; read; do echo got; done";
    for reader in [editor, same_prompt] {
        let model = Model::running(&format!("sleep 60 & {reader}")).await;
        assert_eq!(model.send("a").await, format!("a\ngot\n> \n{WAITING}"));
    }
    let model = Model::running("sleep 60 & stty -icanon; read; printf 'Building... '; read").await;
    assert_has(&model.send("a").await, "quiet (unconfirmed)");
}

#[tokio::test]
async fn a_reader_in_a_session_of_its_own_is_found() {
    assert_eq!(
        Model::running("setsid cat; true").await.send("a").await,
        format!("a\na\n{WAITING}")
    );
}

#[tokio::test]
async fn a_send_at_the_job_limit_goes_on() {
    let model = Model::at_prompt().await;
    for _ in 0..9 {
        model.open("read").await;
    }
    let send = model.send_with("mkfifo fifo; cat fifo", json!({ "timeout_ms": 1 })).await;
    let fifo = model.path("fifo");
    eventually(|| fifo.exists().then_some(())).await;
    std::fs::write(fifo, "late\n").unwrap();
    assert_has(&model.finish(&started(&send)).await, &format!("late\n$ \n{SUCCEEDED}"));
}
