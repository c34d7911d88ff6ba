//! What it takes to be a subagent.

use std::sync::Arc;

use jobs::{AgentId, BoxError, Extensions, JobHandle, VitalsHook, async_trait};
use tool_jobs::{Inbox, Input, Toolbox};

/// Supplies the agents to which tasks are delegated.
///
/// ```
/// use jobs::{BoxError, async_trait};
/// use tool_jobs::Input;
/// use tool_subagent::{Answer, Child, Conversation, Provider, Subagent, Task};
///
/// struct Parrot;
///
/// #[async_trait]
/// impl Provider for Parrot {
///     async fn prepare(&self, _: Task<'_>) -> Result<Box<dyn Conversation>, BoxError> {
///         Ok(Box::new(Parrot))
///     }
/// }
///
/// #[async_trait]
/// impl Conversation for Parrot {
///     async fn turn(&mut self, _: &Child, inputs: Vec<Input>) -> Answer {
///         Answer::new(String::from_iter(inputs.iter().map(Input::text)))
///     }
/// }
///
/// let tool = Subagent::new(Parrot, &Default::default())?;
/// # Ok::<(), jobs::Error>(())
/// ```
#[async_trait]
pub trait Provider: Send + Sync + 'static {
    /// Accepts a task, or refuses it with an error for the model. This must start nothing: no job
    /// exists yet, and the registry may still refuse one.
    async fn prepare(&self, task: Task<'_>) -> Result<Box<dyn Conversation>, BoxError>;
}

/// What an agent wants to delegate.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Task<'a> {
    /// Who is asking.
    pub parent: &'a AgentId,
    /// What it wrote.
    pub prompt: &'a str,
    /// The depth that the child will have, from 1 to [`MAX_DEPTH`](crate::MAX_DEPTH).
    pub depth: usize,
    /// What the harness passed along with the call, such as a sandbox policy.
    pub extensions: &'a Extensions,
}

/// One subagent's work on one task.
#[async_trait]
pub trait Conversation: Send {
    /// Runs the agent until it has nothing more to do. The prompt opens the first turn, and notices
    /// of the child's own jobs open any others. A kill drops the future.
    async fn turn(&mut self, child: &Child, inputs: Vec<Input>) -> Answer;

    /// How to measure the agent, if it is a process or the like.
    fn vitals(&self) -> Option<VitalsHook> {
        None
    }

    /// Called after a kill. Returns once nothing of a dropped turn is running, with what that turn
    /// had said. A failure here means that something could not be stopped.
    async fn interrupt(&mut self) -> Answer {
        Answer::default()
    }
}

/// A subagent as an owner of jobs.
#[derive(Debug)]
#[non_exhaustive]
pub struct Child {
    /// Its identity, which is registered, and lies within its parent's scopes.
    pub id: AgentId,
    /// Take [`Inbox::next_step`] before each further model request within a turn.
    pub inbox: Arc<Inbox>,
    /// Its parent's tools, with a prompt section on being a subagent, and with the extensions of
    /// the call that started it.
    pub tools: Toolbox,
    /// The job that it is, in its parent's eyes.
    pub job: JobHandle,
}

/// How a turn ended.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Answer {
    /// The agent's last message, or as much of it as there is.
    pub text: String,
    /// See [`failed`](Self::failed).
    pub failure: Option<String>,
    /// See [`with_log`](Self::with_log).
    pub log: String,
    /// The agent had done all its work. After a kill, this makes the job `completed`.
    pub is_final: bool,
}

impl Answer {
    /// The agent ended its turn with `text`.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The agent broke, refused or was cut off. `cause` goes into the notice, so it must quote
    /// nothing that the agent wrote.
    pub fn failed(self, cause: impl ToString) -> Self {
        Self { failure: Some(cause.to_string()), ..self }
    }

    /// Adds diagnostics, such as stderr. They follow the text if the subagent does not complete.
    pub fn with_log(self, log: impl Into<String>) -> Self {
        Self { log: log.into(), ..self }
    }
}
