//! An embedder's say over each command.

use std::sync::LazyLock;

use jobs::{AgentId, BoxError, Extensions, async_trait};

use crate::Command;

/// Refuses or changes what a model asks to run, in every tool that shares the
/// [`Launcher`](crate::Launcher).
///
/// ```
/// use jobs::{BoxError, async_trait};
/// use jobs_process::{CommandHook, Launcher, Proposal};
///
/// struct Cautious;
///
/// #[async_trait]
/// impl CommandHook for Cautious {
///     async fn review(&self, proposal: Proposal<'_>) -> Result<(), BoxError> {
///         if proposal.text.contains("git push") {
///             return Err("ask the user to push".into());
///         }
///         if let Some(command) = proposal.command {
///             command.wrap("nice", ["-n", "10"]);
///         }
///         Ok(())
///     }
/// }
///
/// let launcher = Launcher::new(Default::default()).with_hook(Cautious);
/// ```
#[async_trait]
pub trait CommandHook: Send + Sync + 'static {
    /// Runs before any job exists, and may take its time, as to ask a person.
    /// The model is shown the error.
    async fn review(&self, proposal: Proposal<'_>) -> Result<(), BoxError>;
}

/// Something that a model wants to run or type.
///
/// With neither `command` nor `running`, it is to run on another machine.
#[derive(Debug)]
#[non_exhaustive]
pub struct Proposal<'a> {
    /// Who is asking.
    pub agent: &'a AgentId,
    /// The name of the tool that was called.
    pub tool: &'a str,
    /// What the model wrote.
    pub text: &'a str,
    /// What the harness has attached to the call, such as a client's sandbox policy.
    pub extensions: &'a Extensions,
    /// The process about to start.
    pub command: Option<&'a mut Command>,
    /// The process that `text` is to be typed into, as the hooks left it when it started.
    pub running: Option<&'a Command>,
}

impl<'a> Proposal<'a> {
    /// A call of `tool` by `agent`, with no extensions.
    pub fn new(agent: &'a AgentId, tool: &'a str, text: &'a str) -> Self {
        static NONE: LazyLock<Extensions> = LazyLock::new(Extensions::default);
        Self { agent, tool, text, extensions: &NONE, command: None, running: None }
    }

    /// Adds the call's extensions. A tool must pass them on, or a hook cannot apply their policy.
    pub fn with_extensions(self, extensions: &'a Extensions) -> Self {
        Self { extensions, ..self }
    }

    /// Says that the text is for a process that is already running.
    pub fn typed_into(self, running: &'a Command) -> Self {
        Self { running: Some(running), ..self }
    }
}
