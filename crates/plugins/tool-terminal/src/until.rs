//! A send that waits for a line, and not for the program to come to rest.

use std::time::{Duration, Instant};

use jobs::{AgentId, JobRegistry, Result};
use tokio::time::{timeout, timeout_at};
use tool_jobs::{Pattern, Renderer};

use crate::patience::{QUIET, Rest};
use crate::terminal::{Stroke, Terminal};

/// The prompt that follows a match at once, and an exit code, come with it.
const AFTERMATH: Duration = Duration::from_millis(100);
/// A send gives up this much before its time is over, so that it ends in the foreground.
const MARGIN: Duration = Duration::from_millis(100).saturating_add(AFTERMATH);
/// An echo is looked for in this much output.
const MAX_ECHO_BYTES: usize = 64 * 1024;
/// An echo is known by this much of its start, as a long one is broken up.
const ECHO_CHARS: usize = 8;

pub(crate) struct Until {
    pattern: Pattern,
    /// From here on, a program that waits for input is not waited for.
    deadline: Instant,
}

pub(crate) struct Verdict {
    pub(crate) has_matched: bool,
    pub(crate) rest: Option<Rest>,
}

impl Until {
    pub(crate) fn new(pattern: Pattern, patience: Duration) -> Self {
        Self { pattern, deadline: Instant::now() + patience.saturating_sub(MARGIN) }
    }

    /// Searches the output from `unread` on, or if `last_line` was typed, from its echo on.
    pub(crate) async fn wait(
        &self,
        (jobs, agent): (&dyn JobRegistry, &AgentId),
        terminal: &Terminal,
        unread: u64,
        last_line: Option<&str>,
    ) -> Result<Verdict> {
        let mut search = std::pin::pin!(async {
            let from = match last_line {
                Some(line) => past_echo(jobs, agent, terminal, line).await?,
                None => unread,
            };
            match self.pattern.appears(jobs, agent.caller(), terminal.id(), from).await? {
                true => Result::Ok(()),
                // The terminal has closed, which ends the send.
                false => std::future::pending().await,
            }
        });
        tokio::select! {
            biased;
            matched = &mut search => {
                matched?;
                let rest = timeout(AFTERMATH, terminal.at_rest()).await.ok();
                Ok(Verdict { has_matched: true, rest: rest.filter(|&rest| rest == Rest::Waiting) })
            }
            () = self.in_vain(terminal) => {
                let has_matched = timeout(AFTERMATH, search).await.ok().transpose()?.is_some();
                Ok(Verdict { has_matched, rest: Some(Rest::Waiting) })
            }
        }
    }

    /// Returns once the program waits for input, and the time is over or its command has failed.
    /// Any sooner, a background job or a timer might still print the line.
    async fn in_vain(&self, terminal: &Terminal) {
        loop {
            let stirred = terminal.stirred.notified();
            if terminal.at_rest().await == Rest::Waiting
                && (terminal.display.lock().shell.has_failed()
                    || Instant::now() >= self.deadline
                    || timeout_at(self.deadline.into(), stirred).await.is_err())
            {
                return;
            }
        }
    }
}

/// The offset after the echo of the `line` that was just typed, or that of its typing if it has none.
/// Otherwise `echo ready` would be taken for its own answer.
async fn past_echo(
    jobs: &dyn JobRegistry,
    agent: &AgentId,
    terminal: &Terminal,
    line: &str,
) -> Result<u64> {
    let Stroke { offset: typed_at, is_entry, is_hidden, .. } = terminal.keyboard.lock().last;
    if is_hidden {
        return Ok(typed_at);
    }
    loop {
        let stirred = terminal.stirred.notified();
        let (left_at, printed_at) = {
            let display = terminal.display.lock();
            (display.screen.editor_left_at(), display.printed_at)
        };
        if is_entry && left_at >= typed_at {
            return Ok(left_at);
        }
        let output = jobs.read_at(agent.caller(), terminal.id(), typed_at, MAX_ECHO_BYTES).await?;
        let line_end = output.bytes.iter().position(|&byte| byte == b'\n').map(|at| at + 1);
        // An editor may draw the line again as it accepts it.
        let is_over = (line_end.is_some() && !is_entry)
            || output.bytes.len() == MAX_ECHO_BYTES
            || (!output.bytes.is_empty() && printed_at.elapsed() >= QUIET);
        if is_over {
            let first = &output.bytes[..line_end.unwrap_or(output.bytes.len())];
            let start = String::from_iter(line.trim().chars().take(ECHO_CHARS));
            let is_echo = Renderer::render(first).contains(&start);
            return Ok(if is_echo { output.offset + first.len() as u64 } else { typed_at });
        }
        timeout(QUIET, stirred).await.ok();
    }
}
