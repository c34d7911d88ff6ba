//! What holds for every provider, with children that the test plays by hand.

use std::time::Duration;

use jobs::testing::ManualJob;
use jobs::{
    Agent, BoxError, Controller, Guard, JobKind, JobSpec, JobView, Notice, Outcome, Receipt,
    async_trait,
};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep};
use tool_jobs::{Config, Delivery, Input};
use tool_subagent::{Answer, Child, Conversation, Task};

use super::*;

#[derive(Clone)]
struct Puppet(mpsc::UnboundedSender<Turn>);

struct Turn {
    child: Actor,
    input: String,
    answer: oneshot::Sender<Answer>,
}

#[async_trait]
impl Provider for Puppet {
    async fn prepare(&self, _: Task<'_>) -> Result<Box<dyn Conversation>, BoxError> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Conversation for Puppet {
    async fn turn(&mut self, child: &Child, inputs: Vec<Input>) -> Answer {
        let (id, inbox, tools) = (child.id.clone(), child.inbox.clone(), child.tools.clone());
        let (answer, answered) = oneshot::channel();
        let input = String::from_iter(inputs.iter().map(Input::text));
        self.0.send(Turn { child: Actor { id, inbox, tools }, input, answer }).ok();
        answered.await.expect("the test dropped this turn")
    }
}

impl Turn {
    async fn start_job(&self) -> ManualJob {
        let spec = JobSpec::new(JobKind::BASH, "work").owned_by(&self.child.id);
        ManualJob::start(&**self.child.tools.jobs(), spec).await.unwrap()
    }

    fn say(self, text: &str) {
        self.answer.send(Answer::new(text)).unwrap();
    }
}

struct Stage {
    parent: Actor,
    turns: mpsc::UnboundedReceiver<Turn>,
    _owner: Guard,
}

impl Stage {
    async fn with(config: Config) -> Self {
        let (puppet, turns) = mpsc::unbounded_channel();
        let (parent, _owner) = Actor::parent(Puppet(puppet), config).await;
        Self { parent, turns, _owner }
    }

    /// A subagent in the background, and its first turn.
    async fn delegated() -> (Self, Turn) {
        let mut stage = Self::with(Config::default()).await;
        assert_eq!(stage.parent.delegate().await.text, "started background job subagent-1");
        let turn = stage.turn().await;
        (stage, turn)
    }

    async fn turn(&mut self) -> Turn {
        let next = tokio::time::timeout(Duration::from_secs(1), self.turns.recv());
        next.await.expect("no turn was opened").unwrap()
    }

    async fn assert_still(&self, status: &str) {
        settle_down().await;
        let shown = self.parent.call("job_output", json!({ "job_id": "subagent-1" })).await;
        assert_eq!(shown.text, format!("(no new output)\n[status: {status}]"));
        assert!(self.turns.is_empty() && self.parent.inbox.try_next_turn().is_none());
    }
}

/// The paused clock moves only once every task is waiting.
async fn settle_down() {
    sleep(Duration::from_millis(1)).await;
}

async fn end_as_cancelled(job: &ManualJob) {
    settle_down().await;
    assert_eq!(job.cancellations(), ["cancelled by the disposal of its owner"]);
    job.finish(Outcome::killed());
}

#[tokio::test(start_paused = true)]
async fn a_child_is_woken_by_its_own_job_and_the_parent_hears_once_after_it() {
    let (mut stage, turn) = Stage::delegated().await;
    assert_eq!(turn.input, "go");
    assert!(turn.child.id.scopes().contains(&stage.parent.id.scope()));
    let job = turn.start_job().await;
    turn.say("");
    stage.assert_still("running, waiting for its job bash-1").await;
    let foreign = stage.parent.call("job_output", json!({ "job_id": "bash-1" })).await;
    assert_eq!(foreign.text, "job bash-1 belongs to another session");

    job.finish(Outcome::completed());
    let turn = stage.turn().await;
    assert!(turn.input.starts_with("background job bash-1 (bash: work) finished"));
    stage.assert_still("running").await;
    turn.say("built");

    let notice = stage.parent.notice().await;
    assert!(
        notice.contains("subagent-1 (subagent: task) finished [status: completed]"),
        "{notice}"
    );
    for _every_read in 0..2 {
        assert_eq!(stage.parent.result().await, "built\n[status: completed]");
    }
    assert!(stage.parent.inbox.try_next_turn().is_none());
}

#[tokio::test(start_paused = true)]
async fn a_notice_on_its_way_is_waited_for() {
    struct Slow(mpsc::UnboundedSender<Notice>);

    impl Controller for Slow {
        fn announce(&self, _: &dyn Agent, job: &JobView, receipt: Arc<dyn Receipt>) {
            self.0.send(Notice::new(job.id, "late".into(), 3, receipt)).unwrap();
        }
    }

    let (mut stage, turn) = Stage::delegated().await;
    let (child, (slow, mut notices)) = (turn.child.clone(), mpsc::unbounded_channel());
    let _slow = child.tools.jobs().attach_controller(Some(child.id.scope()), Arc::new(Slow(slow)));
    turn.start_job().await.finish(Outcome::completed());
    let notice = notices.recv().await.unwrap();
    turn.say("waiting");
    stage.assert_still("running").await;

    child.inbox.deliver(notice);
    assert_eq!(stage.turn().await.input, "late");
}

#[tokio::test(start_paused = true)]
async fn neither_a_job_that_it_killed_nor_an_unowned_one_keeps_a_child_waiting() {
    let (stage, turn) = Stage::delegated().await;
    let server = turn.start_job().await;
    let unowned = JobSpec::new(JobKind::BASH, "everyone's");
    let unowned = ManualJob::start(&**stage.parent.tools.jobs(), unowned).await.unwrap();
    turn.child.kill("bash-1").await;
    turn.say("done");
    stage.assert_still("running, waiting for its job bash-1").await;

    server.finish(Outcome::killed());
    assert_eq!(stage.parent.result().await, "done\n[status: completed]");
    assert!(unowned.cancellations().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_child_that_idles_too_long_fails_with_its_last_answer_once_its_jobs_are_gone() {
    let (stage, turn) = Stage::delegated().await;
    let server = turn.start_job().await;
    sleep(Duration::from_secs(3600)).await;
    turn.say("the server is up");
    sleep(Duration::from_millis(599_999)).await;
    assert!(server.cancellations().is_empty(), "time spent working is not idle");
    settle_down().await;
    assert!(stage.parent.inbox.try_next_turn().is_none());
    end_as_cancelled(&server).await;

    let notice = stage.parent.notice().await;
    assert!(notice.contains("failed, it stayed idle for 600000 ms"), "{notice}");
    assert!(!notice.contains("the server is up"));
    assert!(stage.parent.result().await.starts_with("the server is up\n[status: failed"));
}

#[tokio::test(start_paused = true)]
async fn a_child_that_spends_its_wake_budget_fails() {
    let (mut stage, mut turn) = Stage::delegated().await;
    let server = turn.start_job().await;
    for _wake in 0..50 {
        turn.start_job().await.finish(Outcome::completed());
        turn.say("once more");
        turn = stage.turn().await;
    }
    turn.start_job().await.finish(Outcome::completed());
    turn.say("");
    end_as_cancelled(&server).await;
    let result = stage.parent.result().await;
    assert!(
        result.starts_with("once more\n[status: failed, its wake budget was spent"),
        "{result}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_child_is_woken_even_where_its_parent_is_not() {
    let mut config = Config::default();
    config.completion_delivery = Delivery::Quiet;
    let mut stage = Stage::with(config).await;
    stage.parent.delegate().await;
    let turn = stage.turn().await;
    assert!(!turn.child.tools.prompt().contains("Nothing can wake you"));
    turn.start_job().await.finish(Outcome::completed());
    turn.say("waiting");
    stage.turn().await.say("done");
    settle_down().await;
    assert!(stage.parent.inbox.try_next_turn().is_none());
    assert_eq!(stage.parent.result().await, "done\n[status: completed]");
}

#[tokio::test(start_paused = true)]
async fn what_a_childs_command_left_running_ends_with_the_child() {
    let (mut stage, turn) = Stage::delegated().await;
    assert!(turn.child.id.is_transient(), "a session would keep its jobs");
    let ((starter, daemon), spec) = (ManualJob::starter(), JobSpec::new(JobKind::BASH, "daemon"));
    turn.start_job().await.hand_over(Outcome::completed(), spec, starter).unwrap();
    turn.say("waiting");
    stage.turn().await.say("done");
    end_as_cancelled(&daemon.await.unwrap()).await;
    assert_eq!(stage.parent.result().await, "done\n[status: completed]");
}

#[tokio::test(start_paused = true)]
async fn delegation_stops_at_depth_three_and_a_kill_reaches_the_bottom() {
    let (mut stage, first) = Stage::delegated().await;
    first.child.delegate().await;
    first.say("waiting");
    let second = stage.turn().await;
    second.child.delegate().await;
    let third = stage.turn().await;
    assert_eq!(third.child.id.session().as_str(), "main/subagent-1/subagent-2/subagent-3");

    // The cap goes with the agent, and not with the toolbox that it was given.
    let refused =
        Actor { tools: stage.parent.tools.clone(), ..third.child.clone() }.ask("go").await;
    assert!(refused.is_error() && refused.text.contains("only 3 deep"), "{refused:?}");
    let job = third.start_job().await;

    stage.parent.kill("subagent-1").await;
    stage.assert_still("stopping, waiting for its job subagent-2").await;
    assert!(second.answer.is_closed() && third.answer.is_closed());
    end_as_cancelled(&job).await;
    assert_eq!(stage.parent.result().await, "waiting\n[status: killed, cancelled by its owner]");
}

#[tokio::test(start_paused = true)]
async fn a_kill_that_cannot_stop_a_job_of_the_child_is_a_failure() {
    let (stage, turn) = Stage::delegated().await;
    let job = turn.start_job().await;
    job.refuse_cancellation(true);
    stage.parent.kill("subagent-1").await;
    let notice = stage.parent.notice().await;
    assert!(notice.contains("[status: failed, its job bash-1 failed to stop"), "{notice}");
}

#[tokio::test(start_paused = true)]
async fn a_failed_or_empty_answer_is_no_success() {
    let cases = [
        (Answer::new("half").failed("cut off"), "half\n[status: failed, cut off]"),
        (
            Answer::new(" \x1b[0m\n").with_log("why"),
            "[diagnostics]\nwhy\n[status: failed, it ended without an answer]",
        ),
    ];
    for (answer, result) in cases {
        let (stage, turn) = Stage::delegated().await;
        turn.answer.send(answer).unwrap();
        assert_eq!(stage.parent.result().await, result);
    }
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_panics_fails_only_once_the_jobs_are_gone() {
    let (stage, turn) = Stage::delegated().await;
    let job = turn.start_job().await;
    drop(turn);
    stage.assert_still("running").await;
    end_as_cancelled(&job).await;
    assert!(stage.parent.result().await.ends_with("[status: failed, its provider panicked]"));
}

#[tokio::test(start_paused = true)]
async fn the_foreground_waits_up_to_the_cap_and_then_moves_to_the_background() {
    let (mut stage, start) = (Stage::with(Config::default()).await, Instant::now());
    assert_eq!(
        stage.parent.ask("go").await.text,
        "[still running after 10m]\nstarted background job subagent-1"
    );
    assert_eq!(start.elapsed().as_secs(), 600);
    stage.turn().await.say("at last");
    assert!(stage.parent.notice().await.contains("subagent-1"));
}

#[tokio::test(start_paused = true)]
async fn bad_input_is_refused_and_spends_no_id() {
    let parent = &Stage::with(Config::default()).await.parent;
    let too_long = "x".repeat(1024 * 1024 + 1);
    let cases =
        [("\n", "go", "description is"), ("a", " ", "prompt is"), ("a", &too_long, "1 MiB")];
    for (description, prompt, cause) in cases {
        let args = json!({ "description": description, "prompt": prompt });
        let reply = parent.call("subagent", args).await;
        assert!(reply.is_error() && reply.text.contains(cause), "{reply:?}");
    }
    assert_eq!(parent.delegate().await.text, "started background job subagent-1");
}
