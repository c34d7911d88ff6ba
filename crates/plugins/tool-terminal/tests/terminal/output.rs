//! Output reaches the model once, and the screen is what a person would see.

use jobs::Watch;
use serde_json::json;

use crate::support::{Model, SUCCEEDED, TERMINAL, WAITING, assert_has};

/// With `command` let go after the terminal has opened.
async fn printing_late(command: &str) -> Model {
    let model = Model::running(&format!("read -s; {command}")).await;
    model.terminals.join(TERMINAL.parse().unwrap()).unwrap().type_keys(b"\r").await.unwrap();
    model
}

#[tokio::test]
async fn output_between_sends_comes_with_the_next_and_only_then() {
    let model = printing_late("echo early; cat").await;
    model.watch(TERMINAL, Watch::OutputPast(0)).await;
    assert_eq!(model.send("a").await, format!("early\na\na\n{WAITING}"));
    assert_eq!(model.output(TERMINAL).await, "(no new output)\n[status: running]");

    let all = model.call("job_output", json!({ "job_id": TERMINAL, "from": 0 })).await;
    assert_eq!(all, "early\na\na\n[status: running]");
}

#[tokio::test]
async fn output_read_from_the_terminal_is_not_repeated_by_a_send() {
    let model = printing_late("echo early; cat").await;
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
    let model = printing_late(&format!("echo before; {draw}")).await;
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

#[tokio::test]
async fn opening_shows_the_first_output_and_uses_it_up() {
    let model = Model::new().await;
    let open = |command| model.call("terminal_open", json!({ "command": command }));
    assert_eq!(open("read -p Name:").await, "Name:\nstarted background job terminal-1");
    assert_eq!(model.output(TERMINAL).await, "(no new output)\n[status: running]");

    let screen =
        "[screen]\n\n  drawn\n[cursor: row 2, column 8]\nstarted background job terminal-2";
    assert_eq!(open(r"printf '\e[?1049h\e[2;3Hdrawn'; read").await, screen);
    assert_eq!(open("echo over; exit 3").await, "over\n[status: completed, exit code: 3]");
    assert_eq!(model.notices(), [""; 0]);
}

#[tokio::test]
async fn every_drawing_is_left_out_and_the_screen_starts_a_line() {
    let draw = r"printf 'a\e[?1049hone\e[?1049lb\e[?1049h\e[Htwo'";
    let model = Model::running(&format!("read -s; {draw}; read")).await;
    let reply = model.send("").await;
    assert!(reply.contains("b\n[screen]\ntwo\n") && !reply.contains("one"), "{reply}");
}

#[tokio::test]
async fn the_screen_has_the_size_that_the_program_set() {
    for resize in ["stty rows 3 cols 5", r"printf '\e[8;3;5t'"] {
        let model =
            Model::running(&format!("{resize}; read -s; stty size; printf 1234567; read")).await;
        model.send("").await;
        let screen = model.call("terminal_screen", json!({ "terminal_id": TERMINAL })).await;
        assert_eq!(screen, "3 5\n12345\n67\n[cursor: row 3, column 3]");
    }
}

#[tokio::test]
async fn a_flood_of_costly_escapes_is_drawn_between_other_calls() {
    let model = Model::running(r"stty rows 500 cols 1000; read; yes $'\e#8\ec' | tr -d '\n'").await;
    model.start("").await;
    let before = model.watch(TERMINAL, Watch::OutputPast(2)).await.output.end;
    let after = model.watch(TERMINAL, Watch::OutputPast(before)).await.output.end;
    assert!(after - before < 4096, "a whole read was drawn in one go");
    assert_has(&model.kill(TERMINAL).await, "[status: killed");
}
