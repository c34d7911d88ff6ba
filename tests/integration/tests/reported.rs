//! Which tool calls tell the model an ending, so that no notice must.

use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use jobs::Outcome;
use serde_json::{Value as Json, json};

use crate::harness::{Harness, NO_LIMIT, about, blocked, exit, finish, split_status};

fn on_the_job(tool: &'static str, options: Json) -> (&'static str, Json) {
    (tool, about("bash-1".parse().unwrap(), options))
}

/// The calls that block while the job runs, and report its ending.
fn waits() -> [(&'static str, Json); 3] {
    [
        on_the_job("job_output", json!({ "wait": true })),
        on_the_job("job_output", json!({ "until": "never printed" })),
        ("job_list", json!({ "wait": true })),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_call_that_tells_the_ending_withdraws_its_notice() {
    let others = [on_the_job("job_output", json!({})), on_the_job("job_kill", json!({}))];
    for (tool, args) in waits().into_iter().chain(others) {
        let h = Harness::new().await;
        h.end_a_job().await;
        assert!(h.text(tool, args.clone()).await.contains("completed"));
        assert_eq!(h.woken_by(), None, "{tool} {args}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_only_looks_leaves_the_notice() {
    let looks = [
        ("job_list", json!({})),
        on_the_job("job_output", json!({ "from": 0 })),
        on_the_job("job_output", json!({ "grep": "out" })),
        on_the_job("job_output", json!({ "from": 0, "wait": true })),
        on_the_job("job_output", json!({ "until": "(" })),
        on_the_job("job_kill", json!({ "unknown": true })),
    ];
    for (tool, args) in looks {
        let h = Harness::new().await;
        let id = h.ran(NO_LIMIT, "out\n").await;
        h.call(tool, args.clone()).await;
        assert_eq!(h.told(), [id], "{tool} {args}");
        assert!(h.read(id).await.starts_with("out\n"), "{tool} {args}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_sees_the_ending_wakes_nobody() {
    for (tool, args) in waits() {
        let h = Harness::new().await;
        let job = h.start().await;
        let wait = blocked(h.text(tool, args)).await;
        exit(&job).await;
        assert!(h.inbox.is_idle());
        assert!(wait.await.contains("completed"));
        assert_eq!(h.told(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_times_out_leaves_the_job_and_its_notice() {
    for (tool, args) in waits() {
        let h = Harness::new().await;
        let job = h.start().await;
        assert!(h.text(tool, args).await.contains("running"));
        assert!(job.cancellations().is_empty());
        assert_eq!([exit(&job).await], *h.told());
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_wait_loses_neither_output_nor_notice() {
    for ((tool, args), ends_first) in waits().iter().flat_map(|wait| [(wait, true), (wait, false)])
    {
        let h = Harness::new().await;
        let job = h.printing(NO_LIMIT, "out\n").await;
        let wait = blocked(h.call(tool, args.clone())).await;
        if ends_first {
            exit(&job).await;
        }
        drop(wait);
        assert_eq!([exit(&job).await], *h.told(), "{tool} {args}");
        assert!(h.read(job.id()).await.starts_with("out\n"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_read_dropped_at_any_point_loses_nothing() {
    let printed = "a line\n".repeat(30_000);
    for polls in 0.. {
        let h = Harness::new().await;
        let id = h.ran(NO_LIMIT, &printed).await;
        let is_answered = {
            let mut read = pin!(h.output(id, json!({ "until": "never printed" })));
            (0..polls).any(|_| read.as_mut().now_or_never().is_some())
        };
        if is_answered {
            return assert!(polls > 2, "a long read lets other calls run");
        }
        assert_eq!(h.told(), [id]);
        assert!(split_status(&h.read(id).await).0 == printed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_with_from_or_grep_holds_the_notice_only_until_it_returns() {
    let h = Harness::new().await;
    let job = h.start().await;
    let wait = blocked(h.output(job.id(), json!({ "wait": true, "grep": "error" }))).await;
    job.append("error: late\n");
    exit(&job).await;
    assert!(wait.await.starts_with("0: error: late\n"));
    assert_eq!(h.told(), [job.id()]);
}

#[tokio::test(start_paused = true)]
async fn the_models_kill_brings_no_notice_unless_it_fails() {
    let h = Harness::new().await;
    let [obeys, refuses, ignores] = [h.start().await, h.start().await, h.start().await];
    refuses.refuse_cancellation(true);
    h.text("job_kill", json!({ "job_id": obeys.id() })).await;
    h.error("job_kill", json!({ "job_id": refuses.id() })).await;
    h.text("job_kill", json!({ "job_id": ignores.id() })).await;
    finish(&obeys, Outcome::killed()).await;
    assert_eq!([exit(&refuses).await], *h.told());

    tokio::time::sleep(Duration::from_secs(30)).await;
    let notices = h.inbox.next_step();
    assert!(matches!(&*notices, [notice] if notice.text().contains("may still be running")));
}

#[tokio::test(start_paused = true)]
async fn an_operators_kill_is_told_with_its_reason() {
    let h = Harness::new().await;
    let job = h.start().await;
    h.operator.kill(job.id(), Some("too hot")).await.unwrap();
    finish(&job, Outcome::killed()).await;
    let turn = h.inbox.next_turn().await;
    assert!(turn[0].text().contains("[status: killed, cancelled by an operator: too hot]"));
}

#[tokio::test(start_paused = true)]
async fn teardown_withdraws_queued_notices_and_makes_no_more() {
    let h = Harness::new().await;
    let (_queued, _never_stops) = (h.end_a_job().await, h.start().await);
    h.jobs.dispose_owner(&h.agent).await.unwrap();
    assert_eq!(h.woken_by(), None);
}
