//! `terminal_send`

use jobs::{BoxError, JobSpec, Status, Watch};
use jobs_process::Proposal;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;
use tool_jobs::{Context, Launch, Pattern, Reply, Tool, Value};

use super::OUTPUT_LIMIT_BYTES;
use crate::keys::Keys;
use crate::send::{self, Unfinished};
use crate::terminal::Terminal;
use crate::terminals::Terminals;
use crate::until::Until;

const MAX_TEXT_BYTES: usize = 1024 * 1024;
const FOREGROUND_MS: u64 = 30_000;

pub(crate) struct TerminalSend(pub(crate) Terminals);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    terminal_id: String,
    /// Control characters are keys: \u0003 is Ctrl-C, \u0004 Ctrl-D, \u001b Escape.
    text: String,
    /// Press Enter after the text. Default true.
    submit: Option<bool>,
    /// Regex: wait for this line, if the program's readiness cannot be seen.
    until: Option<String>,
    /// Default 30000. It never interrupts the program.
    timeout_ms: Option<u64>,
    /// Return a job id at once.
    #[serde(default)]
    run_in_background: bool,
}

impl Tool for TerminalSend {
    type Args = Args;

    fn name(&self) -> &str {
        "terminal_send"
    }

    fn description(&self) -> String {
        "Types into a terminal once its program is ready, and returns the new output when it waits \
         for input, exits, or is quiet (it may still be working). Past timeout_ms the send goes on \
         as a background job; job_kill on that presses Ctrl-C. One send at a time."
            .into()
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let (agent, tool, text) = (cx.agent, self.name(), &*args.text);
        if text.len() > MAX_TEXT_BYTES {
            let len = text.len();
            return Err(format!("text is {len} bytes, over the limit of 1 MiB; split it up").into());
        }
        let (terminal, _) = self.0.find(cx, &args.terminal_id).await?;
        let pattern = match args.until.as_deref() {
            Some(source) => Some(Pattern::new("until", source).await?),
            None => None,
        };
        let proposal = Proposal::new(agent, tool, text).with_extensions(cx.extensions());
        self.0.launcher.review(proposal.typed_into(&terminal.command)).await?;
        outwait_killed_send(cx, &terminal).await;

        // Never the text: whether a prompt hides it cannot be known behind ssh or a line editor.
        let label = format!("input to {}", terminal.id());
        let spec = JobSpec::new(self.0.send_kind, label).output_limit(OUTPUT_LIMIT_BYTES);
        let spec = spec.with_fact(&terminal.display.lock().screen.size().as_fact());
        let patience_ms = args.timeout_ms.or(Some(FOREGROUND_MS));
        let until = pattern.map(|pattern| Until::new(pattern, cx.timeout(patience_ms)));
        let keys = Keys::new(text, args.submit.unwrap_or(true));
        let launch = Launch::default()
            .in_background(args.run_in_background)
            .timeout_ms(if args.run_in_background { args.timeout_ms } else { patience_ms });
        let reply = cx.launch(spec, send::starter(cx, terminal, keys, until), launch).await?;
        Ok(without_false_completion(reply))
    }
}

/// A send that was killed keeps the keyboard until its Ctrl-C has had its effect.
async fn outwait_killed_send(cx: Context<'_>, terminal: &Terminal) {
    let (jobs, caller, holder) = (cx.jobs(), cx.caller(), terminal.keyboard.lock().holder);
    if let Some(id) = holder
        && jobs.get(caller, id).await.is_ok_and(|send| send.status == Status::Stopping)
    {
        timeout(cx.timeout(None), jobs.watch(caller, id, Watch::Ending)).await.ok();
    }
}

/// `completed` is true of the send, but a model would take it for its command.
fn without_false_completion(mut reply: Reply) -> Reply {
    const COMPLETED: &str = "[status: completed, ";
    if let Value::Output { job, .. } = &reply.value
        && job.facts.get::<Unfinished>().is_some()
    {
        let start = reply.text.rfind('\n').map_or(0, |end| end + 1);
        if reply.text[start..].starts_with(COMPLETED) {
            reply.text.replace_range(start..start + COMPLETED.len(), "[");
        }
    }
    reply
}
