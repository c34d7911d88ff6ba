//! Turns, steps and notices.

use super::*;

const NOTICE: &str = "background job bash-1 (";

#[tokio::test]
async fn an_idle_agent_makes_no_request_until_its_job_wakes_it_once() {
    let mut world = World::new().await;
    let (mut chat, request) = world.chat().await;
    assert_eq!(request.messages()[0], format!("system: Be brief.\n\n{}", world.tools.prompt()));
    let offered = request.body["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]);
    assert_eq!(json!(Vec::from_iter(offered)), json!(Vec::from_iter(world.tools.definitions())));

    request.call("bash", world.build());
    world.model.expect("tool: started background job bash-1").await.say("started");
    assert_eq!(chat.answer().await.unwrap(), "started");
    world.model.assert_no_request().await;

    world.release();
    world.model.expect(NOTICE).await.call("job_output", json!({ "job_id": "bash-1" }));
    let request = world.model.expect("tool: built\n[status: completed, exit code: 0]").await;
    assert_eq!((request.mentions(NOTICE), request.mentions("assistant: started")), (1, 1));
    request.say("it built");
    assert_eq!(chat.answer().await.unwrap(), "it built");
    world.model.assert_no_request().await;
}

#[tokio::test]
async fn a_notice_joins_a_busy_agents_next_step_and_stays_in_its_place() {
    let mut world = World::new().await;
    let (mut chat, request) = world.chat().await;
    request.call("bash", world.build());
    let request = world.model.expect("started").await;
    world.finish_build().await;
    request.call("bash", json!({ "command": "echo other work" }));

    let request = world.model.expect(NOTICE).await;
    let with_notice = request.messages();
    assert!(with_notice[with_notice.len() - 2].starts_with("tool: other work"), "{with_notice:?}");
    request.call("job_list", json!({}));
    let request = world.model.expect("tool: bash-1 [bash] completed").await;
    assert!(request.messages().starts_with(&with_notice));
    request.say("done");
    assert_eq!(chat.answer().await.unwrap(), "done");
    world.model.assert_no_request().await;
}

#[tokio::test]
async fn a_self_feeding_chain_stops_after_three_wakes_until_a_person_types() {
    let mut world = World::new().await;
    let (mut chat, mut request) = world.chat().await;
    for job in 1..=5 {
        request.call("bash", world.build());
        let started = world.model.expect(&format!("started background job bash-{job}")).await;
        started.say("waiting");
        chat.answer().await.unwrap();
        world.release();
        if job == 4 {
            patiently(chat.inbox.stalled()).await;
            world.model.assert_no_request().await;
            chat.inbox.send("go on");
        }
        request = world.model.next().await;
        assert_eq!(request.mentions(&format!("background job bash-{job} (")), 1);
        assert_eq!(request.mentions("your last wake"), usize::from(job >= 3));
        assert_eq!(request.mentions("go on"), usize::from(job >= 4));
        std::fs::remove_file(world.dir.path().join("released")).unwrap();
    }
}

#[tokio::test]
async fn a_failed_request_loses_no_notice_that_opened_a_turn() {
    let mut world = World::new().await;
    let (mut chat, request) = world.chat().await;
    request.call("bash", world.build());
    world.model.expect("started").await.say("waiting");
    chat.answer().await.unwrap();
    world.release();
    world.model.expect(NOTICE).await.fail();
    assert!(chat.answer().await.unwrap_err().to_string().contains("no capacity"));
    world.model.assert_no_request().await;

    chat.inbox.send("well?");
    assert_eq!(world.model.expect("well?").await.mentions(NOTICE), 1);
}

#[tokio::test]
async fn a_turn_that_fails_or_is_dropped_can_be_tried_again_with_nothing_lost() {
    let mut world = World::new().await;
    let mut session = world.session(world.agent()).await;
    assert!(matches!(session.respond(Vec::new()).await, Err(TurnError::NoInput)));
    session.inbox().send("go");

    let (failed, sent) = tokio::join!(session.respond(session.inbox().next_step()), async {
        world.model.expect("go").await.call("bash", world.build());
        let request = world.model.expect("started").await;
        world.finish_build().await;
        request.call("bash", json!({ "command": "true" }));
        let request = world.model.expect(NOTICE).await;
        let sent = request.messages();
        request.fail();
        sent
    });
    assert!(matches!(failed, Err(TurnError::Run(_))));

    let unanswered = tokio::select! {
        answer = session.respond(Vec::new()) => panic!("{answer:?}"),
        request = async {
            let request = world.model.next().await;
            assert_eq!(request.messages(), sent);
            request.call("job_output", json!({ "job_id": "bash-1" }));
            world.model.expect("tool: built").await
        } => request,
    };
    let (answer, ()) = tokio::join!(session.respond(Vec::new()), async {
        let request = world.model.next().await;
        assert_eq!(request.messages(), unanswered.messages());
        request.say("it built");
    });
    assert_eq!(answer.unwrap(), "it built");
}

#[tokio::test]
async fn a_dropped_turn_stops_its_foreground_command() {
    let mut world = World::new().await;
    let mut session = world.session(world.agent()).await;
    let (jobs, id) = (world.tools.jobs().clone(), "bash-1".parse().unwrap());
    session.inbox().send("go");
    tokio::select! {
        answer = session.respond(session.inbox().next_step()) => panic!("{answer:?}"),
        _pid = async {
            let mut build = world.build();
            build["run_in_background"] = false.into();
            world.model.expect("go").await.call("bash", build);
            world.build_pid().await
        } => {}
    }
    let job = patiently(jobs.watch(world.id.caller(), id, Watch::Ending)).await.unwrap();
    assert_eq!(job.status, jobs::Status::Killed);
}

#[tokio::test]
async fn input_between_steps_does_not_renew_the_step_limit() {
    let mut world = World::new().await;
    let (mut chat, request) = world.chat_with(world.agent().default_max_turns(2)).await;
    chat.inbox.send("and this");
    request.call("job_list", json!({}));
    world.model.expect("user: and this").await.call("job_list", json!({}));
    assert!(matches!(chat.answer().await, Err(TurnError::OutOfSteps(2))));
}

#[tokio::test]
async fn wrong_calls_get_errors_that_the_model_can_act_on() {
    let mut world = World::new().await;
    let (mut chat, request) = world.chat().await;
    request.call("job_status", json!({}));
    let request = world.model.expect("tool: there is no tool \"job_status\"; the tools are").await;
    request.call("job_output", json!({ "job_id": "bash-9" }));
    world.model.expect("tool: there is no job bash-9").await.say("sorry");
    assert_eq!(chat.answer().await.unwrap(), "sorry");
}

#[tokio::test]
async fn a_refusal_on_the_responses_api_is_no_answer() {
    let mut world = World::new().await;
    let agent = AgentBuilder::new(world.model.client.responses("parent"));
    let mut chat = Chat::run(world.session(agent).await);
    let content = json!([{ "type": "refusal", "refusal": "I cannot" }]);
    let item = json!({ "type": "message", "id": "m", "role": "assistant", "content": content });
    let body = json!({ "id": "r", "object": "response", "status": "completed", "output": [item] });
    world.model.next().await.respond(200, body);
    let answer = chat.answer().await;
    assert!(matches!(&answer, Err(TurnError::Refused(text)) if text == "I cannot"), "{answer:?}");
}

#[tokio::test]
async fn a_watched_line_wakes_the_agent_and_its_read_shows_the_line() {
    let mut world = World::new().await;
    let (mut chat, request) = world.chat().await;
    let mut server = world.build();
    server["command"] =
        format!("echo ready; {}; sleep 60", server["command"].as_str().unwrap()).into();
    (server["until"], server["notify_on"]) = ("ready".into(), "bu.lt".into());
    request.call("bash", server);
    world.model.expect("tool: ready\nstarted background job bash-1").await.say("it is up");
    chat.answer().await.unwrap();

    world.release();
    let request = world.model.expect("needs attention: 1 unread line matches").await;
    request.call("job_output", json!({ "job_id": "bash-1" }));
    world.model.expect("tool: built\n").await.say("seen");
    chat.answer().await.unwrap();
    world.model.assert_no_request().await;
    world.tools.jobs().dispose_owner(&world.id).await.unwrap();
}
