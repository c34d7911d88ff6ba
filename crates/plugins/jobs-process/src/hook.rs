//! An embedder's say over each command.

use jobs::{AgentId, BoxError, async_trait};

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

/// Something that a model wants to run.
#[derive(Debug)]
pub struct Proposal<'a> {
    /// Who is asking.
    pub agent: &'a AgentId,
    /// The name of the tool that was called.
    pub tool: &'a str,
    /// What the model wrote.
    pub text: &'a str,
    /// The process about to start. There is none when `text` is to be typed into a running one,
    /// or run on another machine.
    pub command: Option<&'a mut Command>,
}
