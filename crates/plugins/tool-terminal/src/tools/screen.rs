//! `terminal_screen`

use jobs::BoxError;
use schemars::JsonSchema;
use serde::Deserialize;
use tool_jobs::{Context, Effect, Reply, Tool};

use crate::terminals::Terminals;

pub(crate) struct TerminalScreen(pub(crate) Terminals);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    terminal_id: String,
}

impl Tool for TerminalScreen {
    type Args = Args;
    const EFFECT: Effect = Effect::ReadsJobs;

    fn name(&self) -> &str {
        "terminal_screen"
    }

    fn description(&self) -> String {
        "Returns a terminal's screen as a person would see it now.".into()
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let (terminal, job) = self.0.find(cx, &args.terminal_id).await?;
        Ok(Reply::text(terminal.show_screen(cx.output_limit(&job).unwrap_or(usize::MAX))))
    }
}
