//! Lanes, the wake budget and mounts.

use std::sync::{Arc, Mutex};

use jobs::testing::ManualJob;
use jobs::{Agent, AgentId, Lane, Notice, Scope};
use serde_json::json;
use tool_jobs::{Config, Delivery, Inbox, Outlook, Toolbox};

use crate::harness::{Harness, NO_LIMIT, ageless, blocked, exit, exited, quiesce, spec};

/// Lets jobs wake the agent until one cannot, and counts the wakes.
async fn spend_wakes(h: &Harness) -> usize {
    for wakes in 0..10 {
        assert_eq!(h.woken_by(), None);
        h.end_a_job().await;
        if h.woken_by().is_none() {
            return wakes;
        }
    }
    panic!("jobs wake the agent without end");
}

fn quiet() -> Config {
    let mut config = Config::default();
    config.completion_delivery = Delivery::Quiet;
    config
}

#[tokio::test(start_paused = true)]
async fn an_idle_agent_is_woken_by_one_notice() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "never part of a notice").await;
    let turn = blocked(h.inbox.next_turn()).await;
    job.finish(exited());
    assert_eq!(
        Vec::from_iter(turn.await.iter().map(|input| ageless(input.text()))),
        ["background job bash-1 (bash: make) finished [status: completed, exit code: 0] after _. \
          Read its output with job_output."]
    );
    assert!(!h.inbox.is_idle());
    assert_eq!(h.woken_by(), None);
}

#[tokio::test(start_paused = true)]
async fn the_lane_is_inject_when_busy_and_followup_for_three_wakes() {
    struct Spy(Arc<Inbox>, Mutex<Vec<Lane>>);

    impl Agent for Spy {
        fn id(&self) -> &AgentId {
            self.0.id()
        }

        fn deliver(&self, notice: Notice) -> Lane {
            let lane = self.0.deliver(notice);
            self.1.lock().unwrap().push(lane);
            lane
        }
    }

    let mut h = Harness::new().await;
    h.agent = AgentId::new("spied on");
    h.inbox = Inbox::new(&h.agent);
    let spy = Arc::new(Spy(h.inbox.clone(), Mutex::default()));
    let _owner = h.jobs.register_owner(spy.clone()).await.unwrap();
    for is_busy in [false, true, false, true, false, false] {
        if !is_busy {
            assert_eq!(h.woken_by(), None);
        }
        let id = h.end_a_job().await;
        assert_eq!(h.told(), [id]);
    }
    let (inject, followup) = (Lane::Inject, Lane::Followup);
    assert_eq!(*spy.1.lock().unwrap(), [followup, inject, followup, inject, followup, inject]);
}

#[tokio::test(start_paused = true)]
async fn the_fourth_wake_is_held_back_for_the_next_human_turn() {
    let h = Harness::new().await;
    let stalled = blocked(h.inbox.stalled()).await;
    assert_eq!(spend_wakes(&h).await, 3);
    stalled.await;
    assert!(h.inbox.is_idle() && h.inbox.held_back() == 1);

    h.inbox.send("go on");
    let turn = h.inbox.next_turn().await;
    assert!(turn[0].text().starts_with("background job bash-4 ") && turn[1].text() == "go on");
    assert_eq!(spend_wakes(&h).await, 3);
}

#[tokio::test(start_paused = true)]
async fn the_budget_is_a_setting_and_each_instance_has_its_own() {
    let h = Harness::with(json!({}), json!({ "max_consecutive_wakes": 1 })).await;
    assert_eq!(spend_wakes(&h).await, 1);
    assert_eq!(spend_wakes(&h.join(AgentId::within("child", h.agent.scopes())).await).await, 1);
    h.jobs.dispose_owner(&h.agent).await.unwrap();
    assert_eq!(spend_wakes(&h.join(AgentId::new("main")).await).await, 1);
}

#[tokio::test(start_paused = true)]
async fn steps_tool_calls_and_time_do_not_refill_the_budget() {
    let h = Harness::new().await;
    spend_wakes(&h).await;
    h.read(h.told()[0]).await;
    h.text("job_list", json!({})).await;
    tokio::time::sleep(std::time::Duration::from_secs(86_400)).await;
    assert_eq!(spend_wakes(&h).await, 0);
}

#[tokio::test(start_paused = true)]
async fn human_input_refills_the_budget_when_claimed_and_not_when_queued() {
    let h = Harness::new().await;
    spend_wakes(&h).await;
    h.inbox.send("typed ahead");
    h.end_a_job().await;
    assert!(h.inbox.is_idle() && h.inbox.held_back() == 2, "queued input paid for a wake");
    assert_eq!(h.inbox.next_step().len(), 3);
    assert_eq!(spend_wakes(&h).await, 3);
}

#[tokio::test(start_paused = true)]
async fn a_notice_queued_as_a_turn_ends_opens_the_next_and_spends_a_wake() {
    let h = Harness::new().await;
    h.inbox.next_step();
    for _ in 0..3 {
        let id = h.end_a_job().await;
        assert_eq!(h.woken_by(), Some(vec![id]));
    }
    h.end_a_job().await;
    let stalled = blocked(h.inbox.stalled()).await;
    assert_eq!(h.woken_by(), None);
    stalled.await;
}

#[tokio::test(start_paused = true)]
async fn notices_that_arrive_together_cost_one_step_and_one_wake() {
    let h = Harness::new().await;
    let ids = vec![h.end_a_job().await, h.end_a_job().await, h.end_a_job().await];
    assert_eq!(h.woken_by(), Some(ids));
    assert_eq!(spend_wakes(&h).await, 2);
}

#[tokio::test(start_paused = true)]
async fn a_withdrawn_notice_opens_no_turn_and_costs_no_wake() {
    let h = Harness::new().await;
    for _ in 0..5 {
        h.read(h.end_a_job().await).await;
        assert_eq!(h.inbox.wakes_left(h.tools.config()), 3);
        assert_eq!((h.woken_by(), h.inbox.held_back()), (None, 0));
    }
    assert_eq!(spend_wakes(&h).await, 3);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_wait_for_the_next_turn_loses_nothing() {
    let h = Harness::new().await;
    let turn = blocked(h.inbox.next_turn()).await;
    let id = h.end_a_job().await;
    drop(turn);
    assert_eq!(h.woken_by(), Some(vec![id]));
}

#[tokio::test(start_paused = true)]
async fn quiet_delivery_never_wakes() {
    let h = Harness::with(json!({}), json!({ "completion_delivery": "quiet" })).await;
    assert_eq!((spend_wakes(&h).await, h.inbox.held_back()), (0, 1));
    assert_eq!(h.told().len(), 1);
    let while_busy = h.end_a_job().await;
    assert_eq!((h.woken_by(), h.told()), (None, vec![while_busy]));
}

#[tokio::test(start_paused = true)]
async fn a_notice_goes_only_to_the_owner_and_an_unowned_job_has_none() {
    let h = Harness::new().await;
    let child = h.join(AgentId::within("child", h.agent.scopes())).await;
    let id = child.end_a_job().await;
    exit(&ManualJob::start(&*h.jobs, spec(NO_LIMIT)).await.unwrap()).await;
    assert_eq!((h.told(), child.told()), (vec![], vec![id]));
}

#[tokio::test(start_paused = true)]
async fn of_several_mounts_the_nearest_delivers_once() {
    let (h, team) = (Harness::new().await, Scope::unique());
    let member = h.join(AgentId::within("member", &[team])).await;
    let mount = Toolbox::attach_within(h.jobs.clone(), team, quiet()).unwrap();
    assert_eq!((spend_wakes(&member).await, spend_wakes(&h).await), (0, 3));
    assert_eq!(member.told().len(), 1);
    drop(mount);
    assert_eq!(spend_wakes(&member).await, 3);
}

#[tokio::test(start_paused = true)]
async fn an_ending_that_finds_no_mount_waits_for_one_that_serves_its_owner() {
    let mut h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "kept\n").await;
    h.tools = Toolbox::attach_within(h.jobs.clone(), Scope::unique(), quiet()).unwrap();
    exit(&job).await;
    assert_eq!(h.woken_by(), None);
    let refusal = ManualJob::start(&*h.jobs, spec(NO_LIMIT).owned_by(&h.agent)).await.unwrap_err();
    assert!(refusal.to_string().contains("tool-jobs"));

    h.tools = Toolbox::attach_within(h.jobs.clone(), h.agent.scope(), Config::default()).unwrap();
    quiesce().await;
    assert_eq!(h.woken_by(), Some(vec![job.id()]));
    assert!(h.read(job.id()).await.starts_with("kept\n"));
}

#[tokio::test(start_paused = true)]
async fn a_woken_model_is_told_as_its_wakes_run_out() {
    let h = Harness::new().await;
    for _round in 0..2 {
        for outlook in [Outlook::Any, Outlook::EndingsOnly, Outlook::Spent] {
            h.end_a_job().await;
            assert_eq!(h.inbox.next_turn().await[0].text().lines().nth(1), outlook.advice());
            assert_eq!(h.inbox.outlook(h.tools.config()), outlook);
        }
        h.end_a_job().await;
        h.inbox.send("go on");
        assert!(h.inbox.next_turn().await.iter().all(|input| !input.text().contains('\n')));
    }
}

#[tokio::test(start_paused = true)]
async fn a_model_that_nothing_can_wake_is_not_told_to_end_its_turn() {
    let h = Harness::with(json!({}), json!({ "completion_delivery": "quiet" })).await;
    assert!(h.tools.prompt().ends_with(Outlook::Never.advice().unwrap()));
    assert_eq!(h.inbox.outlook(h.tools.config()), Outlook::Never);
}

#[tokio::test(start_paused = true)]
async fn a_spent_budget_can_be_carried_over() {
    let (before, after) = (Harness::new().await, Harness::new().await);
    before.end_a_job().await;
    assert_eq!(before.inbox.wakes_spent(), 0, "the turn has not begun, and its notice is kept");
    assert!(before.woken_by().is_some());
    after.inbox.resume(before.inbox.wakes_spent());
    assert_eq!((after.inbox.wakes_left(after.tools.config()), spend_wakes(&after).await), (2, 2));
}
