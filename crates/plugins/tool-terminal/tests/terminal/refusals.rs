//! Bad input gets a clear error, and leaves the rest working.

use jobs::{BoxError, async_trait};
use jobs_process::{CommandHook, Launcher, Proposal};
use serde_json::json;

use crate::support::{Model, TERMINAL, assert_has};

async fn assert_refused(model: &Model, id: &str, cause: &str) {
    let send = json!({ "terminal_id": id, "text": "true" });
    assert_has(&model.refusal("terminal_send", send).await, cause);
    assert_has(&model.refusal("terminal_screen", json!({ "terminal_id": id })).await, cause);
}

#[tokio::test]
async fn only_the_callers_own_open_terminal_can_be_used() {
    let model = Model::at_prompt().await;
    assert_refused(&model, "terminal-7", "there is no job terminal-7").await;
    assert_refused(&model, "pty-send-1", "is not a terminal").await;
    assert_refused(&model, "", "is not a terminal").await;

    let other = Model::join(model.tools.clone(), model.terminals.clone(), "other").await;
    assert_refused(&other, TERMINAL, "job terminal-1 belongs to another session").await;

    model.send("exit 3").await;
    assert_refused(&model, TERMINAL, "terminal-1 is closed [status: completed, exit code: 3]")
        .await;
}

#[tokio::test]
async fn a_second_send_is_refused_and_names_the_first() {
    let model = Model::at_prompt().await;
    let first = model.start("(echo > up; exec sleep 60)").await;
    model.line_in("up").await;
    for _ in 0..2 {
        let second = json!({ "terminal_id": TERMINAL, "text": "true" });
        assert_has(&model.refusal("terminal_send", second).await, &format!("busy with {first}"));
    }
    model.kill(&first).await;
    assert_has(&model.send("echo $((6 * 7))").await, "42\n");
}

#[tokio::test]
async fn what_cannot_run_is_the_error_of_the_open() {
    let model = Model::new().await;
    let cases = [
        (json!({ "command": "no-such-program --help" }), "no-such-program: "),
        (json!({ "command": "/dev/null" }), "exit code: 126"),
        (json!({ "workdir": "/no/such/dir" }), "/no/such/dir"),
        (json!({ "command": "a\0b" }), "NUL"),
        (json!({ "command": "x".repeat(200_000) }), "120 KiB"),
    ];
    for (args, cause) in cases {
        assert_has(&model.refusal("terminal_open", args).await, cause);
    }
    assert_eq!(model.notices(), [""; 0]);
}

#[tokio::test]
async fn text_over_the_limit_is_refused() {
    let model = Model::running("cat").await;
    let send = json!({ "terminal_id": TERMINAL, "text": "x".repeat(1024 * 1024 + 1) });
    assert_has(&model.refusal("terminal_send", send).await, "limit of 1 MiB");
}

struct Guarded;

#[async_trait]
impl CommandHook for Guarded {
    async fn review(&self, proposal: Proposal<'_>) -> Result<(), BoxError> {
        match (proposal.text, proposal.command) {
            ("forbidden", _) => return Err(format!("not through {}", proposal.tool).into()),
            ("misplaced", Some(command)) => command.wrap("no-such-sandbox", [""; 0]),
            (_, Some(command)) => command.wrap("env", ["WRAPPED=yes"]),
            (_, None) => {}
        }
        Ok(())
    }
}

#[tokio::test]
async fn the_hook_reviews_commands_and_typed_text() {
    let model = Model::with_launcher(Launcher::new(Default::default()).with_hook(Guarded)).await;
    model.open("").await;
    assert_has(&model.send("echo $WRAPPED").await, "yes\n");

    let send = json!({ "terminal_id": TERMINAL, "text": "forbidden" });
    assert_has(&model.refusal("terminal_send", send).await, "not through terminal_send");
    let open = |command| model.refusal("terminal_open", json!({ "command": command }));
    assert_has(&open("forbidden").await, "not through terminal_open");
    assert_has(&open("misplaced").await, "cannot run \"no-such-sandbox\"");
}
