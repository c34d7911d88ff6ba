//! What particular clients need.

use std::time::Duration;

use tool_jobs::CallOptions;

use crate::protocol::Origin;

/// What a client can take with its default settings.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// Up to this size, and a line of advice more, it shows the model all the blocks of a result.
    pub(crate) result_bytes: usize,
    /// The most for the first block, which leaves room for notices.
    pub(crate) reply_bytes: usize,
    wait: Option<Duration>,
}

impl Limits {
    pub(crate) fn of(origin: &Origin) -> Self {
        match origin.client.as_deref() {
            // It cuts results at about 12,000 bytes for some models, and cancels calls at 300 s.
            Some("codex-mcp-client") => Self {
                result_bytes: 10_500,
                reply_bytes: 9_000,
                wait: Some(Duration::from_secs(280)),
            },
            _ => Self { result_bytes: 40_000, reply_bytes: 36_000, wait: None },
        }
    }

    pub(crate) fn options(self) -> CallOptions {
        let mut options = CallOptions::default().max_reply_bytes(self.reply_bytes);
        options.max_wait = self.wait;
        options
    }
}

/// Whether the client means to keep this process for any number of conversations, as Codex does from
/// revision 2026-07-28 on. They would all get the first one's directory, and their jobs would not
/// end with them.
pub(crate) fn would_pool_us(origin: &Origin) -> bool {
    origin.has_extension("codex/connection-lease")
}

/// Codex names its conversation on every call.
pub(crate) fn conversation(origin: &Origin) -> Option<&str> {
    origin.meta.get("threadId")?.as_str()
}

/// Claude Code's id for a call, which its `PreToolUse` hook has been given too.
pub(crate) fn tool_use(origin: &Origin) -> Option<&str> {
    origin.meta.get("claudecode/toolUseId")?.as_str()
}
