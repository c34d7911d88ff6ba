//! `job_list`

use jobs::AgentId;
use serde_json::json;
use tool_jobs::Value;

use crate::harness::{Harness, blocked, exit, timed};

#[tokio::test(start_paused = true)]
async fn shows_every_live_job_the_latest_fifty_others_and_a_count() {
    let h = Harness::new().await;
    let _live = h.start().await;
    for _ in 0..53 {
        h.end_a_job().await;
    }
    let reply = h.call("job_list", json!({})).await;
    let mut rows = Vec::from_iter((5..=54).map(|n| format!("bash-{n} [bash] completed — make")));
    rows.push("bash-1 [bash] running — make".into());
    rows.push("(3 earlier finished jobs not shown)".into());
    assert_eq!(reply.text, rows.join("\n"));
    assert!(matches!(reply.value, Value::List { jobs, omitted: 3, .. } if jobs.len() == 51));
}

#[tokio::test(start_paused = true)]
async fn another_sessions_jobs_are_neither_shown_nor_awaited() {
    let h = Harness::new().await;
    let _job = h.start().await;
    let other = h.join(AgentId::new("other")).await;
    let listed = timed(other.text("job_list", json!({ "wait": true }))).await;
    assert_eq!(listed, ("(no background jobs)".into(), 0));
}

#[tokio::test(start_paused = true)]
async fn wait_returns_at_the_first_ending_and_reports_only_that() {
    let h = Harness::new().await;
    let (slow, quick) = (h.start().await, h.start().await);
    let wait = blocked(h.text("job_list", json!({ "wait": true }))).await;
    quick.append("unread\n");
    let wait = blocked(wait).await;
    exit(&quick).await;
    let rows = "bash-2 [bash] completed — make\nbash-1 [bash] running — make";
    assert_eq!(timed(wait).await, (rows.into(), 0));
    assert_eq!([exit(&slow).await], *h.told());
    assert!(h.read(quick.id()).await.starts_with("unread\n"));
}

#[tokio::test(start_paused = true)]
async fn wait_returns_at_once_for_an_untold_ending_and_only_once() {
    let h = Harness::new().await;
    let _live = h.start().await;
    let wait = || timed(h.text("job_list", json!({ "wait": true, "timeout_ms": 500 })));
    h.end_a_job().await;
    assert_eq!([wait().await.1, wait().await.1], [0, 500]);
    assert_eq!([h.end_a_job().await], *h.told());
    assert_eq!(wait().await.1, 500, "the notice told that one");
}

#[tokio::test(start_paused = true)]
async fn wait_leaves_the_notices_of_endings_that_it_does_not_show() {
    let h = Harness::new().await;
    let oldest = h.end_a_job().await;
    for _ in 0..50 {
        h.end_a_job().await;
    }
    h.text("job_list", json!({ "wait": true })).await;
    assert_eq!(h.told(), [oldest]);
}
