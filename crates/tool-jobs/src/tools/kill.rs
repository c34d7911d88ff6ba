//! `job_kill`

use jobs::{BoxError, Kill};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Context, Effect, Reply, Tool, Value, text};

const MAX_REASON_BYTES: usize = 500;

pub(crate) struct JobKill;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    job_id: String,
    /// Why, for the job's final status.
    reason: Option<String>,
}

impl Tool for JobKill {
    type Args = Args;
    const EFFECT: Effect = Effect::StopsJobs;

    fn name(&self) -> &str {
        "job_kill"
    }

    fn description(&self) -> String {
        "Asks a background job to stop, with all that it started. Its output stays readable.".into()
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let id = args.job_id.trim().parse()?;
        let reason = args.reason.as_ref().map(|reason| text::one_line(reason, MAX_REASON_BYTES));
        let result = cx.jobs().kill(cx.caller(), id, reason.as_deref()).await?;
        let job = cx.jobs().get(cx.caller(), id).await?;
        let limit = text::limit(&job);
        let line = match result {
            Kill::Requested => format!("requested cancellation of job {id}"),
            Kill::AlreadyFinished => {
                let start = format!("job {id} had already finished ");
                let status = text::status(&job, None, limit.saturating_sub(start.len()));
                let fits = start.len() + status.len() <= limit;
                if fits { start + &status } else { format!("job {id} {status}") }
            }
        };
        Ok(Reply::new(text::cut(&line, limit).into_owned(), Value::Kill { job, result }))
    }
}
