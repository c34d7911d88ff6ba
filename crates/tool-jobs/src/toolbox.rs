//! The mount: a controller on a registry, and the tools that go with it.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jobs::{AgentId, Guard, JobId, JobRegistry, Result, Scope};
use serde_json::Value as Json;

use crate::arguments::{self, Parameters};
use crate::controller::Notifier;
use crate::{CallError, CallOptions, Config, Context, Definition, Reply, Tool, Value, text, tools};

/// An error can quote what the model sent, which can be of any size.
const MAX_ERROR_BYTES: usize = 2000;

const PROMPT: &str = "\
Run builds, servers and other long work as background jobs, and carry on with something else. \
You are told once when each job ends, so do not poll or sleep: if you have nothing else to do, \
end your turn or wait with job_output. Read a job's output before you rely on its result. \
Stop jobs that you no longer need with job_kill.";

/// A part of the system prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PromptSection {
    /// Identifies it among the harness's other sections.
    pub name: String,
    /// Sections go in rising order.
    pub order: i32,
    /// The text for the model.
    pub text: String,
}

/// The tools and prompt sections that a model gets, attached to a registry as its controller.
///
/// It starts with `job_output`, `job_list` and `job_kill`. One toolbox serves any number of agents.
/// Dropping the last clone detaches the controller, and leaves the jobs running.
#[derive(Clone)]
pub struct Toolbox {
    jobs: Arc<dyn JobRegistry>,
    config: Config,
    tools: Vec<Arc<Entry>>,
    prompt: Vec<PromptSection>,
    _controller: Arc<Guard>,
}

struct Entry {
    definition: Definition,
    parameters: Parameters,
    tool: Box<dyn ErasedTool>,
}

trait ErasedTool: Send + Sync {
    fn call<'a>(&'a self, cx: Context<'a>, args: Json) -> BoxFuture<'a, Result<Reply, CallError>>;
}

impl<T: Tool> ErasedTool for T {
    fn call<'a>(&'a self, cx: Context<'a>, args: Json) -> BoxFuture<'a, Result<Reply, CallError>> {
        Box::pin(async move {
            let args = serde_json::from_value(args);
            let args = args.map_err(|error| CallError::InvalidArguments(error.to_string()))?;
            Tool::call(self, cx, args).await.map_err(|error| CallError::Failed(error.into()))
        })
    }
}

impl Toolbox {
    /// Serves every owner on `jobs`.
    pub fn attach(jobs: Arc<dyn JobRegistry>, config: Config) -> Result<Self> {
        Self::mount(jobs, None, config)
    }

    /// Serves only the owners under `scope`. For them it takes the place of any wider mount.
    pub fn attach_within(jobs: Arc<dyn JobRegistry>, scope: Scope, config: Config) -> Result<Self> {
        Self::mount(jobs, Some(scope), config)
    }

    fn mount(jobs: Arc<dyn JobRegistry>, scope: Option<Scope>, config: Config) -> Result<Self> {
        config.validate()?;
        let guard = Arc::new(jobs.attach_controller(scope, Arc::new(Notifier::new(&config))));
        let mut toolbox =
            Self { jobs, config, tools: Vec::new(), prompt: Vec::new(), _controller: guard };
        toolbox.add(tools::JobOutput).add(tools::JobList).add(tools::JobKill);
        toolbox.add_prompt(PromptSection {
            name: "tool:jobs".into(),
            order: 106,
            text: PROMPT.into(),
        });
        Ok(toolbox)
    }

    /// Adds a tool, in place of any that has its name.
    pub fn add<T: Tool>(&mut self, tool: T) -> &mut Self {
        let definition = Definition {
            name: tool.name().to_owned(),
            description: tool.description(),
            parameters: arguments::schema_for::<T::Args>(),
            effect: T::EFFECT,
        };
        let parameters = Parameters::of(&definition.parameters);
        self.tools.retain(|entry| entry.definition.name != definition.name);
        self.tools.push(Arc::new(Entry { definition, parameters, tool: Box::new(tool) }));
        self
    }

    /// Adds a prompt section, in place of any that has its name.
    pub fn add_prompt(&mut self, section: PromptSection) -> &mut Self {
        self.prompt.retain(|other| other.name != section.name);
        self.prompt.push(section);
        self.prompt.sort_by_key(|section| section.order);
        self
    }

    /// What to offer the model.
    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.tools.iter().map(|entry| &entry.definition)
    }

    /// The prompt sections, in order.
    pub fn prompt_sections(&self) -> &[PromptSection] {
        &self.prompt
    }

    /// The prompt sections as one text.
    pub fn prompt(&self) -> String {
        Vec::from_iter(self.prompt.iter().map(|section| &*section.text)).join("\n\n")
    }

    /// The registry that this is attached to.
    pub fn jobs(&self) -> &Arc<dyn JobRegistry> {
        &self.jobs
    }

    /// The settings that this was attached with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Runs one of the model's tool calls. Whatever goes wrong is in the reply.
    ///
    /// Cancel safe: a dropped call to a job tool has consumed no output and no notice.
    pub async fn call(&self, agent: &AgentId, name: &str, args: Json) -> Reply {
        self.call_with(agent, name, args, &CallOptions::default()).await
    }

    /// As [`call`](Self::call), for a client with limits of its own.
    pub async fn call_with(
        &self,
        agent: &AgentId,
        name: &str,
        args: Json,
        options: &CallOptions,
    ) -> Reply {
        let cx = Context::new(agent, self, options);
        let subject = args["job_id"].as_str().and_then(|id| id.trim().parse().ok());
        match AssertUnwindSafe(self.dispatch(cx, name, args)).catch_unwind().await {
            Ok(Ok(reply)) => reply,
            Ok(Err(error)) => refusal(cx, subject, error).await,
            Err(_panic) => refusal(cx, None, CallError::Panicked(name.to_owned())).await,
        }
    }

    async fn dispatch(&self, cx: Context<'_>, name: &str, args: Json) -> Result<Reply, CallError> {
        let Some(entry) = self.tools.iter().find(|entry| entry.definition.name == name) else {
            let names = Vec::from_iter(self.definitions().map(|tool| &*tool.name)).join(", ");
            let name = text::one_line(name, 80);
            let message = format!("there is no tool {name:?}; the tools are {names}");
            return Err(CallError::UnknownTool(message));
        };
        let args = entry.parameters.repair(args).map_err(CallError::InvalidArguments)?;
        entry.tool.call(cx, args).await
    }
}

/// An error about a job is a result about it, and so keeps to its limit.
async fn refusal(cx: Context<'_>, subject: Option<JobId>, error: CallError) -> Reply {
    let job = match subject {
        Some(id) => cx.jobs().get(cx.caller(), id).await.ok(),
        None => None,
    };
    let limit = job.map_or(cx.max_reply_bytes(), |job| cx.output_limit(&job));
    let limit = limit.unwrap_or(usize::MAX).min(MAX_ERROR_BYTES);
    let text = text::cut(&error.to_string(), limit).into_owned();
    Reply { text, value: Value::Error, error: Some(error) }
}

impl fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.definitions().map(|tool| &tool.name)).finish()
    }
}
