//! From a model's call to a job.

use std::fmt;

use jobs::{BoxError, JobKind, JobSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use tool_jobs::{Context, Reply, Tool, text};

use crate::{Config, MAX_DEPTH, Provider, Task, child, depth};

pub(crate) const NAME: &str = "subagent";
const MAX_PROMPT_BYTES: usize = 1024 * 1024;
const MAX_LABEL_BYTES: usize = 200;
const OUTPUT_LIMIT_BYTES: usize = 30_000;

/// The `subagent` tool.
pub struct Subagent {
    provider: Box<dyn Provider>,
    config: Config,
}

/// The arguments of the `subagent` tool.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Args {
    /// A few words to list the job by.
    description: String,
    /// The whole task, with all the context that it needs and what to report.
    prompt: String,
    /// Return a job id at once. Use it for long tasks, and to run several together.
    #[serde(default)]
    run_in_background: bool,
}

impl Subagent {
    /// A tool that delegates to the agents of `provider`. Fails if a setting is out of range.
    pub fn new(provider: impl Provider, config: &Config) -> jobs::Result<Self> {
        config.validate()?;
        Ok(Self { provider: Box::new(provider), config: config.clone() })
    }
}

fn check(task: Task<'_>, label: &str) -> Result<(), String> {
    let len = task.prompt.len();
    Err(if task.depth > MAX_DEPTH {
        format!("subagents may be nested only {MAX_DEPTH} deep; do this task yourself")
    } else if label.trim().is_empty() {
        "description is empty; say in a few words what the task is".to_owned()
    } else if task.prompt.trim().is_empty() {
        "prompt is empty; give the subagent its task".to_owned()
    } else if len > MAX_PROMPT_BYTES {
        format!("prompt is {len} bytes, over the limit of 1 MiB; name files for it to read instead")
    } else {
        return Ok(());
    })
}

impl Tool for Subagent {
    type Args = Args;

    fn name(&self) -> &str {
        NAME
    }

    fn description(&self) -> String {
        "Hands a task to another agent, and returns its final answer. It sees none of this \
         conversation and cannot ask you anything. A task that takes very long goes on as a \
         background job. Rely on the answer only if the status is completed."
            .to_owned()
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let depth = depth::of(cx.agent).saturating_add(1);
        let task =
            Task { parent: cx.agent, prompt: &args.prompt, depth, extensions: cx.extensions() };
        let label = text::one_line(&args.description, MAX_LABEL_BYTES);
        check(task, &label)?;
        let conversation = self.provider.prepare(task).await?;

        let spec = JobSpec::new(JobKind::SUBAGENT, label).output_limit(OUTPUT_LIMIT_BYTES);
        let starter = child::starter(cx, conversation, args.prompt, &self.config);
        Ok(if args.run_in_background {
            cx.run_in_background(spec, starter).await?
        } else {
            let longest_wait = cx.timeout(Some(u64::MAX));
            cx.run_in_foreground(spec, starter, longest_wait).await?
        })
    }
}

impl fmt::Debug for Subagent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subagent").field("config", &self.config).finish_non_exhaustive()
    }
}
