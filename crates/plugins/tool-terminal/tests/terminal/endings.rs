//! Interrupts, exits and clean-up.

use std::io::IsTerminal;

use jobs::{Agent, Watch};
use jobs_process::Launcher;
use jobs_test_support::{is_alive, process_config};

use crate::support::{Model, TERMINAL, assert_has, eventually};

const SLEEPER: &str = "bash -c 'echo $$ > pid; exec sleep 60'";

async fn impatient() -> Model {
    let mut config = process_config();
    config.kill_grace_ms = 100;
    let model = Model::with_launcher(Launcher::new(config)).await;
    model.open("").await;
    model
}

#[tokio::test]
async fn killing_a_send_interrupts_the_program_and_keeps_the_shell() {
    let model = Model::at_prompt().await;
    let send = model.start(&format!("x=6; {SLEEPER}\ntouch never")).await;
    let pid = model.line_in("pid").await;

    let status =
        "[status: killed, waiting for input; exit code: 130; the last 11 bytes were not typed";
    assert_has(&model.kill(&send).await, status);
    assert!(!is_alive(&pid) && !model.path("never").exists());
    assert_has(&model.send("echo $((x * 7))").await, "42\n");
    assert_eq!(model.notices(), [""; 0]);
}

#[tokio::test]
async fn a_send_straight_after_a_kill_waits_its_turn() {
    let model = Model::at_prompt().await;
    let send = model.start(SLEEPER).await;
    model.line_in("pid").await;
    model.call("job_kill", serde_json::json!({ "job_id": send })).await;
    assert_has(&model.send("echo $((6 * 7))").await, "42\n");
}

#[tokio::test]
async fn a_kill_just_as_the_command_starts_keeps_the_shell() {
    let model = Model::at_prompt().await;
    for _ in 0..100 {
        let end = model.watch(TERMINAL, Watch::OutputPast(0)).await.output.end;
        let send = model.start("sleep 60").await;
        model.watch(TERMINAL, Watch::OutputPast(end)).await;
        assert_has(&model.kill(&send).await, "[status: killed, waiting for input");
    }
}

#[tokio::test]
async fn a_send_whose_program_ignores_the_interrupt_fails() {
    let model = impatient().await;
    let send = model.start(&format!("trap '' INT; {SLEEPER}")).await;
    let pid = model.line_in("pid").await;

    assert_has(&model.kill(&send).await, "[status: failed, the program is still running");
    assert!(is_alive(&pid));
    assert_has(&model.kill(TERMINAL).await, "[status: killed");
    assert!(!is_alive(&pid));
}

#[tokio::test]
async fn an_exit_during_a_send_is_told_by_the_send_alone() {
    let model = Model::at_prompt().await;
    assert_has(&model.send("exit 3").await, "[status: completed, exited (exit code: 3)]");
    assert_eq!(model.notices(), [""; 0]);

    let model = Model::at_prompt().await;
    let send = model.start("exit 3").await;
    model.watch(&send, Watch::Ending).await;
    let notices = model.notices();
    assert_eq!(notices.len(), 1, "{notices:?}");
    assert_has(
        &notices[0],
        "input to terminal-1) finished [status: completed, exited (exit code: 3)]",
    );
}

#[tokio::test]
async fn a_terminal_that_dies_of_an_interrupt_is_announced() {
    let model = Model::running(&format!("read; exec {SLEEPER}")).await;
    let send = model.start("").await;
    model.line_in("pid").await;
    model.kill(&send).await;
    let notices = model.notices();
    assert_eq!(notices.len(), 1, "{notices:?}");
    assert!(notices[0].starts_with("background job terminal-1 "), "{notices:?}");
}

#[tokio::test]
async fn no_ending_leaves_a_process_or_the_device() {
    for ending in ["exit", "kill", "disposal"] {
        let model = impatient().await;
        let daemon = format!("(trap '' HUP TERM; setsid {SLEEPER} &)");
        model.send(&format!("tty > device; {daemon}")).await;
        let pid = model.line_in("pid").await;
        // Held open, so that its number cannot pass to another test's terminal.
        let device = std::fs::File::open(model.line_in("device").await).unwrap();
        match ending {
            "exit" => assert_has(&model.send("exit").await, "that it left running were stopped"),
            "kill" => assert_has(&model.kill(TERMINAL).await, "[status: killed"),
            _ => {
                model.start("sleep 60").await;
                model.tools.jobs().dispose_owner(model.inbox.id()).await.unwrap();
            }
        }
        assert!(!is_alive(&pid), "{ending}");
        // A process that another test is starting holds a copy of each descriptor until its exec.
        eventually(|| (!device.is_terminal()).then_some(())).await;
    }
}
