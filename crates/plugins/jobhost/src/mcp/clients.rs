//! What particular clients need.

use anyhow::Result;
use futures_util::future::BoxFuture;
use rmcp::model::{
    CustomNotification, ExperimentalCapabilities, RequestMetaObject, ServerNotification,
};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};

use crate::wake::Route;

/// What a client can take with its default settings.
pub(super) struct Limits {
    /// Up to this size it shows the model all the blocks of a result.
    pub(super) result_bytes: usize,
    wait_ms: f64,
}

impl Limits {
    pub(super) fn of(client: Option<&str>) -> Self {
        match client {
            // It cuts results at about 12,000 bytes for some models, and cancels calls at 300 s.
            Some("codex-mcp-client") => Self { result_bytes: 9_000, wait_ms: 280_000.0 },
            _ => Self { result_bytes: 40_000, wait_ms: f64::INFINITY },
        }
    }

    /// A cancelled foreground command is stopped, whereas one that times out goes on as a job.
    pub(super) fn shorten_wait(&self, arguments: &mut Value) {
        if let Some(timeout) = arguments.get_mut("timeout_ms")
            && let Some(ms) = timeout.as_f64().or_else(|| timeout.as_str()?.trim().parse().ok())
            && ms > self.wait_ms
        {
            *timeout = self.wait_ms.into();
        }
    }
}

/// Whether the client means to share this process among conversations, as Codex does from revision
/// 2026-07-28 on. They would see each other's jobs and take each other's notices.
pub(super) fn would_share_us(meta: &RequestMetaObject) -> bool {
    let extensions = meta.client_capabilities().and_then(|capabilities| capabilities.extensions);
    extensions.is_some_and(|extensions| extensions.contains_key("codex/connection-lease"))
}

/// Codex names its conversation on every call.
pub(super) fn conversation(meta: &RequestMetaObject) -> Option<&str> {
    meta.get("threadId")?.as_str()
}

/// Claude Code's channel for events from a server.
pub(super) struct Channel(pub(super) Peer<RoleServer>);

impl Channel {
    pub(super) fn capability() -> ExperimentalCapabilities {
        [("claude/channel".to_owned(), Default::default())].into()
    }
}

impl Route for Channel {
    fn push<'a>(&'a self, message: &'a str, _: Option<&'a str>) -> BoxFuture<'a, Result<()>> {
        let params = json!({ "content": message });
        let event = CustomNotification::new("notifications/claude/channel", Some(params));
        let event = ServerNotification::CustomNotification(event);
        Box::pin(async { Ok(self.0.send_notification(event).await?) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wait_that_the_client_would_cancel_is_shortened() {
        let shortened = |client, timeout_ms: Value| {
            let mut arguments = json!({ "timeout_ms": timeout_ms });
            Limits::of(Some(client)).shorten_wait(&mut arguments);
            arguments["timeout_ms"].take()
        };
        assert_eq!(shortened("codex-mcp-client", json!(600_000)), 280_000.0);
        assert_eq!(shortened("codex-mcp-client", json!("600000")), 280_000.0);
        assert_eq!(shortened("codex-mcp-client", json!(5)), 5);
        assert_eq!(shortened("codex-mcp-client", json!("soon")), "soon");
        assert_eq!(shortened("claude-code", json!(600_000)), 600_000);
    }
}
