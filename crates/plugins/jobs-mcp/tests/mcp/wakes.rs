use std::time::Duration;

use jobs::BoxError;
use jobs_mcp::{Event, Report, Route};
use serde_json::json;

use crate::support::{Rig, settle};

const WAIT: Event = Event::TurnEnd { waits: true };

#[derive(Debug)]
pub(crate) struct Failing;

#[jobs::async_trait]
impl Route for Failing {
    async fn push(&self, _: &str, _: Option<&str>) -> Result<(), BoxError> {
        Err("nobody home".into())
    }
}

/// What a start is told besides its job's id and any notices.
async fn advice(rig: &mut Rig) -> Vec<String> {
    let mut later = rig.call("start", json!({})).await.split_off(1);
    later.retain(|block| !block.starts_with("background job"));
    later
}

#[tokio::test(start_paused = true)]
async fn the_model_is_told_once_that_nothing_can_wake_it() {
    let (bare, headless) = (Rig::new().await, Rig::new().await);
    let mut report = Report::new(Event::prompt("hello", true));
    report.is_headless = true;
    headless.server.hear(report).await;
    for mut rig in [bare, headless] {
        assert!(!rig.server.wake_status().can_wake && rig.riders().await.is_empty());
        assert!(advice(&mut rig).await[0].contains("wake"));
        assert!(advice(&mut rig).await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_route_that_fails_is_made_known_to_the_model_and_to_people() {
    let mut rig = Rig::with(Default::default(), |builder| builder.wake_by(Failing)).await;
    assert!(advice(&mut rig).await.is_empty() && rig.server.wake_status().can_wake);
    rig.end("bash-1").await;
    assert!(rig.server.wake_status().explanation.contains("nobody home"));
    assert!(advice(&mut rig).await[0].contains("wake"));
}

#[tokio::test(start_paused = true)]
async fn an_alert_wakes_and_the_last_wake_says_that_it_is() {
    let mut rig = Rig::new().await;
    rig.hook(None, Event::prompt("hello", true)).await;
    let jobs = [rig.start().await, rig.start().await, rig.start().await, rig.start().await];
    rig.job(&jobs[0]).alert("a test fails");
    let mut wakes = Vec::new();
    for job in &jobs[1..3] {
        wakes.push(rig.hook(None, WAIT).await.unwrap());
        rig.hook(None, Event::prompt(&wakes.concat(), true)).await;
        rig.end(job).await;
    }
    wakes.push(rig.hook(None, WAIT).await.unwrap());
    assert!(wakes[0].contains("needs attention: a test fails"), "{wakes:?}");
    assert!(!wakes[0].contains("wake") && wakes[2].contains("wake"), "{wakes:?}");

    let unwoken = tokio::time::timeout(Duration::from_secs(60), rig.hook(None, WAIT));
    assert!(tokio::join!(unwoken, rig.end(&jobs[3])).0.is_err());
    assert_eq!(rig.server.wake_status().held_back, [jobs[3].parse().unwrap()]);
}

#[tokio::test(start_paused = true)]
async fn no_wake_is_spent_on_a_hook_that_has_hung_up() {
    let mut rig = Rig::new().await;
    let job = rig.start().await;
    tokio::time::timeout(Duration::from_secs(1), rig.hook(None, WAIT)).await.unwrap_err();
    settle().await;
    rig.end(&job).await;
    assert!(rig.hook(None, WAIT).await.unwrap().contains(&job));
}
