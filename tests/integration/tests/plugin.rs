//! A plugin's tool that launches a job.

use std::sync::Mutex;

use jobs::{BoxError, Starter};
use tool_jobs::{Context, Launch, Reply, Tool};

use crate::harness::spec;

/// It panics if it has no starter left.
#[derive(Default)]
pub(crate) struct Run(Mutex<Option<Starter>>);

impl Run {
    pub(crate) fn new(starter: Starter) -> Self {
        Self(Mutex::new(Some(starter)))
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Args {
    #[serde(default)]
    run_in_background: bool,
    timeout_ms: Option<u64>,
    until: Option<String>,
    notify_on: Option<String>,
}

impl Tool for Run {
    type Args = Args;

    fn name(&self) -> &str {
        "run"
    }

    fn description(&self) -> String {
        "Runs a job.".into()
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let starter = self.0.lock().unwrap().take().unwrap();
        let launch = Launch::default()
            .in_background(args.run_in_background)
            .timeout_ms(args.timeout_ms)
            .until(args.until)
            .notify_on(args.notify_on);
        cx.launch(spec(500), starter, launch).await
    }
}
