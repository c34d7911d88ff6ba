//! The embedder's side of waking.

use std::fmt::Debug;

use jobs::{BoxError, JobId, async_trait};
use serde::{Deserialize, Serialize};

/// A way to open a turn that the server can take by itself.
///
/// ```
/// /// For a client that reads its prompts from a named pipe.
/// #[derive(Debug)]
/// struct Pipe(std::path::PathBuf);
///
/// #[jobs::async_trait]
/// impl jobs_mcp::Route for Pipe {
///     async fn push(&self, message: &str, _: Option<&str>) -> Result<(), jobs::BoxError> {
///         let (path, line) = (self.0.clone(), format!("{message}\n"));
///         Ok(tokio::task::spawn_blocking(|| std::fs::write(path, line)).await??)
///     }
/// }
/// ```
#[async_trait]
pub trait Route: Debug + Send + Sync + 'static {
    /// Sends `message`, which is one line, as a prompt. `conversation` is the client's id for it, if
    /// a call or a hook has given one. After a failure the notices still ride on the next result.
    async fn push(&self, message: &str, conversation: Option<&str>) -> Result<(), BoxError>;
}

/// How things stand with waking, for people.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WakeStatus {
    /// Whether there is a way to wake an idle agent.
    pub can_wake: bool,
    /// Which way that is, or why there is none.
    pub explanation: String,
    /// The jobs whose notices wait for a person's prompt.
    pub held_back: Vec<JobId>,
}

impl WakeStatus {
    /// The topic under which `jobhost` asks for it over a control socket.
    pub const TOPIC: &str = "wake";
}
