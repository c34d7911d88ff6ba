//! What a tool is, in no framework's terms.

use std::sync::Arc;
use std::time::Duration;

use jobs::{AgentId, BoxError, Caller, Extensions, JobId, JobRegistry, JobView, Seen};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use crate::{CallOptions, Reply, Toolbox};

/// A tool for a [`Toolbox`], which derives its schema from `Args`, repairs arguments as models send
/// them, and turns its errors and panics into results.
///
/// ```
/// use jobs::{BoxError, JobKind, JobSpec, Outcome, Starter};
/// use tool_jobs::{Context, Reply, Tool};
///
/// struct Reverse(JobKind);
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Args {
///     /// The text to turn around.
///     text: String,
/// }
///
/// impl Tool for Reverse {
///     type Args = Args;
///
///     fn name(&self) -> &str {
///         "reverse"
///     }
///
///     fn description(&self) -> String {
///         "Reverses text, in the background.".into()
///     }
///
///     async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
///         let work = Starter::task(|_job, _cancel| async move {
///             Ok(Outcome::completed().with_result(String::from_iter(args.text.chars().rev())))
///         });
///         Ok(cx.run_in_background(JobSpec::new(self.0, "reversing"), work).await?)
///     }
/// }
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> jobs::Result<()> {
/// # let (jobs, agent) = (jobs_local::LocalRegistry::shared(), jobs::AgentId::new("main"));
/// # let _owner = jobs.register_owner(tool_jobs::Inbox::new(&agent)).await?;
/// # let mut tools = tool_jobs::Toolbox::attach(jobs, Default::default())?;
///
/// tools.add(Reverse(JobKind::register("reverse")?));
/// let reply = tools.call(&agent, "reverse", serde_json::json!({ "text": "abc" })).await;
/// assert_eq!(reply.text, "started background job reverse-1");
/// # Ok(()) }
/// ```
pub trait Tool: Send + Sync + 'static {
    /// A struct with one field for each argument. The fields' doc comments go to the model.
    type Args: DeserializeOwned + JsonSchema + Send;

    /// What a call can do.
    const EFFECT: Effect = Effect::Anything;

    /// The name that the model calls.
    fn name(&self) -> &str;

    /// What the model is told about the tool.
    fn description(&self) -> String;

    /// Runs one call. The harness may drop the future at any point.
    fn call(
        &self,
        cx: Context<'_>,
        args: Self::Args,
    ) -> impl Future<Output = Result<Reply, BoxError>> + Send;
}

/// What calling a tool can do, for harnesses that ask a person first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It only looks at jobs.
    ReadsJobs,
    /// It ends jobs, and calling it again does no more.
    StopsJobs,
    /// Whatever the host's user can do.
    Anything,
}

/// A tool as a model's API wants it described.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Definition {
    /// See [`Tool::name`].
    pub name: String,
    /// See [`Tool::description`].
    pub description: String,
    /// The JSON Schema of the arguments.
    pub parameters: serde_json::Map<String, serde_json::Value>,
    /// See [`Tool::EFFECT`].
    #[serde(skip)]
    pub effect: Effect,
}

/// Who is calling a tool, and from which toolbox.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Context<'a> {
    /// The calling agent.
    pub agent: &'a AgentId,
    /// The toolbox that holds the tool.
    pub tools: &'a Toolbox,
    options: &'a CallOptions,
    /// When the client stops waiting.
    deadline: Option<Instant>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(agent: &'a AgentId, tools: &'a Toolbox, options: &'a CallOptions) -> Self {
        let deadline = options.max_wait.and_then(|wait| Instant::now().checked_add(wait));
        Self { agent, tools, options, deadline }
    }

    /// The registry that the toolbox is attached to.
    pub fn jobs(self) -> &'a Arc<dyn JobRegistry> {
        self.tools.jobs()
    }

    /// The agent, as the caller of a registry method.
    pub fn caller(self) -> Caller<'a> {
        self.agent.caller()
    }

    /// What the harness passed along with this call.
    pub fn extensions(self) -> &'a Extensions {
        &self.options.extensions
    }

    /// The wait that a model asked for, or the default one, within the configured cap and the time
    /// that the client has left. Every wait of a tool should come from here.
    pub fn timeout(self, requested_ms: Option<u64>) -> Duration {
        let config = self.tools.config();
        let ms = requested_ms.unwrap_or(config.wait_timeout_ms).min(config.max_wait_timeout_ms);
        self.within_client_limit(Duration::from_millis(ms))
    }

    pub(crate) fn within_client_limit(self, wait: Duration) -> Duration {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        wait.min(left.unwrap_or(Duration::MAX))
    }

    /// Records what the reply shows of a job, as [`JobRegistry::acknowledge`] does. It never waits,
    /// so a tool that awaits nothing after it loses nothing by being dropped, on any backend.
    pub fn acknowledge(self, id: JobId, seen: Seen) -> jobs::Result<bool> {
        let (jobs, agent, watches) =
            (Arc::clone(self.jobs()), self.agent.clone(), Arc::clone(&self.tools.watches));
        self.tools.ledger.enter(id, seen.clone(), async move {
            let is_recorded = jobs.acknowledge(agent.caller(), id, seen).await;
            watches.was_read(id);
            is_recorded
        })
    }

    /// The most bytes of a reply that the client shows whole.
    pub fn max_reply_bytes(self) -> Option<usize> {
        self.options.max_reply_bytes
    }

    /// The most bytes that a reply about `job` may have: its own limit, or the client's.
    pub fn output_limit(self, job: &JobView) -> Option<usize> {
        job.output_limit_bytes.into_iter().chain(self.max_reply_bytes()).min()
    }
}
