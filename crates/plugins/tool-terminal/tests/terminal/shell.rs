//! The default shell, and the exit codes that it reports.

use jobs_process::{Exit, Launcher, Place};
use serde_json::json;

use crate::support::{Model, SUCCEEDED, WAITING, assert_has};

async fn status_of(model: &Model, text: &str) -> String {
    model.send(text).await.lines().last().unwrap().to_owned()
}

fn waiting_with(detail: &str) -> String {
    format!("[status: completed, waiting for input; {detail}]")
}

#[tokio::test]
async fn each_command_reports_its_own_code() {
    let model = Model::at_prompt().await;
    let cases = [
        ("(exit 3)", waiting_with("exit code: 3")),
        ("(exit 3)", waiting_with("exit code: 3")),
        ("", WAITING.into()),
        ("fi", waiting_with("exit code: 2")),
        ("false\ntrue\n", waiting_with("exit code: 0; earlier commands failed with 1")),
        ("true\nif true; then", WAITING.into()),
        ("false; fi", waiting_with("exit code: 1")),
        ("false\ncat", waiting_with("earlier commands failed with 1")),
        ("\x04true", SUCCEEDED.into()),
        ("bash --norc\nfalse", WAITING.into()),
        ("exit 4", waiting_with("exit code: 4")),
        (r"printf '\e]7733;0;9\a'; read", WAITING.into()),
    ];
    for (text, status) in cases {
        assert_eq!(status_of(&model, text).await, status, "{text}");
    }
}

#[tokio::test]
async fn the_code_is_a_fact_of_the_send() {
    let model = Model::at_prompt().await;
    for (text, code) in [("(exit 3)", 3), ("exit 4", 4)] {
        let send = model.start(text).await;
        let job = model.watch(&send, jobs::Watch::Ending).await;
        assert_eq!(job.facts.get(), Some(Exit::Code(code)));
    }
}

#[tokio::test]
async fn what_is_typed_is_what_runs_and_shows() {
    let model = Model::at_prompt().await;
    assert_has(&model.send(r#"echo "done!x""#).await, "\ndone!x\n");
    assert_eq!(model.send("set -x").await, format!("set -x\n$ \n{SUCCEEDED}"));
}

#[tokio::test]
async fn no_start_up_file_is_read() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().to_owned();
    std::fs::write(path.join(".bashrc"), "export FROM_FILE=yes\n").unwrap();
    let launcher = Launcher::new(Default::default())
        .with_places(move |_| Place::default().env("HOME", &path).env("SSH_CLIENT", "::1 1 22"));
    let model = Model::with_launcher(launcher).await;
    let show = "echo is ${FROM_FILE-unset}";
    model.open("").await;
    assert_has(&model.send(show).await, "is unset\n");
    assert_has(&model.call("terminal_open", json!({ "command": show })).await, "is unset\n");
}
