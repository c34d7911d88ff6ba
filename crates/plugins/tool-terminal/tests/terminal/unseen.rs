//! What terminals can still tell where the system hides what a program waits for, as macOS does.

use crate::support::{Model, SUCCEEDED, WAITING, assert_has};

/// The default shell with a line editor that does not announce itself, like that of bash 3.2.
async fn at_plain_prompt() -> Model {
    let model = Model::at_prompt().await;
    model.send("bind 'set enable-bracketed-paste off'").await;
    model
}

#[tokio::test]
async fn the_shell_is_waiting_even_at_a_prompt_never_seen_before() {
    let model = at_plain_prompt().await;
    assert_has(&model.send("PS1='new> '").await, &format!("\nnew> \n{SUCCEEDED}"));
}

#[tokio::test]
async fn a_password_is_asked_for_on_the_controlling_terminal_and_stays_hidden() {
    let model = at_plain_prompt().await;
    let asked = model.send("read -rsp 'Password: ' word </dev/tty; echo ${#word}").await;
    assert_has(&asked, &format!("\nPassword: \n{WAITING}"));
    assert_eq!(model.send("secret").await, format!("6\n$ \n{SUCCEEDED}"));
}

#[tokio::test]
async fn a_silent_program_is_unconfirmed_and_can_be_interrupted() {
    let model = at_plain_prompt().await;
    assert_has(&model.send("sleep 60").await, "quiet (unconfirmed)");
    assert_has(&model.press("\x03").await, "waiting for input; exit code: 130]");
}

#[tokio::test]
async fn a_program_that_computes_is_waited_for() {
    let work = "end=$((SECONDS + 2)); while ((SECONDS < end)); do :; done; echo $((6 * 7))";
    assert_has(&at_plain_prompt().await.send(work).await, &format!("42\n$ \n{SUCCEEDED}"));
}
