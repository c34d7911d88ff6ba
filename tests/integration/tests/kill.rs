//! `job_kill`

use jobs::Outcome;
use serde_json::json;

use crate::harness::{Harness, blocked, exited, finish};

#[tokio::test(start_paused = true)]
async fn a_kill_that_waits_tells_how_the_job_really_ended() {
    let cases = [
        (Outcome::killed(), "ended [status: killed, cancelled by its owner]"),
        (exited(), "finished before the kill landed [status: completed, exit code: 0]"),
        (Outcome::failed("stuck"), "ended [status: failed, stuck; cancelled by its owner]"),
    ];
    for (outcome, answer) in cases {
        let h = Harness::new().await;
        let job = h.printing(500, "last words\n").await;
        let kill = blocked(h.text("job_kill", json!({ "job_id": job.id(), "wait": true }))).await;
        finish(&job, outcome).await;
        assert_eq!(kill.await, format!("job bash-1 {answer}"));
        assert_eq!(h.woken_by(), None);
        assert!(h.read(job.id()).await.starts_with("last words\n"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_that_finishes_before_the_kill_lands_is_announced_as_it_ended() {
    let h = Harness::new().await;
    let job = h.start().await;
    h.text("job_kill", json!({ "job_id": job.id() })).await;
    finish(&job, exited()).await;
    assert!(h.inbox.next_turn().await[0].text().contains("[status: completed, exit code: 0]"));
}
