//! One agent with the job tools, and jobs that a test drives by hand.

use std::sync::Arc;
use std::time::Duration;

use jobs::testing::ManualJob;
use jobs::{AgentId, JobId, JobKind, JobOperator, JobRegistry, JobSpec, Outcome, Starter};
use jobs_conformance::Link;
use jobs_local::LocalRegistry;
use serde_json::{Value as Json, json};
use tokio::sync::oneshot::Receiver;
use tool_jobs::{Inbox, Input, Reply, Toolbox};

use crate::plugin::Run;

pub(crate) const NO_LIMIT: usize = usize::MAX;

pub(crate) struct Harness {
    pub(crate) jobs: Arc<dyn JobRegistry>,
    pub(crate) operator: Arc<dyn JobOperator>,
    pub(crate) tools: Toolbox,
    pub(crate) agent: AgentId,
    pub(crate) inbox: Arc<Inbox>,
}

impl Harness {
    pub(crate) async fn new() -> Self {
        Self::with(json!({}), json!({})).await
    }

    /// With these settings of the backend and of the tools.
    pub(crate) async fn with(backend: Json, tools: Json) -> Self {
        let backend = local(backend);
        Self::over(backend.operator(), Arc::new(backend), tools).await
    }

    /// With a backend that keeps only this much of each job's output.
    pub(crate) async fn retaining(bytes: usize) -> Self {
        Self::with(json!({ "retain_bytes": bytes}), json!({})).await
    }

    pub(crate) async fn over(
        operator: Arc<dyn JobOperator>,
        jobs: Arc<dyn JobRegistry>,
        tools: Json,
    ) -> Self {
        let jobs = if crate::IS_DISTANT { Arc::new(Link::yielding().to(jobs)) } else { jobs };
        let tools = Toolbox::attach(jobs, serde_json::from_value(tools).unwrap()).unwrap();
        Self::register(operator, tools, AgentId::new("main")).await
    }

    /// A further agent with the same tools.
    pub(crate) async fn join(&self, agent: AgentId) -> Self {
        Self::register(self.operator.clone(), self.tools.clone(), agent).await
    }

    async fn register(operator: Arc<dyn JobOperator>, tools: Toolbox, agent: AgentId) -> Self {
        let (jobs, inbox) = (tools.jobs().clone(), Inbox::new(&agent));
        jobs.register_owner(inbox.clone()).await.unwrap().keep();
        Self { jobs, operator, tools, agent, inbox }
    }

    pub(crate) async fn start(&self) -> ManualJob {
        self.start_as(spec(NO_LIMIT)).await
    }

    pub(crate) async fn start_as(&self, spec: JobSpec) -> ManualJob {
        ManualJob::start(&*self.jobs, spec.owned_by(&self.agent)).await.unwrap()
    }

    /// A live job that has printed `output`.
    pub(crate) async fn printing(&self, limit: usize, output: impl AsRef<[u8]>) -> ManualJob {
        let job = self.start_as(spec(limit)).await;
        job.append_bytes(output.as_ref());
        job
    }

    /// A job that has printed `output` and exited.
    pub(crate) async fn ran(&self, limit: usize, output: impl AsRef<[u8]>) -> JobId {
        exit(&self.printing(limit, output).await).await
    }

    /// Ends `job`, and returns what it leaves running.
    pub(crate) async fn hand_over(&self, job: &ManualJob) -> ManualJob {
        let (starter, successor) = ManualJob::starter();
        job.hand_over(exited(), spec(NO_LIMIT), starter).unwrap();
        successor.await.unwrap()
    }

    /// A call to a plugin's tool that passes `args` to `launch`, and the job once it has started.
    pub(crate) fn launch(&self, args: Json) -> (impl Future<Output = Reply>, Receiver<ManualJob>) {
        let (starter, job) = ManualJob::starter();
        (self.launch_with(starter, args), job)
    }

    pub(crate) async fn launch_with(&self, starter: Starter, args: Json) -> Reply {
        self.tools.clone().add(Run::new(starter)).call(&self.agent, "run", args).await
    }

    /// A job that was launched in the background with these further arguments.
    pub(crate) async fn launched(&self, mut args: Json) -> ManualJob {
        args["run_in_background"] = true.into();
        let (call, job) = self.launch(args);
        assert!(call.await.is_plain_start);
        job.await.unwrap()
    }

    pub(crate) async fn end_a_job(&self) -> JobId {
        self.ran(NO_LIMIT, "").await
    }

    pub(crate) async fn call(&self, tool: &str, args: Json) -> Reply {
        self.tools.call(&self.agent, tool, args).await
    }

    /// The text of a call that must succeed.
    pub(crate) async fn text(&self, tool: &str, args: Json) -> String {
        let reply = self.call(tool, args).await;
        assert!(!reply.is_error(), "{}", reply.text);
        reply.text
    }

    /// The text of a call that must fail.
    pub(crate) async fn error(&self, tool: &str, args: Json) -> String {
        let reply = self.call(tool, args).await;
        assert!(reply.is_error(), "{}", reply.text);
        reply.text
    }

    pub(crate) async fn output(&self, id: JobId, options: Json) -> String {
        self.text("job_output", about(id, options)).await
    }

    pub(crate) async fn read(&self, id: JobId) -> String {
        self.output(id, json!({})).await
    }

    /// Ends the turn. Returns the jobs whose notices open the next, if one opens.
    pub(crate) fn woken_by(&self) -> Option<Vec<JobId>> {
        self.inbox.try_next_turn().map(noticed)
    }

    /// The jobs whose notices join the next step.
    pub(crate) fn told(&self) -> Vec<JobId> {
        noticed(self.inbox.next_step())
    }
}

/// A backend that spills only if `settings` name a directory for it.
pub(crate) fn local(mut settings: Json) -> LocalRegistry {
    if settings["spill_dir"].is_null() {
        settings["spill_bytes_total"] = 0.into();
    }
    LocalRegistry::new(serde_json::from_value(settings).unwrap()).unwrap()
}

pub(crate) fn spec(limit: usize) -> JobSpec {
    let mut spec = JobSpec::new(JobKind::BASH, "make");
    spec.output_limit_bytes = Some(limit).filter(|&limit| limit != NO_LIMIT);
    spec
}

/// `options`, with a job's id.
pub(crate) fn about(id: JobId, mut options: Json) -> Json {
    options["job_id"] = json!(id);
    options
}

pub(crate) fn exited() -> Outcome {
    Outcome::completed().with_detail("exit code: 0")
}

pub(crate) async fn exit(job: &ManualJob) -> JobId {
    finish(job, exited()).await
}

pub(crate) async fn finish(job: &ManualJob, outcome: Outcome) -> JobId {
    job.finish(outcome);
    quiesce().await;
    job.id()
}

/// Lets every task run as far as it can. The paused clock moves only once they have.
pub(crate) async fn quiesce() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

/// Runs `call`, which must be left waiting, and returns it.
pub(crate) async fn blocked<F: Future>(call: F) -> impl Future<Output = F::Output> {
    let mut call = Box::pin(call);
    tokio::select! {
        biased;
        _ = &mut call => panic!("the call did not wait"),
        () = quiesce() => call,
    }
}

/// The result of `call`, and how many milliseconds of the paused clock it took.
pub(crate) async fn timed<T>(call: impl Future<Output = T>) -> (T, u128) {
    let began = tokio::time::Instant::now();
    (call.await, began.elapsed().as_millis())
}

/// `text` with `_` for each age and running time, which follow the real clock.
pub(crate) fn ageless(text: &str) -> String {
    let age = regex::Regex::new(r"(?m)(\[|; |\] after |up )[0-9.]+s(\]$|\. |; cpu)").unwrap();
    age.replace_all(text, "${1}_$2").into_owned()
}

/// Everything above the last line, and that line.
pub(crate) fn split_status(text: &str) -> (&str, &str) {
    text.split_at(text.rfind('\n').map_or(0, |line_end| line_end + 1))
}

fn noticed(inputs: Vec<Input>) -> Vec<JobId> {
    let job = |input| if let Input::Notice(notice) = input { Some(notice.job) } else { None };
    inputs.into_iter().filter_map(job).collect()
}
