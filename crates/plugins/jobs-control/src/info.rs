//! What tells one host from another.

use jobs::SessionId;
use serde::{Deserialize, Serialize};

/// How a host introduces itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostInfo {
    /// What comes before the slash in `SESSION/ID`. No two live hosts should share it.
    pub session: SessionId,
    /// Its working directory.
    pub directory: String,
    /// Who drives it, such as the name that its MCP client gave.
    pub client: Option<String>,
}

impl HostInfo {
    /// This process, under a name that you choose.
    pub fn new(session: impl Into<SessionId>) -> Self {
        let directory = std::env::current_dir().unwrap_or_default().display().to_string();
        Self { session: session.into(), directory, client: None }
    }

    /// This process, under a random name.
    pub fn unnamed() -> Self {
        // Not the pid, which repeats between containers that share a state directory.
        Self::new(format!("{:06x}", fastrand::u32(..1 << 24)))
    }
}
