//! `job_list`

use jobs::{AgentId, Outcome};
use serde_json::json;
use tool_jobs::{CallOptions, Value};

use crate::harness::{Harness, ageless, blocked, exit, finish, timed};

#[tokio::test(start_paused = true)]
async fn shows_every_live_job_the_latest_fifty_others_and_a_count() {
    let h = Harness::new().await;
    let _live = h.start().await;
    for _ in 0..53 {
        h.end_a_job().await;
    }
    let reply = h.call("job_list", json!({})).await;
    let mut rows = Vec::from_iter(
        (5..=54).map(|n| format!("bash-{n} [bash] completed — make [exit code: 0; _]")),
    );
    rows.push("bash-1 [bash] running — make [_]".into());
    rows.push("(3 earlier finished jobs not shown)".into());
    assert_eq!(ageless(&reply.text), rows.join("\n"));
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
    let rows = "bash-2 [bash] completed — make [exit code: 0; _]\nbash-1 [bash] running — make [_]";
    let (text, waited) = timed(wait).await;
    assert_eq!((&*ageless(&text), waited), (rows, 0));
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
async fn wait_shows_each_untold_ending_once_and_no_history() {
    let h = Harness::new().await;
    let wait = || h.text("job_list", json!({ "wait": true }));
    h.read(h.end_a_job().await).await;
    for code in 0..70 {
        finish(&h.start().await, Outcome::completed().with_detail(format!("code {code}"))).await;
    }
    let text = ageless(&wait().await);
    let rows =
        (0..70).map(|code| format!("bash-{} [bash] completed — make [code {code}; _]", code + 2));
    assert_eq!(Vec::from_iter(text.lines()), Vec::from_iter(rows));
    assert_eq!(h.told(), []);
    assert_eq!(wait().await, "(no live jobs and no new endings)");
}

#[tokio::test(start_paused = true)]
async fn wait_leaves_the_notices_of_endings_that_it_has_no_room_for() {
    let (h, mut ids) = (Harness::new().await, Vec::new());
    for _ in 0..30 {
        ids.push(h.end_a_job().await);
    }
    let client = CallOptions::default().max_reply_bytes(700);
    let reply = h.tools.call_with(&h.agent, "job_list", json!({ "wait": true }), &client).await;
    let shown = reply.text.lines().filter(|line| line.ends_with("s]")).count();
    assert!(reply.text.len() <= 700 && (5..30).contains(&shown), "{}", reply.text);
    assert!(reply.text.contains(&format!("no room for {} more", 30 - shown)), "{}", reply.text);
    assert_eq!(h.told(), ids[shown..]);
}

#[tokio::test(start_paused = true)]
async fn wait_shows_the_ending_of_a_killed_job_that_ended_it() {
    let h = Harness::new().await;
    let job = h.start().await;
    h.text("job_kill", json!({ "job_id": job.id() })).await;
    let wait = blocked(h.text("job_list", json!({ "wait": true }))).await;
    finish(&job, Outcome::killed()).await;
    assert!(wait.await.starts_with("bash-1 [bash] killed"));
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_named_jobs_lasts_until_all_have_ended_and_tells_only_those() {
    let h = Harness::new().await;
    let early = h.end_a_job().await;
    let [first, second, other] = [h.start().await, h.start().await, h.start().await];
    let args = json!({ "wait": true, "job_ids": [early, second.id(), first.id()] });
    let wait = blocked(h.text("job_list", args)).await;
    exit(&first).await;
    exit(&other).await;
    let wait = blocked(wait).await;
    exit(&second).await;
    let rows = [1, 3, 2].map(|n| format!("bash-{n} [bash] completed — make [exit code: 0; _]"));
    assert_eq!(ageless(&wait.await), rows.join("\n"));
    assert_eq!(h.told(), [other.id()]);
}

#[tokio::test(start_paused = true)]
async fn a_named_job_that_has_expired_spoils_no_other_row() {
    let h = Harness::new().await;
    let ids = [h.end_a_job().await, h.end_a_job().await];
    h.jobs.remove(h.agent.caller(), ids[0]).await.unwrap();
    let text = h.text("job_list", json!({ "wait": true, "job_ids": ids })).await;
    assert!(text.starts_with("bash-2 [bash] completed") && text.ends_with("\nbash-1 has expired"));
}

#[tokio::test(start_paused = true)]
async fn a_follow_on_job_holds_up_only_a_wait_that_names_it_and_wakes_nobody() {
    let h = Harness::new().await;
    let daemon = h.hand_over(&h.start().await).await;
    h.told();
    let wait = |ids| timed(h.text("job_list", json!({ "wait": true, "job_ids": ids })));
    assert_eq!([wait(vec![]).await.1, wait(vec![daemon.id()]).await.1], [0, 30_000]);

    let _work = h.start().await;
    assert_eq!(h.woken_by(), None);
    exit(&daemon).await;
    assert_eq!((h.woken_by(), h.inbox.held_back()), (None, 0));
    let (text, waited) = wait(vec![]).await;
    assert!(waited == 30_000 && text.starts_with("bash-2 [bash] completed"), "{text}");
}
