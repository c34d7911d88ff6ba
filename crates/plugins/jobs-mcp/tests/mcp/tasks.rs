use std::time::Duration;

use jobs_mcp::Event;
use serde_json::{Value, json};
use tool_jobs::{Config, Delivery};

use crate::support::{Rig, blocks, pass, settle};
use crate::wakes::Failing;

fn with_tasks(mut rig: Rig) -> Rig {
    rig.go_stateless(json!({ "io.modelcontextprotocol/tasks": {} }));
    rig
}

async fn start(rig: &mut Rig, arguments: Value) -> Value {
    let id = rig.begin("start", arguments).await;
    settle().await;
    rig.response(id).await["result"].take()
}

async fn get(rig: &mut Rig, task: &str) -> Value {
    rig.ask("tasks/get", json!({ "taskId": task })).await["result"].take()
}

#[tokio::test(start_paused = true)]
async fn a_task_lasts_as_long_as_its_job_and_alone_tells_of_the_ending() {
    let mut rig = with_tasks(Rig::new().await);
    let task = start(&mut rig, json!({})).await;
    assert_eq!((&task["resultType"], &task["taskId"]), (&json!("task"), &json!("bash-1")));
    assert_eq!(task.get("ttlMs"), Some(&Value::Null));
    pass(Duration::from_secs(30 * 24 * 3600)).await;
    assert_eq!(get(&mut rig, "bash-1").await["status"], "working");

    rig.end("bash-1").await;
    assert!(rig.told().await.is_empty());
    let ended = get(&mut rig, "bash-1").await;
    assert_eq!((&ended["resultType"], &ended["status"]), (&json!("complete"), &json!("completed")));
    assert!(blocks(&ended["result"])[0].starts_with("background job bash-1 (bash: make) finished"));
    pass(Duration::from_secs(60)).await;
    assert!(rig.told().await.is_empty());
    assert_eq!(get(&mut rig, "bash-1").await, ended);
}

#[tokio::test(start_paused = true)]
async fn cancelling_a_task_kills_its_job() {
    let mut rig = with_tasks(Rig::new().await);
    start(&mut rig, json!({})).await;
    let acknowledged = rig.ask("tasks/cancel", json!({ "taskId": "bash-1" })).await;
    assert_eq!(acknowledged["result"], json!({ "resultType": "complete" }));
    settle().await;
    assert_eq!(get(&mut rig, "bash-1").await["status"], "cancelled");
    assert!(rig.read("bash-1").await.contains("[status: killed"));
}

#[tokio::test(start_paused = true)]
async fn unknown_tasks_and_clients_without_the_extension_get_the_extension_s_errors() {
    let mut rig = Rig::new().await;
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        rig.go_stateless(json!({}));
        assert_eq!(rig.ask(method, json!({ "taskId": "bash-1" })).await["error"]["code"], -32021);
        rig = with_tasks(rig);
        for id in [json!("bash-1"), json!("?"), json!(1)] {
            assert_eq!(rig.ask(method, json!({ "taskId": id })).await["error"]["code"], -32602);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn no_task_is_made_where_delivery_is_quiet_or_there_is_a_better_route() {
    let mut quiet = Config::default();
    quiet.completion_delivery = Delivery::Quiet;
    let hooked = Rig::new().await;
    hooked.hook(None, Event::prompt("hello", true)).await;
    let routed = Rig::with(Config::default(), |builder| builder.wake_by(Failing)).await;
    for rig in [Rig::with(quiet, |builder| builder).await, hooked, routed] {
        assert_eq!(start(&mut with_tasks(rig), json!({})).await["resultType"], "complete");
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_that_has_more_to_show_is_no_task_and_says_that_it_cannot_wake() {
    let mut rig = with_tasks(Rig::new().await);
    let started = blocks(&start(&mut rig, json!({ "preface": "ready\n" })).await);
    assert!(started[1].starts_with("[bash-1 cannot wake you"), "{started:?}");
}

#[tokio::test(start_paused = true)]
async fn only_an_alert_that_the_start_asked_for_ends_a_task() {
    let mut rig = with_tasks(Rig::new().await);
    start(&mut rig, json!({})).await;
    start(&mut rig, json!({ "notify_on": "FAILED" })).await;
    for job in ["bash-1", "bash-2"] {
        rig.job(job).alert("a test fails");
    }
    assert_eq!(get(&mut rig, "bash-1").await["status"], "working");
    let ended = blocks(&get(&mut rig, "bash-2").await["result"]);
    assert!(ended[0].contains("needs attention") && ended[1].contains("cannot wake"), "{ended:?}");
    rig.end("bash-2").await;
    assert_eq!(rig.told().await, ["bash-1", "bash-2"]);
}

#[tokio::test(start_paused = true)]
async fn the_notice_of_a_task_that_nobody_polls_rides_after_all() {
    let mut rig = with_tasks(Rig::new().await);
    start(&mut rig, json!({})).await;
    let crossed = rig.begin("start", json!({})).await;
    rig.response(crossed).await;
    rig.cancel(crossed).await;
    rig.end("bash-1").await;
    rig.end("bash-2").await;
    assert_eq!(rig.told().await, ["bash-2"]);
    pass(Duration::from_secs(10)).await;
    assert_eq!(rig.told().await, ["bash-1"]);
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_shows_an_ending_lets_the_task_end_first_but_does_not_depend_on_it() {
    let mut rig = with_tasks(Rig::new().await);
    for job in ["bash-1", "bash-2"] {
        start(&mut rig, json!({})).await;
        rig.end(job).await;
    }
    let read = rig.begin("job_output", json!({ "job_id": "bash-1" })).await;
    pass(Duration::from_millis(900)).await;
    let poll = rig.send("tasks/get", json!({ "taskId": "bash-1" })).await;
    assert_eq!([rig.next().await["id"].take(), rig.next().await["id"].take()], [poll, read]);
    assert!(rig.read("bash-2").await.contains("completed"));
}
