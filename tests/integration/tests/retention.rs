//! The memory cap of `jobs-local` where there is no spill to take the output.

use serde_json::json;

use crate::harness::{Harness, NO_LIMIT};

#[tokio::test(start_paused = true)]
async fn read_output_goes_first_then_the_oldest_and_its_id_says_so() {
    let h = Harness::with(json!({ "finished_memory_bytes": 3500 }), json!({})).await;
    let run = || h.ran(NO_LIMIT, "x".repeat(1000));
    let [oldest, read, kept] = [run().await, run().await, run().await];
    h.read(read).await;
    for expired in [read, oldest] {
        h.output(expired, json!({ "from": 0 })).await;
        run().await;
        assert!(h.error("job_output", json!({ "job_id": expired })).await.contains("expired"));
    }
    assert!(h.read(kept).await.starts_with(&"x".repeat(1000)));
}

#[tokio::test(start_paused = true)]
async fn a_job_that_expires_unread_is_still_announced() {
    let h = Harness::with(json!({ "max_finished_jobs_per_owner": 1 }), json!({})).await;
    assert_eq!([h.end_a_job().await, h.end_a_job().await], *h.told());
}

#[tokio::test(start_paused = true)]
async fn a_result_larger_than_the_cap_can_still_be_read() {
    let h = Harness::with(json!({ "finished_memory_bytes": 500 }), json!({})).await;
    let id = h.ran(NO_LIMIT, "x".repeat(1000)).await;
    assert!(h.read(id).await.starts_with(&"x".repeat(1000)));
}
