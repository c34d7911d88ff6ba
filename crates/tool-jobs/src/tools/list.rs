//! `job_list`

use std::time::Duration;

use futures_util::future::select_all;
use jobs::{BoxError, Listing, Result, Seen, Watch};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Context, Effect, Reply, Tool, Value, text};

const MAX_FINISHED_ROWS: usize = 50;

pub(crate) struct JobList;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// First block until any live job ends.
    #[serde(default)]
    wait: bool,
    /// Longest wait.
    timeout_ms: Option<u64>,
}

impl Tool for JobList {
    type Args = Args;
    const EFFECT: Effect = Effect::ReadsJobs;

    fn name(&self) -> &str {
        "job_list"
    }

    fn description(&self) -> String {
        "Lists your background jobs: the live ones, and those that finished last.".into()
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let mut listing = cx.jobs().list(cx.caller(), MAX_FINISHED_ROWS).await?;
        if args.wait {
            listing = await_an_ending(cx, listing, cx.timeout(args.timeout_ms)).await?;
        }
        let Listing { jobs, omitted, .. } = listing;
        let mut rows = Vec::from_iter(jobs.iter().map(text::row));
        if omitted > 0 {
            rows.push(format!("({omitted} earlier finished jobs not shown)"));
        }
        let text = if rows.is_empty() { "(no background jobs)".into() } else { rows.join("\n") };
        Ok(Reply::new(text, Value::List { jobs, omitted }))
    }
}

/// Waits unless there is news already, and reports the endings in the listing that it returns.
async fn await_an_ending(cx: Context<'_>, before: Listing, patience: Duration) -> Result<Listing> {
    let (jobs, caller) = (cx.jobs(), cx.caller());
    let live = Vec::from_iter(before.jobs.iter().filter(|job| !job.status.is_finished()));
    // Below, an error about one job means that it has ended and expired, which ends the wait.
    let mut claims = Vec::new();
    if before.untold.is_empty() && !live.is_empty() {
        for job in &live {
            claims.push(jobs.claim(caller, job.id).await);
        }
        let endings = live.iter().map(|job| jobs.watch(caller, job.id, Watch::Ending));
        tokio::time::timeout(patience, select_all(endings)).await.ok();
    }
    let after = jobs.list(caller, MAX_FINISHED_ROWS).await?;
    if !after.untold.is_empty() {
        for job in after.jobs.iter().filter(|job| job.status.is_finished()) {
            jobs.acknowledge(caller, job.id, Seen::ENDING).await.ok();
        }
    }
    Ok(after)
}
