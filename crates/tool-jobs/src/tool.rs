//! What a tool is, in no framework's terms.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use jobs::{AgentId, BoxError, Caller, JobId, JobRegistry, JobView, Kill};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Toolbox;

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
}

impl<'a> Context<'a> {
    /// The registry that the toolbox is attached to.
    pub fn jobs(self) -> &'a Arc<dyn JobRegistry> {
        self.tools.jobs()
    }

    /// The agent, as the caller of a registry method.
    pub fn caller(self) -> Caller<'a> {
        self.agent.caller()
    }

    /// The wait that a model asked for, or the default one, within the configured cap.
    pub fn timeout(self, requested_ms: Option<u64>) -> Duration {
        let config = self.tools.config();
        let ms = requested_ms.unwrap_or(config.wait_timeout_ms);
        Duration::from_millis(ms.min(config.max_wait_timeout_ms))
    }
}

/// The result of a tool call.
#[derive(Clone, Debug)]
pub struct Reply {
    /// For the model.
    pub text: String,
    /// For the harness.
    pub value: Value,
}

impl Reply {
    /// A successful result that is only text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), value: Value::Other(serde_json::Value::Null) }
    }

    /// Whether the call was refused or failed. The text then says why.
    pub fn is_error(&self) -> bool {
        matches!(self.value, Value::Error)
    }
}

/// What a [`Reply`] says, as data.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Value {
    /// A job is now running in the background.
    Started(JobId),
    /// A job's output was shown.
    Output {
        /// The job, as the status line describes it.
        job: JobView,
        /// The offsets that the text covers.
        range: Range<u64>,
        /// Whether the text leaves out part of that range.
        is_abridged: bool,
    },
    /// Jobs were listed.
    List {
        /// One for each row.
        jobs: Vec<JobView>,
        /// The finished jobs that have no row.
        omitted: usize,
    },
    /// A job was asked to stop.
    Kill {
        /// The job, just after the request.
        job: JobView,
        /// Whether it was still live.
        result: Kill,
    },
    /// Whatever a plugin's tool has to say.
    Other(serde_json::Value),
    /// The call was refused or failed.
    Error,
}
