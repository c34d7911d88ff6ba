use jobs_mcp::{Builder, Event, Report};
use serde_json::json;

use crate::support::Rig;

fn speak_as(rig: &mut Rig, thread: &str) {
    rig.meta = json!({ "threadId": thread });
}

#[tokio::test(start_paused = true)]
async fn each_conversation_has_its_own_jobs_notices_and_saved_replies() {
    let mut rig = Rig::new().await;
    speak_as(&mut rig, "one");
    let job = rig.start().await;
    let crossed = rig.begin("whence", json!({})).await;
    rig.response(crossed).await;
    rig.cancel(crossed).await;
    rig.end(&job).await;

    speak_as(&mut rig, "two");
    assert_eq!(rig.call("job_list", json!({})).await, ["(no background jobs)"]);
    assert!(rig.read(&job).await.contains("another session"));
    speak_as(&mut rig, "one");
    assert_eq!(rig.riders().await.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_named_session_is_one_owner() {
    let mut rig = Rig::with(Default::default(), Builder::one_owner).await;
    speak_as(&mut rig, "one");
    let job = rig.start().await;
    rig.end(&job).await;
    speak_as(&mut rig, "two");
    assert_eq!(rig.told().await, [job]);
}

#[tokio::test(start_paused = true)]
async fn a_hook_is_woken_only_for_its_own_conversation() {
    let mut rig = Rig::new().await;
    let mut jobs = Vec::new();
    for thread in ["one", "two"] {
        speak_as(&mut rig, thread);
        jobs.push(rig.start().await);
    }
    let wait = |thread: &str| {
        let mut report = Report::new(Event::TurnEnd { waits: true });
        report.conversation = Some(thread.into());
        rig.server.hear(report)
    };
    let (one, two, (), ()) =
        tokio::join!(wait("one"), wait("two"), rig.end(&jobs[1]), rig.end(&jobs[0]));
    let names = |wake: Option<String>| {
        jobs.iter().map(|job| wake.as_ref().unwrap().contains(job)).collect()
    };
    let named: [Vec<bool>; 2] = [one, two].map(names);
    assert_eq!(named, [[true, false], [false, true]]);
}
