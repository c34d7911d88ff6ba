//! rig agents as subagents.

use super::*;

/// Has the parent delegate and go idle, and returns the child's first request.
async fn delegate(world: &mut World) -> (Chat, Request) {
    let (mut chat, request) = world.chat().await;
    let task = json!({ "description": "build", "prompt": "build it", "run_in_background": true });
    request.call("subagent", task);
    let mut requests = [world.model.next().await, world.model.next().await];
    requests.sort_by_key(|request| request.body["model"] == "child");
    let [parent, child] = requests;
    parent.say("delegated");
    assert_eq!(chat.answer().await.unwrap(), "delegated");
    (chat, child)
}

/// The parent's notice, and what it then reads.
async fn collect(world: &mut World) -> (String, String) {
    let request = world.model.expect("user: background job subagent-1 (subagent: build)").await;
    assert_eq!(request.mentions("bash-1"), 0);
    let notice = request.messages().pop().unwrap();
    request.call("job_output", json!({ "job_id": "subagent-1" }));
    let request = world.model.next().await;
    let result = request.messages().pop().unwrap();
    request.say("told");
    (notice, result)
}

#[tokio::test]
async fn a_subagent_is_woken_by_its_own_job_and_then_its_parent_is() {
    let mut world = World::new().await;
    let (_chat, child) = delegate(&mut world).await;
    assert_eq!(child.messages()[1..], ["user: build it"]);
    assert_eq!(child.mentions("working on a task for another agent"), 1);
    child.call("bash", world.build());
    world.model.expect("started background job bash-1").await.say("");
    world.model.assert_no_request().await;

    world.release();
    let child = world.model.expect("user: background job bash-1").await;
    assert_eq!(child.body["model"], "child");
    child.call("job_output", json!({ "job_id": "bash-1" }));
    world.model.expect("tool: built").await.say("it builds");
    assert_eq!(collect(&mut world).await.1, "tool: it builds\n[status: completed]");
    world.model.assert_no_request().await;
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_kill_in_the_middle_of_a_request_ends_the_childs_processes() {
    let mut world = World::new().await;
    let (_chat, child) = delegate(&mut world).await;
    child.call("bash", world.build());
    let _unanswered = world.model.expect("started").await;
    let process = format!("/proc/{}", world.build_pid().await);
    assert!(std::fs::exists(&process).unwrap());

    let (jobs, id) = (world.tools.jobs(), "subagent-1".parse().unwrap());
    jobs.kill(world.id.caller(), id, None).await.unwrap();
    let job = patiently(jobs.watch(world.id.caller(), id, Watch::Ending)).await.unwrap();
    assert_eq!(job.status, jobs::Status::Killed);
    assert!(!std::fs::exists(&process).unwrap());
}

#[tokio::test]
async fn no_shortfall_is_reported_as_success_or_quoted_in_the_notice() {
    type Script = fn(Request);
    let cases: [(Script, &str, &str); 7] = [
        (|r| r.finish(json!({ "refusal": "I cannot" }), "stop"), "the model refused", "I cannot"),
        (|r| r.finish(json!({ "content": "half of" }), "length"), "was cut off", "half of"),
        (|r| r.finish(json!({ "content": "" }), "length"), "no usable answer", "output budget"),
        (|r| r.finish(json!({ "content": "so" }), "content_filter"), "no usable answer", "filter"),
        (|r| r.say(""), "without an answer", "(no new output)"),
        (|r| r.respond(200, json!("not a completion")), "request", "[diagnostics]"),
        (Request::fail, "HTTP 503", "no capacity"),
    ];
    for (script, cause, shown) in cases {
        let mut world = World::new().await;
        let (_chat, child) = delegate(&mut world).await;
        script(child);
        let (notice, result) = collect(&mut world).await;
        assert!(notice.contains("[status: failed, ") && notice.contains(cause), "{notice}");
        assert!(result.contains(shown) && !notice.contains(shown), "{notice}\n{result}");
    }
}
