use std::time::Duration;

use jobs_mcp::Event;
use serde_json::json;

use crate::support::{Rig, pass};

/// The next call is that of this subagent, or else of the parent.
async fn speak_as<'a>(rig: &'a mut Rig, subagent: Option<&str>) -> &'a mut Rig {
    rig.hook(subagent, Event::ToolUse { id: "call".into() }).await;
    rig.meta = json!({ "claudecode/toolUseId": "call" });
    rig
}

const PARENT: Option<&str> = None;
const CHILD: Option<&str> = Some("child");
const ENDED: Event = Event::TurnEnd { waits: false };

#[tokio::test(start_paused = true)]
async fn a_subagent_reads_its_parent_s_job_and_takes_nothing_of_it() {
    let mut rig = Rig::new().await;
    let job = speak_as(&mut rig, PARENT).await.start().await;
    let kill = speak_as(&mut rig, CHILD).await.call("job_kill", json!({ "job_id": job })).await;
    assert!(kill[0].contains("belongs to another"), "{kill:?}");
    rig.job(&job).append("built\n");
    rig.end(&job).await;

    assert!(speak_as(&mut rig, CHILD).await.read(&job).await.starts_with("built\n"));
    assert!(speak_as(&mut rig, CHILD).await.read(&job).await.starts_with("(no new output)"));
    let list = speak_as(&mut rig, CHILD).await.call("job_list", json!({ "wait": true })).await;
    assert_eq!(list.len(), 1);
    assert_eq!(speak_as(&mut rig, PARENT).await.told().await, [&*job]);
    assert!(speak_as(&mut rig, PARENT).await.read(&job).await.starts_with("built\n"));
}

#[tokio::test(start_paused = true)]
async fn a_subagent_alone_hears_of_its_job_and_is_told_that_nothing_wakes_it() {
    let mut rig = Rig::new().await;
    let started = speak_as(&mut rig, CHILD).await.call("start", json!({})).await;
    assert!(started[1].contains("wake"), "{started:?}");
    rig.end("bash-1").await;
    for other in [PARENT, Some("sibling")] {
        speak_as(&mut rig, other).await.read("bash-1").await;
        assert!(speak_as(&mut rig, other).await.told().await.is_empty());
    }
    assert_eq!(speak_as(&mut rig, CHILD).await.told().await, ["bash-1"]);
    rig.hook(CHILD, ENDED).await;
    assert!(speak_as(&mut rig, PARENT).await.told().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn what_a_subagent_leaves_wakes_its_parent() {
    let mut rig = Rig::new().await;
    let untold = speak_as(&mut rig, CHILD).await.start().await;
    let running = speak_as(&mut rig, CHILD).await.start().await;
    rig.end(&untold).await;
    rig.hook(CHILD, ENDED).await;
    assert_eq!(speak_as(&mut rig, PARENT).await.told().await, [untold]);
    let (wake, ()) =
        tokio::join!(rig.hook(PARENT, Event::TurnEnd { waits: true }), rig.end(&running));
    assert!(wake.unwrap().contains(&running));
}

#[tokio::test(start_paused = true)]
async fn a_notice_is_not_stranded_with_a_subagent_that_ended_unannounced() {
    let mut rig = Rig::new().await;
    let job = speak_as(&mut rig, CHILD).await.start().await;
    rig.end(&job).await;
    pass(Duration::from_secs(61)).await;
    assert_eq!(speak_as(&mut rig, PARENT).await.told().await, [job]);
    assert!(speak_as(&mut rig, CHILD).await.told().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_subagent_s_reads_leave_its_parent_s_watch_alone() {
    let mut rig = Rig::new().await;
    let job = speak_as(&mut rig, PARENT).await.start().await;
    let watch = |pattern| json!({ "job_id": job, "notify_on": pattern });
    speak_as(&mut rig, PARENT).await.call("job_output", watch("FAILED")).await;
    speak_as(&mut rig, CHILD).await.call("job_output", watch("off")).await;
    rig.job(&job).append("FAILED\n");
    for _ in 0..2 {
        speak_as(&mut rig, CHILD).await.read(&job).await;
    }
    pass(Duration::from_secs(1)).await;
    assert!(speak_as(&mut rig, CHILD).await.told().await.is_empty());
    assert_eq!(speak_as(&mut rig, PARENT).await.told().await, [job]);
}
