//! What particular clients need.

use std::time::Duration;

use tool_jobs::{CallOptions, Reply, Value};

use crate::protocol::Origin;

/// What a client can take with its default settings.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// Up to this size, and a line of advice more, it shows the model all the blocks of a result.
    pub(crate) result_bytes: usize,
    /// The most for the first block, which leaves room for notices.
    pub(crate) reply_bytes: usize,
    reply_lines: Option<usize>,
    wait: Option<Duration>,
}

impl Limits {
    pub(crate) fn of(origin: &Origin) -> Self {
        let usual =
            Self { result_bytes: 40_000, reply_bytes: 36_000, reply_lines: None, wait: None };
        match origin.client.as_deref() {
            // It cuts results at about 12,000 bytes for some models, and cancels calls at 300 s.
            Some("codex-mcp-client") => {
                let wait = Some(Duration::from_secs(280));
                Self { result_bytes: 10_500, reply_bytes: 9_000, wait, ..usual }
            }
            // It shows the first 2,000 lines of a result, and so neither the status nor a notice.
            Some("opencode") => Self { reply_lines: Some(1_500), ..usual },
            _ => usual,
        }
    }

    /// Takes out the middle of a job's output that has too many lines.
    pub(crate) fn shorten(self, reply: &mut Reply) {
        let Some(kept) = self.reply_lines else { return };
        let job = match &reply.value {
            Value::Started(job) => *job,
            Value::Output { job, .. } => job.id,
            _ => return,
        };
        let ends = || reply.text.match_indices('\n').map(|(at, _)| at + 1);
        if let (Some(start), Some(end)) = (ends().nth(kept / 2), ends().nth_back(kept / 2))
            && start < end
        {
            let omitted = reply.text[start..end].lines().count();
            let mark = format!("[{omitted} lines omitted; grep and from on {job} reach them]\n");
            reply.text.replace_range(start..end, &mark);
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
