//! Alerts as notices, and vitals.

use std::time::Duration;

use futures_util::FutureExt;
use jobs::{Hooks, Starter, Vitals};
use serde_json::json;
use tokio::time::sleep;

use crate::harness::{Harness, ageless, blocked, exit, timed};

#[tokio::test(start_paused = true)]
async fn an_alert_wakes_an_idle_agent_once_with_all_its_reasons() {
    let h = Harness::new().await;
    let job = h.start().await;
    job.alert("it is stuck");
    job.alert("the disk\nis full");
    let turn = h.inbox.next_turn().await;
    assert_eq!(
        Vec::from_iter(turn.iter().map(|input| input.text())),
        ["background job bash-1 (bash: make) needs attention: it is stuck; the disk is full. \
          Read its output with job_output."]
    );
    assert_eq!((h.woken_by(), h.inbox.wakes_left(h.tools.config())), (None, 2));
}

#[tokio::test(start_paused = true)]
async fn alerts_leave_the_last_wake_for_an_ending_which_replaces_them() {
    let h = Harness::new().await;
    let job = h.start().await;
    for wakes in [true, true, false] {
        job.alert("again");
        assert_eq!(h.woken_by().is_some(), wakes);
    }
    assert_eq!(h.inbox.held_back_jobs(), [job.id()]);
    assert!(h.inbox.stalled().now_or_never().is_none(), "an ending can still open a turn");
    exit(&job).await;
    assert!(matches!(&*h.inbox.next_turn().await, [only] if only.text().contains("finished")));
}

#[tokio::test(start_paused = true)]
async fn quiet_delivery_keeps_an_alert_for_the_next_step() {
    let h = Harness::with(json!({}), json!({ "completion_delivery": "quiet" })).await;
    let job = h.start().await;
    job.alert("it is stuck");
    assert_eq!((h.woken_by(), h.told()), (None, vec![job.id()]));
}

#[tokio::test(start_paused = true)]
async fn an_alert_that_merges_into_a_pushed_one_does_not_wake_again() {
    let h = Harness::new().await;
    let job = h.start().await;
    job.alert("first");
    assert_eq!(h.inbox.next_wake().await.len(), 1);
    let wake = blocked(h.inbox.next_wake()).await;
    job.alert("second");
    let wake = blocked(wake).await;
    assert!(matches!(&*h.inbox.take_notices(999), [only] if only.text.contains("first; second")));
    job.alert("third");
    assert!(wake.await[0].text.contains("attention: third"));
}

#[tokio::test(start_paused = true)]
async fn a_wait_returns_at_an_alert_and_tells_it() {
    let waits = [
        ("job_output", json!({ "job_id": "bash-1", "wait": true })),
        ("job_list", json!({ "wait": true })),
        ("job_list", json!({ "wait": true, "job_ids": ["bash-1"] })),
    ];
    for (tool, args) in waits {
        let h = Harness::new().await;
        let job = h.start().await;
        let wait = blocked(h.text(tool, args.clone())).await;
        job.alert("it is stuck");
        let (text, waited) = timed(wait).await;
        assert!(waited == 0 && text.contains("needs attention: it is stuck"), "{text}");
        assert_eq!((h.told(), timed(h.text(tool, args)).await.1), (vec![], 30_000));
    }
}

#[tokio::test(start_paused = true)]
async fn a_background_timeout_alerts_once_and_stops_nothing() {
    let h = Harness::new().await;
    let slow = h.launched(json!({ "timeout_ms": 3_600_000 })).await;
    let _untimed = [h.launched(json!({ "timeout_ms": 0 })).await, h.launched(json!({})).await];
    let (turn, waited) = timed(h.inbox.next_turn()).await;
    assert!((3_500_000..=3_600_000).contains(&waited), "{waited}");
    assert!(
        matches!(&*turn, [only] if only.text().contains("still running after its timeout of 1h"))
    );
    sleep(Duration::from_secs(86_400)).await;
    assert!(h.told().is_empty() && slow.cancellations().is_empty());
}

/// A job that has been silent for a minute, and listens on a port.
fn server() -> Starter {
    Starter::new(|_| {
        Ok(Hooks::new(std::future::pending(), |_| Ok(())).vitals(|_| async {
            let mut vitals = Vitals::default();
            (vitals.silent_ms, vitals.memory_bytes, vitals.ports) =
                (60_000, 5 << 20, vec![80, 443]);
            Some(vitals)
        }))
    })
}

#[tokio::test(start_paused = true)]
async fn a_server_shows_its_vitals_and_is_never_overdue() {
    let h = Harness::new().await;
    h.launch_with(server(), json!({ "run_in_background": true, "timeout_ms": 100 })).await;
    sleep(Duration::from_secs(60)).await;
    assert_eq!(h.told(), []);
    assert_eq!(
        ageless(&h.text("job_output", json!({ "job_id": "bash-1" })).await),
        "(no new output)\n[silent 1m; up _; cpu 0%; 5 MiB; listening on 80, 443]\n[status: running]"
    );
}
