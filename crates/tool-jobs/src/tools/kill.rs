//! `job_kill`

use jobs::{BoxError, JobView, Kill, Seen, Status, Watch};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;

use crate::{Context, Effect, Reply, Tool, Value, text};

const MAX_REASON_BYTES: usize = 500;

pub(crate) struct JobKill;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    job_id: String,
    reason: Option<String>,
    /// Block until it has ended, as before a restart.
    #[serde(default)]
    wait: bool,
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
        let (jobs, caller, id) = (cx.jobs(), cx.caller(), args.job_id.trim().parse()?);
        let reason = args.reason.as_ref().map(|reason| text::one_line(reason, MAX_REASON_BYTES));
        let _claim = jobs.claim(caller, id).await?;
        let result = jobs.kill(caller, id, reason.as_deref()).await?;
        if args.wait {
            // The backend's stop deadline ends this wait, unless the client's comes first.
            let ending = jobs.watch(caller, id, Watch::Ending);
            timeout(cx.timeout(Some(u64::MAX)), ending).await.ok().transpose()?;
        }
        let job = jobs.get(caller, id).await?;
        let limit = cx.output_limit(&job).unwrap_or(usize::MAX);
        let line = match (result, job.status) {
            (Kill::AlreadyFinished, _) => with_status(&job, "had already finished", limit),
            (_, Status::Completed) => with_status(&job, "finished before the kill landed", limit),
            (_, Status::Failed) => with_status(&job, "ended", limit),
            (_, Status::Killed) if args.wait => with_status(&job, "ended", limit),
            _ if args.wait => with_status(&job, "has not ended yet", limit),
            _ => format!("requested cancellation of job {id}"),
        };
        if job.status.is_finished() {
            cx.acknowledge(id, Seen::ENDING)?;
        }
        Ok(Reply::new(text::cut(&line, limit), Value::Kill { job, result }))
    }
}

/// The words give way to the status under a small limit.
fn with_status(job: &JobView, words: &str, limit: usize) -> String {
    let start = format!("job {} {words} ", job.id);
    let status = text::status(job, None, limit.saturating_sub(start.len()));
    if start.len() + status.len() <= limit {
        start + &status
    } else {
        format!("job {} {status}", job.id)
    }
}
