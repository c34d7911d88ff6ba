use std::time::Duration;

use serde_json::json;

use crate::support::{Rig, pass};

const LONG: Duration = Duration::from_secs(600);

#[tokio::test(start_paused = true)]
async fn a_cancelled_wait_is_not_answered_and_consumes_nothing() {
    let mut rig = Rig::new().await;
    let job = rig.start().await;
    rig.job(&job).append("early\n");
    let wait = rig.begin("job_output", json!({ "job_id": job, "wait": true })).await;
    pass(Duration::from_secs(1)).await;
    rig.cancel(wait).await;
    rig.end(&job).await;
    let ping = rig.send("ping", json!({})).await;
    assert_eq!(rig.next().await["id"], ping);
    assert_eq!(rig.told().await, [&*job]);
    assert!(rig.read(&job).await.starts_with("early\n"));
}

#[tokio::test(start_paused = true)]
async fn replies_that_were_stuck_ride_again_once_however_long_and_however_many() {
    let mut rig = Rig::new().await;
    let job = rig.start().await;
    rig.begin("start", json!({ "preface": "clog".repeat(5000) })).await;
    let mut stuck = Vec::new();
    for number in 0..300 {
        rig.job(&job).append(format!("<{number}>\n"));
        stuck.push(rig.begin("job_output", json!({ "job_id": job })).await);
        pass(LONG).await;
    }
    for &id in stuck.iter().chain(&stuck) {
        rig.cancel(id).await;
    }
    let saved = [rig.riders().await, rig.riders().await, rig.riders().await].concat().concat();
    for number in 0..300 {
        assert_eq!(saved.matches(&format!("<{number}>")).count(), 1, "{number}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_is_forgotten_only_after_the_client_has_gone_on() {
    let mut rig = Rig::new().await;
    let old = rig.begin("start", json!({ "preface": "old" })).await;
    rig.response(old).await;
    let last = rig.begin("start", json!({ "preface": "last" })).await;
    pass(LONG).await;
    rig.cancel(old).await;
    rig.cancel(last).await;
    let [saved] = &rig.riders().await[..] else { panic!() };
    assert!(saved.starts_with("A cancelled call to start had already returned:\nlast"), "{saved}");
}
