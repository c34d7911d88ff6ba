use std::sync::Arc;
use std::time::Duration;

use jobs::{AgentId, BoxError, Guard, JobKind, JobRegistryExt, JobSpec, Outcome, async_trait};
use parking_lot::Mutex;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;
use tool_jobs::{Delivery, Inbox, Toolbox};

use super::state::PUSH_PATIENCE;
use super::*;
use crate::seat::Seat;

const HUMAN: Event = Event::Prompt { is_human: true, is_wake: false, starts_turn: true };
const WOKEN: Event = Event::Prompt { is_human: false, is_wake: true, starts_turn: true };
const IDLE: Event = Event::TurnEnd { waits: false };

#[derive(Debug, Default)]
struct Pushes(Mutex<Vec<String>>);

#[async_trait]
impl Route for Pushes {
    async fn push(&self, text: &str, _: Option<&str>) -> Result<(), BoxError> {
        self.0.lock().push(text.to_owned());
        Ok(())
    }
}

struct Rig {
    agent: AgentId,
    tools: Toolbox,
    inbox: Arc<Inbox>,
    waker: Arc<Waker>,
    pushes: Arc<Pushes>,
    _held: (Guard, AbortOnDropHandle<()>),
}

impl Rig {
    async fn new(delivery: Delivery) -> Self {
        let mut config = tool_jobs::Config::default();
        config.completion_delivery = delivery;
        let tools = Toolbox::attach(jobs_local::LocalRegistry::shared(), config).unwrap();
        let agent = AgentId::new("main");
        let seat = Seat::new(&agent);
        let inbox = Arc::clone(&seat.inbox);
        let owner = tools.jobs().register_owner(inbox.clone()).await.unwrap();
        let pushes = Arc::new(Pushes::default());
        let waker = Arc::new(Waker::new(seat, tools.config().clone(), Some(pushes.clone())));
        let runner = Arc::clone(&waker);
        let running = tokio::spawn(async move { runner.run().await });
        Self { agent, tools, inbox, waker, pushes, _held: (owner, AbortOnDropHandle::new(running)) }
    }

    async fn end_job(&self) {
        let spec = JobSpec::new(JobKind::BASH, "make").owned_by(&self.agent);
        self.tools.jobs().spawn(spec, |_, _| async { Ok(Outcome::completed()) }).await.unwrap();
        settle().await;
    }

    async fn hook(&self, event: Event) -> Option<String> {
        self.hook_of("ours", event).await
    }

    async fn hook_of(&self, conversation: &str, event: Event) -> Option<String> {
        let report = Report { conversation: Some(conversation.into()), ..Report::new(event) };
        let told = self.waker.hear(&report).await;
        settle().await;
        told
    }

    /// The jobs that each push so far has named.
    fn pushed(&self) -> Vec<String> {
        self.pushes.0.lock().iter().map(|message| jobs_in(message)).collect()
    }

    fn pending(&self) -> String {
        let notices = self.inbox.take_notices(usize::MAX);
        Vec::from_iter(notices.iter().map(|notice| notice.job.to_string())).join(" ")
    }
}

/// The paused clock moves only once every task is waiting.
async fn settle() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

fn jobs_in(message: &str) -> String {
    Vec::from_iter(message.split(' ').filter(|word| word.starts_with("bash-"))).join(" ")
}

#[tokio::test(start_paused = true)]
async fn a_dropped_push_loses_nothing_and_delays_the_next_only_for_a_while() {
    let rig = Rig::new(Delivery::Wakeup).await;
    for _ in 0..3 {
        rig.end_job().await;
    }
    assert_eq!(rig.pushed(), ["bash-1"]);
    tokio::time::sleep(PUSH_PATIENCE * 10).await;
    assert_eq!(rig.pushed(), ["bash-1", "bash-2 bash-3"]);
    assert_eq!(jobs_in(&rig.hook(HUMAN).await.unwrap()), "bash-1 bash-2 bash-3");
    assert_eq!(rig.pending(), "bash-1 bash-2 bash-3");
    assert_eq!(rig.pending(), "");
}

#[tokio::test(start_paused = true)]
async fn only_human_input_refills_the_budget_and_it_brings_what_was_held_back() {
    let rig = Rig::new(Delivery::Wakeup).await;
    for _ in 0..3 {
        rig.end_job().await;
        assert_eq!(rig.hook(WOKEN).await, None);
        rig.hook(IDLE).await;
    }
    rig.end_job().await;
    rig.hook(Event::prompt("<task-notification>", true)).await;
    rig.hook(IDLE).await;
    assert_eq!(rig.pushed(), ["bash-1", "bash-2", "bash-3"]);

    assert_eq!(jobs_in(&rig.hook(HUMAN).await.unwrap()), "bash-4");
    rig.hook(IDLE).await;
    rig.end_job().await;
    assert_eq!(rig.pushed()[3..], ["bash-5"]);
}

#[tokio::test(start_paused = true)]
async fn a_busy_agent_is_woken_after_its_turn_and_only_for_what_it_has_not_heard() {
    let rig = Rig::new(Delivery::Wakeup).await;
    rig.hook(HUMAN).await;
    rig.end_job().await;
    assert_eq!(rig.pending(), "bash-1");
    for _ in 0..3 {
        rig.end_job().await;
    }
    rig.tools.call(&rig.agent, "job_output", json!({ "job_id": "bash-3" })).await;
    assert!(rig.pushed().is_empty());
    rig.hook(IDLE).await;
    assert_eq!(rig.pushed(), ["bash-2 bash-4"]);
}

#[tokio::test(start_paused = true)]
async fn without_hooks_notices_that_ride_on_calls_spend_no_wakes() {
    let rig = Rig::new(Delivery::Wakeup).await;
    for _ in 0..5 {
        settle().await;
        let _call = rig.waker.begin_call(None);
        rig.end_job().await;
        assert_ne!(rig.pending(), "");
    }
    for _ in 0..4 {
        rig.end_job().await;
        drop(rig.waker.begin_call(None));
    }
    assert_eq!(rig.pushed(), ["bash-6", "bash-7", "bash-8"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_outlasts_its_turn_does_not_prevent_a_wake() {
    let rig = Rig::new(Delivery::Wakeup).await;
    let _call = rig.waker.begin_call(None);
    rig.hook(IDLE).await;
    rig.end_job().await;
    assert_eq!(rig.pushed(), ["bash-1"]);
}

#[tokio::test(start_paused = true)]
async fn quiet_delivery_wakes_nobody() {
    let rig = Rig::new(Delivery::Quiet).await;
    rig.hook(IDLE).await;
    rig.end_job().await;
    assert!(rig.pushed().is_empty());
    assert_eq!(jobs_in(&rig.hook(HUMAN).await.unwrap()), "bash-1");
    assert_eq!(rig.pending(), "bash-1");
}

#[tokio::test(start_paused = true)]
async fn another_conversation_s_hooks_change_nothing() {
    let rig = Rig::new(Delivery::Wakeup).await;
    rig.hook(HUMAN).await;
    rig.hook_of("theirs", IDLE).await;
    drop(rig.waker.begin_call(Some("ours")));
    rig.end_job().await;
    rig.hook_of("theirs", IDLE).await;
    assert_eq!(rig.hook_of("theirs", HUMAN).await, None);
    assert!(rig.pushed().is_empty());
    rig.hook(IDLE).await;
    assert_eq!(rig.pushed(), ["bash-1"]);
}

#[tokio::test(start_paused = true)]
async fn the_latest_waiting_hook_carries_a_wake_in_place_of_the_route() {
    let rig = Rig::new(Delivery::Wakeup).await;
    let wait = || rig.hook(Event::TurnEnd { waits: true });
    let (earlier, latest, ()) = tokio::join!(wait(), wait(), rig.end_job());
    assert_eq!((earlier, jobs_in(&latest.unwrap())), (None, "bash-1".into()));
    assert!(rig.pushed().is_empty());
    assert_eq!(tokio::join!(wait(), rig.hook(HUMAN)).0, None, "a new turn dismisses it");
}

#[tokio::test(start_paused = true)]
async fn a_hook_stands_by_until_another_does_or_the_turn_ends() {
    let rig = Rig::new(Delivery::Wakeup).await;
    let order = Mutex::new(Vec::new());
    let note = async |name, event| {
        rig.waker.hear(&Report::new(event)).await;
        order.lock().push(name);
    };
    let turn = async {
        settle().await;
        note("prompt", HUMAN).await;
        settle().await;
        note("end", IDLE).await;
    };
    tokio::join!(biased; note("first", Event::StandBy), note("second", Event::StandBy), turn);
    assert_eq!(*order.lock(), ["first", "prompt", "end", "second"]);
}
