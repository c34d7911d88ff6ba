//! `terminal_send`

use jobs::{BoxError, JobSpec};
use jobs_process::Proposal;
use schemars::JsonSchema;
use serde::Deserialize;
use tool_jobs::{Context, Reply, Tool};

use crate::keys::Keys;
use crate::send;
use crate::terminals::Terminals;

const MAX_TEXT_BYTES: usize = 1024 * 1024;
const FOREGROUND_MS: u64 = 30_000;
const OUTPUT_LIMIT_BYTES: usize = 256 * 1024;

pub(crate) struct TerminalSend(pub(crate) Terminals);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    terminal_id: String,
    /// Control characters are keys: \u0003 is Ctrl-C, \u0004 Ctrl-D, \u001b Escape.
    text: String,
    /// Press Enter after the text. Default true.
    submit: Option<bool>,
    /// How long to stay in the foreground. Default 30000. It never interrupts the program.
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
        "Types into a terminal once its program is ready, and returns the new output when the \
         program is waiting for input, has exited, or is quiet (unconfirmed: it may still be \
         working). Past timeout_ms the send goes on as a background job, and job_kill on that \
         presses Ctrl-C. One send at a time per terminal."
            .into()
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let (agent, tool, text) = (cx.agent, self.name(), &*args.text);
        if text.len() > MAX_TEXT_BYTES {
            let len = text.len();
            return Err(format!("text is {len} bytes, over the limit of 1 MiB; split it up").into());
        }
        let terminal = self.0.find(cx, &args.terminal_id).await?;
        let proposal = Proposal::new(agent, tool, text).with_extensions(cx.extensions());
        self.0.launcher.review(proposal.typed_into(&terminal.command)).await?;

        // Never the text: whether a prompt hides it cannot be known behind ssh or a line editor.
        let label = format!("input to {}", terminal.id());
        let spec = JobSpec::new(self.0.send_kind, label).output_limit(OUTPUT_LIMIT_BYTES);
        let starter = send::starter(cx, terminal, Keys::new(text, args.submit.unwrap_or(true)));
        Ok(if args.run_in_background {
            cx.run_in_background(spec, starter).await?
        } else {
            let patience = cx.timeout(args.timeout_ms.or(Some(FOREGROUND_MS)));
            cx.run_in_foreground(spec, starter, patience).await?
        })
    }
}
