//! A plugin's tool that runs a job in the foreground.

use std::sync::Mutex;
use std::time::Duration;

use jobs::testing::ManualJob;
use jobs::{BoxError, Outcome, Starter};
use serde_json::json;
use tool_jobs::{Context, Reply, Tool};

use crate::harness::{Harness, blocked, exit, exited, finish, quiesce, spec};

const PATIENCE: Duration = Duration::from_secs(5);

/// Runs its job in the foreground, and panics if it has none.
struct Run(Mutex<Option<Starter>>);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Args {}

impl Tool for Run {
    type Args = Args;

    fn name(&self) -> &str {
        "run"
    }

    fn description(&self) -> String {
        "Runs a job.".into()
    }

    async fn call(&self, cx: Context<'_>, _: Args) -> Result<Reply, BoxError> {
        let starter = self.0.lock().unwrap().take().unwrap();
        Ok(cx.run_in_foreground(spec(500), starter, PATIENCE).await?)
    }
}

/// A call that is waiting for its job, and that job.
async fn run(h: &Harness) -> (impl Future<Output = String>, ManualJob) {
    let ((starter, job), mut tools) = (ManualJob::starter(), h.tools.clone());
    tools.add(Run(Mutex::new(Some(starter))));
    let call = blocked(async move { tools.call(&h.agent, "run", json!({})).await.text }).await;
    (call, job.await.unwrap())
}

async fn at_the_limit() -> (Harness, ManualJob) {
    let h = Harness::with(json!({ "max_concurrent_jobs_per_owner": 1 }), json!({})).await;
    let occupant = h.start().await;
    (h, occupant)
}

#[tokio::test(start_paused = true)]
async fn a_quick_job_answers_even_at_the_limit_and_leaves_no_trace() {
    let (h, _occupant) = at_the_limit().await;
    let (call, job) = run(&h).await;
    job.append("out\n");
    exit(&job).await;
    assert_eq!(call.await, "out\n[status: completed, exit code: 0]");
    assert_eq!(h.text("job_list", json!({})).await, "bash-1 [bash] running — make");
    assert_eq!(h.told(), []);
}

#[tokio::test(start_paused = true)]
async fn an_abridged_answer_names_a_job_that_still_has_the_rest() {
    let h = Harness::new().await;
    let (call, job) = run(&h).await;
    job.append(format!("{0}needle\n{0}", "hay\n".repeat(500)));
    exit(&job).await;
    let answer = call.await;
    assert!(answer.contains("bash-1") && !answer.contains("needle"), "{answer}");
    assert!(h.output(job.id(), json!({ "grep": "needle" })).await.starts_with("2000: needle\n"));
    assert_eq!(h.told(), []);
}

#[tokio::test(start_paused = true)]
async fn a_slow_job_moves_to_the_background_and_its_output_so_far_counts_as_read() {
    let h = Harness::new().await;
    let (call, job) = run(&h).await;
    job.append("so far");
    assert_eq!(call.await, "so far\nstarted background job bash-1");
    job.append(", and the rest\n");
    assert_eq!([exit(&job).await], *h.told());
    assert_eq!(h.read(job.id()).await, ", and the rest\n[status: completed, exit code: 0]");
}

#[tokio::test(start_paused = true)]
async fn a_slow_job_with_no_slot_is_stopped_and_the_answer_says_why() {
    for (outcome, status) in [(Outcome::killed(), "killed"), (Outcome::failed("stuck"), "failed")] {
        let (h, _occupant) = at_the_limit().await;
        let (call, job) = run(&h).await;
        tokio::time::sleep(PATIENCE).await;
        let call = blocked(call).await;
        assert_eq!(job.cancellations().len(), 1);
        finish(&job, outcome).await;
        assert!(h.inbox.is_idle(), "the answer is about to tell this ending");
        let answer = call.await;
        assert!(answer.contains(status) && answer.contains("limit of 1"), "{answer}");
        assert_eq!(h.told(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_call_stops_its_job_and_keeps_the_output() {
    let h = Harness::new().await;
    let (call, job) = run(&h).await;
    job.append("out\n");
    drop(call);
    quiesce().await;
    assert_eq!(job.cancellations().len(), 1);
    finish(&job, Outcome::killed()).await;
    assert!(h.read(job.id()).await.starts_with("out\n[status: killed"));
}

#[tokio::test(start_paused = true)]
async fn what_a_job_leaves_running_is_named_in_the_answer_and_announced() {
    let h = Harness::new().await;
    let ((call, job), (starter, leftover)) = (run(&h).await, ManualJob::starter());
    job.hand_over(exited(), spec(500), starter).unwrap();
    assert!(call.await.ends_with("[status: completed, exit code: 0; still running as bash-2]"));
    assert_eq!([exit(&leftover.await.unwrap()).await], *h.told());
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_panics_gives_an_error_and_the_rest_work_on() {
    let mut h = Harness::new().await;
    h.tools.add(Run(Mutex::new(None)));
    assert!(h.error("run", json!({})).await.contains("panicked"));
    assert!(h.error("run", json!({ "x": 1 })).await.contains("takes none"));
    h.text("job_list", json!({})).await;
}
