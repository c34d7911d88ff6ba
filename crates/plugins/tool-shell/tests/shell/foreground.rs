//! A command that the model waits for.

use serde_json::json;

use crate::support::*;

const PROMOTED: &str = "started background job ";

#[tokio::test]
async fn a_quick_command_answers_with_its_output_and_leaves_no_trace() {
    let host = Host::new().await;
    assert_eq!(host.run("echo oops; exit 7").await, "oops\n[status: completed, exit code: 7]");
    assert_eq!(host.list().await, "(no background jobs)");
    assert!(host.inbox.next_step().is_empty());
}

#[tokio::test]
async fn a_slow_command_moves_to_the_background_and_shows_each_line_once() {
    let host = Host::new().await;
    let command = format!("echo early; {WAIT}; echo late");
    let first = host.run_with(&command, json!({ "timeout_ms": 500 })).await;
    let job = job_after(PROMOTED, &first);
    host.dir.release();
    assert_has(&host.notices().await, &[&job, SUCCESS]);
    // A busy machine may have printed nothing by the promotion.
    let early = first.split_once("[still running").unwrap().0;
    let shown = early.replace("(no new output)\n", "") + &host.finish(&job).await;
    assert_eq!(shown, format!("early\nlate\n{SUCCESS}"));
}

#[tokio::test]
async fn a_command_runs_at_the_job_limit() {
    assert_eq!(Host::full().await.run("echo fine").await, format!("fine\n{SUCCESS}"));
}

#[tokio::test]
async fn a_slow_command_goes_on_at_the_job_limit() {
    let host = Host::full().await;
    let text = host.run_with(WAIT, json!({ "timeout_ms": 100 })).await;
    host.dir.release();
    assert_has(&host.finish(&job_after(PROMOTED, &text)).await, &[SUCCESS]);
}

#[tokio::test]
async fn a_dropped_call_stops_its_command_and_keeps_the_output() {
    let host = Host::new().await;
    let command = format!("echo begun; echo $$ >pid; {WAIT}");
    let shell = tokio::select! {
        text = host.run(&command) => panic!("it returned {text:?}"),
        shell = host.dir.process("pid") => shell,
    };
    assert_has(&host.finish("bash-1").await, &["begun\n[status: killed", "call was cancelled"]);
    assert!(!shell.is_alive());
}

#[tokio::test]
async fn output_that_the_answer_omits_can_be_searched_and_paged() {
    let host = Host::new().await;
    let text = host.run("seq 100000; echo 'error: needle'; seq 100000").await;
    assert!(text.len() <= 30_000 && !text.contains("needle"));
    let job = job_after("job_output on ", &text);

    let offset: usize = (1..=100_000).map(|n| format!("{n}\n").len()).sum();
    let found = host.output(&job, json!({ "grep": "^error" })).await;
    assert_eq!(found, format!("{offset}: error: needle\n{SUCCESS}"));
    assert!(host.output(&job, json!({ "from": offset })).await.starts_with("error: needle\n1\n"));
}
