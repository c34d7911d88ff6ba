//! `job_output`

use std::time::Duration;

use jobs::{BoxError, JobId, Result, Watch};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::{Instant, timeout};

use crate::output::{self, Footer, Match, Search};
use crate::{Context, Effect, Reply, Tool};

pub(crate) struct JobOutput;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    job_id: String,
    /// Block until the job ends.
    #[serde(default)]
    wait: bool,
    /// Longest wait. A timeout leaves the job running.
    timeout_ms: Option<u64>,
    /// Regex. Wait, but also return once an unread line matches, such as a server's ready message.
    until: Option<String>,
    /// Page forward from this byte offset, read or not.
    from: Option<u64>,
    /// Regex. List the matching lines of all output, with their byte offsets.
    grep: Option<String>,
}

impl Tool for JobOutput {
    type Args = Args;
    const EFFECT: Effect = Effect::ReadsJobs;

    fn name(&self) -> &str {
        "job_output"
    }

    fn description(&self) -> String {
        "Returns a background job's output since your last read, then its status. Long output is \
         cut to its start and end; from and grep reach the rest, and consume nothing."
            .into()
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let (jobs, caller, id) = (cx.jobs(), cx.caller(), args.job_id.trim().parse()?);
        let patience = cx.timeout(args.timeout_ms);
        let is_browsing = args.from.is_some() || args.grep.is_some();
        if let Some(pattern) = &args.until {
            if is_browsing {
                return Err(
                    "until waits for unread output, so it cannot go with from or grep".into()
                );
            }
            let _claim = jobs.claim(caller, id).await?;
            let search = Search::new("until", pattern, jobs.get(caller, id).await?.output.cursor)?;
            // Boxed, here and below, to keep the future of a plain read small.
            let (matched, remark) = Box::pin(await_match(cx, id, search, patience)).await?;
            return Ok(output::read(cx, id, Footer::Status(Some(remark)), matched.as_ref()).await?);
        }

        let from = args.from.unwrap_or(0);
        let search = args.grep.map(|pattern| Search::new("grep", &pattern, from)).transpose()?;
        let _claim = if args.wait { Some(jobs.claim(caller, id).await?) } else { None };
        if args.wait {
            timeout(patience, jobs.watch(caller, id, Watch::Ending)).await.ok().transpose()?;
        }
        if !is_browsing {
            return Ok(output::read(cx, id, Footer::Status(None), None).await?);
        }
        let job = jobs.get(caller, id).await?;
        Ok(match search {
            Some(search) => Box::pin(output::grep(cx, job, search)).await?,
            None => Box::pin(output::page(cx, job, from)).await?,
        })
    }
}

/// The match, if one came, and the remark for the status line.
pub(crate) async fn await_match(
    cx: Context<'_>,
    id: JobId,
    mut search: Search,
    patience: Duration,
) -> Result<(Option<Match>, &'static str)> {
    let began = Instant::now();
    let mut job = cx.jobs().get(cx.caller(), id).await?;
    loop {
        // What has been printed is searched in full, however short the wait.
        if let Some(found) = search.next(cx, &job).await? {
            return Ok((Some(found), "pattern matched"));
        }
        if job.status.is_finished() {
            return Ok((None, "pattern not seen"));
        }
        let left = patience.saturating_sub(began.elapsed());
        let more = cx.jobs().watch(cx.caller(), id, Watch::OutputPast(search.position()));
        match timeout(left, more).await {
            Ok(grown) if !left.is_zero() => job = grown?,
            _ => return Ok((None, "timed out, pattern not seen")),
        }
    }
}
