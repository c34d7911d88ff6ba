//! What a shell leaves running is neither killed nor forgotten.

use serde_json::json;

use crate::support::*;

const HANDED_OVER: &str = "still running as ";

#[tokio::test]
async fn leftovers_go_on_as_a_job_that_owns_the_later_output() {
    let host = Host::new().await;
    let job = host.start(&format!("({WAIT}; echo later) & echo started; exit 4")).await;
    let text = host.finish(&job).await;
    assert_eq!(text, "started\n[status: completed, exit code: 4; still running as bash-2]");
    assert_has(&host.list().await, &["bash-2 [bash] running — left running by bash-1: "]);

    host.dir.release();
    assert_eq!(host.finish("bash-2").await, "later\n[status: completed, its last process ended]");
}

#[tokio::test]
async fn a_foreground_command_hands_over_a_daemon_that_has_closed_its_output() {
    let host = Host::new().await;
    let text = host.run(&format!("{HOLD}; set -m; (sleep 60 &>/dev/null &)")).await;
    assert!(host.dir.is_held());
    assert_has(&host.kill(&job_after(HANDED_OVER, &text)).await, &["[status: killed"]);
    assert!(!host.dir.is_held());
}

#[tokio::test]
async fn the_label_of_a_follow_on_job_is_as_short_as_any_other() {
    let host = Host::new().await;
    host.run(&format!("sleep 60 & # {}", "x".repeat(200))).await;
    assert_eq!(host.view("bash-2").await.label.len(), 200);
}

#[tokio::test]
async fn a_follow_on_job_lasts_until_its_last_process_ends() {
    let host = Host::new().await;
    let text = host.run(&format!("({WAIT}; ({WAIT}; echo last) & echo first) &")).await;
    let heir = job_after(HANDED_OVER, &text);
    host.dir.release();
    assert_has(&host.output(&heir, json!({ "until": "first" })).await, &["[status: running"]);
    host.dir.release();
    assert_has(&host.finish(&heir).await, &["last\n[status: completed"]);
}

#[tokio::test]
async fn leftovers_of_a_shell_that_crashed_are_kept_too() {
    let text = Host::new().await.run("sleep 60 & kill -KILL $$").await;
    assert_has(&text, &["[status: failed, signal: SIGKILL; still running as bash-2]"]);
}

#[tokio::test]
async fn leftovers_are_kept_at_the_job_limit() {
    let host = Host::full().await;
    assert_has(&host.run(&format!("{HOLD}; sleep 60 &")).await, &[HANDED_OVER]);
    assert!(host.dir.is_held());
}

#[tokio::test]
async fn a_job_that_is_stopping_hands_nothing_over() {
    let host = Host::new().await;
    let slow = format!("trap 'sleep 0.5; echo cleaned; exit' TERM; echo >ready; {WAIT}");
    let job = host.start(&format!("({slow}) & wait")).await;
    host.dir.line("ready").await;
    assert_has(&host.kill(&job).await, &["cleaned\n[status: killed"]);
    assert_eq!(host.list().await.lines().count(), 1);
}

#[tokio::test]
async fn a_descendant_that_ends_just_after_the_shell_is_part_of_its_job() {
    let host = Host::new().await;
    // A busy machine may hold the descendant up for too long, but not every time.
    eventually("no follow-on job is made", async || {
        host.run("exec 3> >(read -r; sleep 0.05; echo late)").await == format!("late\n{SUCCESS}")
    })
    .await;
}

#[tokio::test]
async fn a_leftover_that_floods_cannot_keep_its_shell_from_settling() {
    let host = Host::new().await;
    let heir = job_after(HANDED_OVER, &host.run("timeout 60 yes &").await);
    assert_has(&host.kill(&heir).await, &["y\ny\n", "[status: killed"]);
}
