//! The mount: a controller on a registry, and the tools that go with it.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jobs::{AgentId, Extensions, Guard, JobId, JobRegistry, Result, Scope};
use serde_json::Value as Json;

use crate::arguments::Parameters;
use crate::controller::Notifier;
use crate::ledger::Ledger;
use crate::watch::Watches;
use crate::{
    CallError, CallOptions, Config, Context, Definition, PromptSection, Reply, Tool, Value, prompt,
    schema, text, tools,
};

/// An error can quote what the model sent, which can be of any size.
const MAX_ERROR_BYTES: usize = 2000;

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
    is_strict: bool,
    extensions: Extensions,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) watches: Arc<Watches>,
    _registrations: Vec<Arc<Guard>>,
}

#[derive(Clone)]
struct Entry {
    definition: Definition,
    parameters: Arc<Parameters>,
    tool: Arc<dyn ErasedTool>,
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
        let (ledger, watches) = (Arc::<Ledger>::default(), Watches::new(Arc::clone(&jobs)));
        let listener = jobs.subscribe(scope, watches.listener());
        let controller = jobs.attach_controller(scope, Notifier::new(&config, &ledger));
        let mut toolbox = Self {
            prompt: vec![prompt::section(&config)],
            jobs,
            config,
            tools: Vec::new(),
            is_strict: false,
            extensions: Extensions::default(),
            ledger,
            watches,
            _registrations: vec![listener.into(), controller.into()],
        };
        toolbox.add(tools::JobOutput).add(tools::JobList).add(tools::JobKill);
        Ok(toolbox)
    }

    /// The same tools with other settings, which apply to the owners under `scope` for as long as
    /// the result lives. This is how a subagent gets a wake budget of its own.
    pub fn within(&self, scope: Scope, config: Config) -> Result<Self> {
        config.validate()?;
        let mut toolbox = self.clone();
        let notifier = Notifier::new(&config, &self.ledger);
        toolbox._registrations.push(self.jobs.attach_controller(Some(scope), notifier).into());
        let (ours, theirs) = (prompt::section(&self.config), prompt::section(&config));
        if self.prompt.contains(&ours) {
            toolbox.add_prompt(theirs);
        }
        Ok(Self { config, ..toolbox })
    }

    /// Adds a tool, in place of any that has its name.
    pub fn add<T: Tool>(&mut self, tool: T) -> &mut Self {
        let derived = schema::derive::<T::Args>();
        let parameters = Arc::new(Parameters::of(&derived));
        let offer = schema::offer(derived);
        let definition = Definition {
            name: tool.name().to_owned(),
            description: tool.description(),
            parameters: if self.is_strict { schema::require_all(offer) } else { offer },
            effect: T::EFFECT,
        };
        self.tools.retain(|entry| entry.definition.name != definition.name);
        self.tools.push(Arc::new(Entry { definition, parameters, tool: Arc::new(tool) }));
        self
    }

    /// Lists every argument as required, in these tools and in those added later. OpenAI's strict
    /// function calling demands it, and Anthropic's allows only 24 optional ones in a request.
    /// A model leaves an option out with `null`, `""`, `[]` or `false`.
    pub fn require_all_arguments(&mut self) -> &mut Self {
        self.is_strict = true;
        for entry in &mut self.tools {
            let offer = &mut Arc::make_mut(entry).definition.parameters;
            *offer = schema::require_all(std::mem::take(offer));
        }
        self
    }

    /// Gives these extensions to every call, in place of its own of the same types. So what
    /// binds an agent, such as a sandbox policy, also binds its subagents.
    pub fn inherit(&mut self, extensions: &Extensions) -> &mut Self {
        self.extensions.extend(extensions);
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

    /// The same tools and controller, calling `jobs`, which must wrap the registry that this is
    /// attached to. A harness narrows what one caller's tools can do this way.
    pub fn through(&self, jobs: Arc<dyn JobRegistry>) -> Self {
        Self { jobs, ..self.clone() }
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
        let mut options = options.clone();
        options.extensions.extend(&self.extensions);
        let cx = Context::new(agent, self, &options);
        self.ledger.catch_up().await;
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
    Reply { error: Some(error), ..Reply::new(text, Value::Error) }
}

impl fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.definitions().map(|tool| &tool.name)).finish()
    }
}
