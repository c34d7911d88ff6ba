//! What is typed arrives whole, at the right moment, and nowhere else.

use serde_json::json;

use crate::support::{Model, SUCCEEDED, TERMINAL, WAITING, assert_has, started};

#[tokio::test]
async fn typing_starts_once_the_program_is_ready() {
    let model = Model::running("sleep 0.7; read -rsp Password: x; echo \" ${#x}\"; cat").await;
    assert_eq!(model.send("secret").await, format!("Password: 6\n{WAITING}"));
}

#[tokio::test]
async fn each_line_waits_for_its_own_prompt() {
    let model = Model::at_prompt().await;
    let reply = model.send("sleep 0.2; read -rs x; echo ${#x}\nsecret").await;
    assert!(reply.ends_with(&format!("}}\n6\n$ \n{SUCCEEDED}")), "{reply}");
}

#[tokio::test]
async fn hidden_text_is_in_no_list_notice_output_or_screen() {
    let model = Model::running("read -rs x; echo ${#x}; cat").await;
    let send = model.start("secret").await;
    let shown = [
        model.inbox.next_turn().await[0].text().to_owned(),
        model.call("job_list", json!({})).await,
        model.output(&send).await,
        model.call("job_output", json!({ "job_id": TERMINAL, "from": 0 })).await,
        model.call("terminal_screen", json!({ "terminal_id": TERMINAL })).await,
    ];
    assert_has(&shown[2], "6\n");
    assert!(!shown.concat().contains("secret"), "{shown:?}");
}

#[tokio::test]
async fn a_line_longer_than_the_system_holds_arrives_whole() {
    let model = Model::running("cat > file").await;
    let mut typed = String::new();
    for line in ["x".repeat(3999), "x".repeat(4000), "日本".repeat(9000), "\x01".repeat(5000)] {
        model.send(&line).await;
        typed += &(line + "\n");
    }
    for _ in 0..5 {
        model.press(&"y".repeat(1500)).await;
    }
    model.send("").await;
    assert_has(&model.press("\x04").await, "exited (exit code: 0)");
    assert!(model.read("file") == typed + &"y".repeat(7500) + "\n");
}

#[tokio::test]
async fn a_long_line_that_cannot_be_handed_over_in_parts_is_refused() {
    let model = Model::running("stty eof undef; cat").await;
    let reply = model.send(&"x".repeat(5000)).await;
    assert!(reply.contains("[status: failed, a line is too long"), "{reply}");
    assert_eq!(model.send("a").await, format!("a\na\n{WAITING}"));
}

#[tokio::test]
async fn many_lines_with_tabs_get_through_a_line_editor() {
    let model = Model::at_prompt().await;
    let lines = (0..300).map(|n| format!("\tline {n}\tend\n"));
    let body = String::from_iter(lines) + &"z".repeat(9000) + "\n";
    model.send(&format!("cat > file <<'END'\r\n{body}END")).await;
    assert!(model.read("file") == body);
}

#[tokio::test]
async fn a_tab_in_an_unfinished_line_completes() {
    let model = Model::at_prompt().await;
    model.send("touch unmistakable").await;
    assert_has(&model.press("ls unm\t").await, "ls unmistakable");
}

#[tokio::test]
async fn escape_is_a_key() {
    let model = Model::running("read -rsn 1 key; printf %d \"'$key\"; cat").await;
    assert_eq!(model.press("\x1b").await, format!("27\n{WAITING}"));
}

#[tokio::test]
async fn ctrl_c_does_not_wait_for_a_busy_program() {
    let model = Model::running("trap 'echo caught; exit 5' INT; (echo > up; exec sleep 60)").await;
    model.line_in("up").await;
    assert_has(&model.press("\x03").await, "caught\n[status: completed, exited (exit code: 5)]");
}

#[tokio::test]
async fn a_send_that_could_not_type_says_so_and_its_kill_disturbs_nothing() {
    let model = Model::running("sleep 60").await;
    let reply = model.send_with("early", json!({ "timeout_ms": 200 })).await;
    assert_has(&reply, "[status: running, not all typed yet");
    assert_has(&model.kill(&started(&reply)).await, "[status: killed, nothing was typed");
    assert_eq!(model.output(TERMINAL).await, "(no new output)\n[status: running]");
}

#[tokio::test]
async fn a_program_that_checks_for_keys_without_blocking_gets_them() {
    let model = Model::running("stty -icanon -echo; until read -t 0; do sleep 0.05; done").await;
    assert_eq!(
        model.press("q").await,
        "(no new output)\n[status: completed, exited (exit code: 0)]"
    );
}

#[tokio::test]
async fn an_editor_that_indents_by_itself_gets_the_rest_as_a_paste() {
    let editor =
        r"stty raw -echo; printf '\e[?2004hIn: '; head -c 6; printf '\n..:     '; cat > keys";
    let model = Model::running(editor).await;
    model.send("if x:\n  a\n\nb").await;
    assert_eq!(model.read("keys"), " \x15\x1b[200~  a\r\rb\x1b[201~\r");
}

#[tokio::test]
async fn an_editor_that_accepts_each_line_gets_them_one_by_one() {
    let model = Model::at_prompt().await;
    let reply = model.send("if true; then\n  read -rs x\nfi; echo ${#x}\nsecret").await;
    assert!(reply.contains("\n6\n") && !reply.contains("secret"), "{reply}");
}
