//! `job_list`

use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use jobs::{BoxError, Error, Guard, JobId, JobView, Placement, Result, Seen, Watch};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;

use crate::{Context, Effect, Reply, Tool, Value, text};

const MAX_FINISHED_ROWS: usize = 50;
const MAX_IDS: usize = 1000;
/// For a client that names no limit.
const MAX_REPLY_BYTES: usize = 30_000;
/// Enough for the lines below the rows.
const NOTES_BYTES: usize = 200;

pub(crate) struct JobList;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// Block until any job ends or alerts, and list only the new endings and live jobs.
    #[serde(default)]
    wait: bool,
    /// Only these. With wait, block until all have ended.
    #[serde(default)]
    job_ids: Vec<String>,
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
        "Lists your background jobs, with exit code or progress, and age.".into()
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let ids = parse_ids(&args.job_ids)?;
        let mut wait = args.wait.then(|| Wait::new(cx.timeout(args.timeout_ms)));
        let found = match &mut wait {
            _ if !ids.is_empty() => named(cx, &ids, wait.as_mut()).await?,
            Some(wait) => news(cx, wait).await?,
            None => {
                let listing = cx.jobs().list(cx.caller(), MAX_FINISHED_ROWS).await?;
                Found { jobs: listing.jobs, earlier: listing.omitted, expired: Vec::new() }
            }
        };
        Ok(found.into_reply(cx, wait.as_ref()))
    }
}

/// Models also put several ids in one string, and spell a list as Python does.
fn parse_ids(texts: &[String]) -> Result<Vec<JobId>, BoxError> {
    let is_separator = |c: char| c.is_whitespace() || ",[]'\"".contains(c);
    let (mut ids, mut known) = (Vec::new(), HashSet::new());
    for word in texts.iter().flat_map(|text| text.split(is_separator)) {
        if !word.is_empty() && known.insert(word) {
            ids.push(word.parse()?);
        }
        if ids.len() > MAX_IDS {
            return Err(format!("job_ids names more than {MAX_IDS} jobs; split it up").into());
        }
    }
    Ok(ids)
}

struct Wait {
    patience: Duration,
    has_timed_out: bool,
    /// They hold back the notices until the reply has acknowledged its rows.
    claims: Vec<Guard>,
}

impl Wait {
    fn new(patience: Duration) -> Self {
        Self { patience, has_timed_out: false, claims: Vec::new() }
    }

    /// Waits until so many of the `awaited` jobs have ended, or any of them or the `others` alerts.
    /// An error about a job means that it has ended and expired.
    async fn run(&mut self, cx: Context<'_>, awaited: &[JobId], endings: usize, others: &[JobId]) {
        let (jobs, caller) = (cx.jobs(), cx.caller());
        let claims = join_all(awaited.iter().map(|&id| jobs.claim(caller, id))).await;
        self.claims.extend(claims.into_iter().flatten());
        let watch = |id| jobs.watch(caller, id, Watch::Alert).map(move |job| (id, job));
        let mut news =
            FuturesUnordered::from_iter(awaited.iter().chain(others).copied().map(watch));
        let enough = async {
            let mut left = endings;
            while left > 0
                && let Some((id, job)) = news.next().await
                && job.map_or(true, |job| job.status.is_finished())
            {
                left -= usize::from(!others.contains(&id));
            }
        };
        self.has_timed_out = timeout(self.patience, enough).await.is_err();
    }
}

#[derive(Default)]
struct Found {
    jobs: Vec<JobView>,
    /// How many finished jobs there are besides.
    earlier: usize,
    expired: Vec<JobId>,
}

async fn named(cx: Context<'_>, ids: &[JobId], wait: Option<&mut Wait>) -> Result<Found> {
    let look_up = async || {
        let views = join_all(ids.iter().map(|&id| cx.jobs().get(cx.caller(), id))).await;
        views.into_iter().try_fold(Found::default(), |mut found, view| {
            match view {
                Ok(job) => found.jobs.push(job),
                Err(Error::Expired(id)) => found.expired.push(id),
                Err(error) => return Err(error),
            }
            Ok(found)
        })
    };
    // A mistyped id is refused before the wait.
    let before = look_up().await?;
    let Some(wait) = wait else { return Ok(before) };
    wait.run(cx, ids, ids.len(), &[]).await;
    look_up().await
}

/// The untold endings and the live jobs, after a wait unless there is news already.
async fn news(cx: Context<'_>, wait: &mut Wait) -> Result<Found> {
    let list = || cx.jobs().list(cx.caller(), usize::MAX);
    let mut listing = list().await?;
    let (left_running, work): (Vec<_>, Vec<_>) =
        listing.jobs.iter().partition(|job| job.placement == Placement::FollowOn);
    let has_news = work.iter().any(|job| listing.untold.contains(&job.id));
    let [live, left_running] = [work, left_running].map(|jobs| {
        Vec::from_iter(jobs.iter().filter(|job| !job.status.is_finished()).map(|job| job.id))
    });
    if !has_news && !live.is_empty() {
        wait.run(cx, &live, 1, &left_running).await;
        listing = list().await?;
    }
    // The ending of a job that its owner killed counts as told, but it has ended this wait.
    let new = HashSet::<JobId>::from_iter(listing.untold.into_iter().chain(live));
    let is_shown = |job: &JobView| !job.status.is_finished() || new.contains(&job.id);
    let (jobs, told): (Vec<_>, Vec<_>) = listing.jobs.into_iter().partition(is_shown);
    Ok(Found { jobs, earlier: told.len(), expired: Vec::new() })
}

impl Found {
    /// After a wait, this also reports the endings and alerts that the reply has room for.
    fn into_reply(self, cx: Context<'_>, wait: Option<&Wait>) -> Reply {
        let limit = cx.max_reply_bytes().unwrap_or(MAX_REPLY_BYTES);
        let Self { mut jobs, earlier, expired } = self;
        // A wait is for the endings, which come first. A plain list is for the latest jobs.
        if wait.is_none() {
            jobs.reverse();
        }
        let mut room = limit.saturating_sub(NOTES_BYTES);
        let fits = |row: &String| room.checked_sub(row.len() + 1).map(|rest| room = rest).is_some();
        let mut lines = Vec::from_iter(jobs.iter().map(text::row).take_while(fits));
        let unshown = jobs.split_off(lines.len());
        if wait.is_none() {
            jobs.reverse();
            lines.reverse();
        }

        lines.extend(expired.iter().map(|id| format!("{id} has expired")));
        if !unshown.is_empty() {
            let (count, first) = (unshown.len(), unshown[0].id);
            lines
                .push(format!("(no room for {count} more, such as {first}; name them in job_ids)"));
        }
        match wait {
            None if earlier > 0 => {
                lines.push(format!("({earlier} earlier finished jobs not shown)"))
            }
            Some(wait) if wait.has_timed_out => {
                lines.push(format!("(the wait timed out after {})", text::duration(wait.patience)));
            }
            Some(_) if lines.is_empty() && earlier > 0 => {
                lines.push("(no live jobs and no new endings)".into());
            }
            _ => {}
        }
        let text = if lines.is_empty() { "(no background jobs)".into() } else { lines.join("\n") };

        let has_news = |job: &&JobView| job.status.is_finished() || job.alert.is_some();
        for job in jobs.iter().filter(has_news).filter(|_| wait.is_some()) {
            // One that has expired meanwhile is shown all the same.
            cx.acknowledge(job.id, Seen::of(job, 0..0)).ok();
        }
        let omitted = earlier + unshown.iter().filter(|job| job.status.is_finished()).count();
        Reply::new(text::cut(&text, limit), Value::List { jobs, omitted })
    }
}
