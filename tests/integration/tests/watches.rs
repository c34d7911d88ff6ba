//! `notify_on` and `tail`

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;

use crate::harness::{Harness, NO_LIMIT, exit, timed};

/// What the alerts say that have come after a while.
async fn alerts(h: &Harness) -> Vec<String> {
    sleep(Duration::from_secs(1)).await;
    let why = |text: &str| Some(text.split_once("needs attention: ")?.1.split('.').next()?.into());
    h.inbox.next_step().iter().filter_map(|input| why(input.text())).collect()
}

#[tokio::test(start_paused = true)]
async fn matching_lines_alert_once_until_they_are_read() {
    let h = Harness::new().await;
    let job = h.launched(json!({ "notify_on": "^error" })).await;
    job.append("no error yet\n");
    assert!(alerts(&h).await.is_empty());
    job.append("error: one\n");
    sleep(Duration::from_millis(50)).await;
    job.append("error: two\n");
    assert_eq!(alerts(&h).await, ["2 unread lines match notify_on"]);
    job.append("error: three\n");
    assert!(alerts(&h).await.is_empty());

    assert!(h.read(job.id()).await.contains("error: three\n"));
    assert!(alerts(&h).await.is_empty());
    job.append("error: four\n");
    assert_eq!(alerts(&h).await, ["1 unread line matches notify_on"]);
}

#[tokio::test(start_paused = true)]
async fn a_read_does_not_wait_for_an_alert_that_was_told_already() {
    let h = Harness::new().await;
    let job = h.launched(json!({ "notify_on": "error" })).await;
    job.append("error\n");
    assert_eq!(alerts(&h).await.len(), 1);
    let wait = || timed(h.output(job.id(), json!({ "wait": true, "timeout_ms": 5000 })));
    assert_eq!(wait().await, ("error\n[status: running]".into(), 200));
    assert_eq!(wait().await.1, 5000);
}

#[tokio::test(start_paused = true)]
async fn a_read_or_the_ending_takes_the_place_of_the_alert() {
    let h = Harness::new().await;
    let job = h.launched(json!({ "notify_on": "error" })).await;
    job.append("error\n");
    sleep(Duration::from_secs(1)).await;
    h.read(job.id()).await;
    assert_eq!(h.woken_by(), None);

    job.append("error\n");
    exit(&job).await;
    assert!(matches!(&*h.inbox.next_turn().await, [only] if only.text().contains("finished")));
    assert!(alerts(&h).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_match_that_a_read_did_not_reach_alerts_again() {
    let h = Harness::new().await;
    let job = h.launched(json!({ "notify_on": "error" })).await;
    job.append("error: one\n");
    let mut read = Box::pin(h.read(job.id()));
    let mut late = 0;
    // A line is printed at each await of the read, so some come after it has looked.
    let text = loop {
        if let Some(text) = jobs_conformance::drop_at(0, &mut read).await {
            break text;
        }
        job.append("error: late\n");
        late += 1;
        tokio::task::yield_now().await;
    };
    let unread = late - text.matches("late").count();
    assert_eq!(alerts(&h).await.len(), usize::from(unread > 0), "{text}");
    assert_eq!(h.read(job.id()).await.matches("late").count(), unread);
}

#[tokio::test(start_paused = true)]
async fn the_first_match_is_shown_from_a_flood_even_once_it_is_lost() {
    for (has_ended, options) in
        [(false, json!({})), (true, json!({})), (false, json!({ "tail": 1 }))]
    {
        let h = Harness::retaining(4096).await;
        let job = h.launched(json!({ "notify_on": "error" })).await;
        for lines in ["hay\n".repeat(900), "hay\n".repeat(900), "error: first\n".into()] {
            job.append(lines);
            sleep(Duration::from_secs(1)).await;
        }
        job.append("hay\n".repeat(9000));
        if has_ended {
            exit(&job).await;
        }
        let text = h.output(job.id(), options).await;
        assert!(text.contains("[matched at 7200] error: first\n"), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn job_output_sets_replaces_and_clears_a_watch() {
    let h = Harness::new().await;
    let job = h.start().await;
    for (pattern, lines) in [("a", Some(1)), ("b", Some(2)), ("off", None)] {
        let reply = h.call("job_output", json!({ "job_id": job.id(), "notify_on": pattern })).await;
        assert_eq!(reply.sets_watch, lines.is_some());
        h.error("job_output", json!({ "job_id": job.id(), "notify_on": "(" })).await;
        job.append("a\nb\nb\noff\n");
        let count = alerts(&h).await.first().map(|why| why[..1].parse::<u32>().unwrap());
        assert_eq!(count, lines, "{pattern}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_follow_on_job_keeps_the_watch_and_then_wakes_at_its_ending() {
    let h = Harness::new().await;
    let command = h.launched(json!({ "notify_on": "error", "timeout_ms": 500 })).await;
    let server = h.hand_over(&command).await;
    server.append("error\n");
    assert_eq!(alerts(&h).await, ["1 unread line matches notify_on"]);
    assert_eq!(h.woken_by(), None);
    assert_eq!(Some(vec![exit(&server).await]), h.woken_by());
}

#[tokio::test(start_paused = true)]
async fn tail_shows_the_last_lines_and_consumes_all() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "one\nready\nthree\nfour\n").await;
    let text = h.output(job.id(), json!({ "tail": 1, "until": "ready" })).await;
    assert!(text.contains("\nfour\n[matched at 4] ready\n") && !text.contains("three"), "{text}");
    job.append("five\nsix\n");
    assert_eq!(h.output(job.id(), json!({ "tail": 0 })).await, "five\nsix\n[status: running]");
    h.error("job_output", json!({ "job_id": job.id(), "tail": 1, "grep": "o" })).await;
}

#[tokio::test(start_paused = true)]
async fn a_list_that_waits_tells_a_watchs_alert_once_even_for_a_follow_on_job() {
    let h = Harness::new().await;
    let server = h.hand_over(&h.launched(json!({ "notify_on": "error" })).await).await;
    let _work = h.start().await;
    h.told();
    server.append("error\n");
    let (text, waited) = timed(h.text("job_list", json!({ "wait": true }))).await;
    assert!(waited == 200 && text.contains("needs attention: 1 unread line"), "{waited}: {text}");
    server.append("error\n");
    assert!(alerts(&h).await.is_empty());
}
