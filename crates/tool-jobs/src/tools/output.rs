//! `job_output`

use std::time::Duration;

use jobs::{BoxError, Facts, JobId, Watch};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;

use crate::output::{self, Footer, Pattern, Read};
use crate::watch::{NotifyOn, SETTLE_TIME};
use crate::{Context, Effect, Reply, Tool};

pub(crate) struct JobOutput;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    job_id: String,
    /// Block until the job ends or alerts.
    #[serde(default)]
    wait: bool,
    /// Longest wait. The job keeps running.
    timeout_ms: Option<u64>,
    /// Regex. Wait until an unread line matches, or the job ends.
    until: Option<String>,
    /// Show only this many last lines, and skip the rest.
    tail: Option<usize>,
    /// Regex. From now on, alert you to unread lines that match. "off" stops it.
    notify_on: Option<String>,
    /// Page forward from this byte offset, read or not.
    from: Option<u64>,
    /// Regex. List the matching lines of all output, with their offsets.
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
        let Args { wait, tail, from, .. } = args;
        // A model that fills in every number sends this for "all".
        let tail = tail.filter(|&lines| lines > 0);
        let is_browsing = from.is_some() || args.grep.is_some();
        if is_browsing && (args.until.is_some() || tail.is_some()) {
            let name = if args.until.is_some() { "until" } else { "tail" };
            return Err(
                format!("{name} is for unread output, so it cannot go with from or grep").into()
            );
        }
        let (until, grep) =
            (compile("until", args.until).await?, compile("grep", args.grep).await?);
        let sets_watch = match args.notify_on {
            Some(pattern) => Box::pin(set_watch(cx, id, pattern)).await?,
            None => false,
        };

        let patience = cx.timeout(args.timeout_ms);
        let _claim =
            if wait || until.is_some() { Some(jobs.claim(caller, id).await?) } else { None };
        if wait && until.is_none() {
            timeout(patience, news(cx, id, is_browsing)).await.ok().transpose()?;
        }
        let how = Read { tail, ..Read::default() };
        // Boxed, to keep the future of a plain read small.
        let reply = match until {
            Some(pattern) => Box::pin(show_match(cx, id, &pattern, patience, how)).await?,
            None if is_browsing => Box::pin(browse(cx, id, from, grep, args.timeout_ms)).await?,
            None => cx.show(id, how).await?,
        };
        Ok(Reply { sets_watch, ..reply })
    }
}

/// Waits until the job has ended, or needs the read that follows.
async fn news(cx: Context<'_>, id: JobId, is_browsing: bool) -> jobs::Result<()> {
    let (jobs, caller) = (cx.jobs(), cx.caller());
    // Browsing withdraws no alert, so the same one would cut short every such wait.
    if is_browsing {
        return jobs.watch(caller, id, Watch::Ending).await.map(drop);
    }
    // Once a notice has told of unread lines, no alert comes until they are read.
    let job = jobs.get(caller, id).await?;
    let unread = Box::pin(cx.tools.watches.first_match(cx, &job)).await?;
    let patience = if unread.is_some() { SETTLE_TIME } else { Duration::MAX };
    timeout(patience, jobs.watch(caller, id, Watch::Alert)).await.ok().transpose().map(drop)
}

/// Returns whether the job now has a watch.
async fn set_watch(cx: Context<'_>, id: JobId, pattern: String) -> Result<bool, BoxError> {
    let is_on = pattern != NotifyOn::OFF;
    let facts = match is_on {
        true => Facts::of(&NotifyOn::new(pattern).await?),
        false => Facts::default().without::<NotifyOn>(),
    };
    cx.jobs().set_facts(cx.caller(), id, facts).await?;
    Ok(is_on)
}

async fn compile(argument: &str, pattern: Option<String>) -> Result<Option<Pattern>, String> {
    match pattern {
        Some(pattern) => Box::pin(Pattern::new(argument, &pattern)).await.map(Some),
        None => Ok(None),
    }
}

async fn show_match(
    cx: Context<'_>,
    id: JobId,
    pattern: &Pattern,
    patience: Duration,
    how: Read<'_>,
) -> jobs::Result<Reply> {
    let waited = output::until(cx, id, pattern, patience, true).await?;
    let (footer, matches) = (Footer::Status(Some(&waited.remark)), waited.found.as_slice());
    cx.show(id, Read { footer, matches, ..how }).await
}

async fn browse(
    cx: Context<'_>,
    id: JobId,
    from: Option<u64>,
    grep: Option<Pattern>,
    timeout_ms: Option<u64>,
) -> jobs::Result<Reply> {
    let (job, from) = (cx.jobs().get(cx.caller(), id).await?, from.unwrap_or(0));
    match grep {
        Some(pattern) => output::grep(cx, job, &pattern, from, cx.timeout(timeout_ms)).await,
        None => output::page(cx, job, from).await,
    }
}
