//! Waiting for a line.

use std::iter::once;
use std::time::Duration;

use futures_util::future::select_all;
use jobs::{Caller, JobId, JobRegistry, JobView, Result, Watch};
use tokio::time::{Instant, timeout};

use super::pages::Pages;
use super::search::{Deadline, Found, Match, Pattern, Search};
use crate::Context;

/// How far a line that a read broke off is followed into the unread output.
const BROKEN_LINE_BYTES: u64 = 4096;

/// How a wait for a line ended.
#[derive(Debug)]
pub(crate) struct Waited {
    pub(crate) found: Option<Match>,
    /// For the status line.
    pub(crate) remark: String,
}

/// Waits until an unread line matches, the job ends, or the time is up. With `heeds_alert`, a new
/// alert ends the wait too. Nothing is consumed.
pub(crate) async fn until(
    cx: Context<'_>,
    id: JobId,
    pattern: &Pattern,
    patience: Duration,
    heeds_alert: bool,
) -> Result<Waited> {
    let (jobs, caller) = (&**cx.jobs(), cx.caller());
    let job = jobs.get(caller, id).await?;
    let cursor = job.output.cursor;
    let heeds_alert = heeds_alert && job.alert.is_none();
    let search = Search::new(pattern, cursor);
    let (found, job) = wait(jobs, caller, job, search, patience, heeds_alert).await?;
    let was_cut_short = job.status.is_finished() || (heeds_alert && job.alert.is_some());
    let mut remark = match found {
        Found::Line(line) => {
            return Ok(Waited { found: Some(line), remark: "pattern matched".into() });
        }
        Found::OutOfTime(offset) => format!("timed out, pattern searched only to offset {offset}"),
        _ if was_cut_short => "pattern not seen".to_owned(),
        _ => "timed out, pattern not seen".to_owned(),
    };
    if let Some(offset) = last_match_before(cx, job, pattern, cursor).await? {
        remark += &format!("; it matched earlier, at offset {offset}");
    }
    Ok(Waited { found: None, remark })
}

impl Pattern {
    /// Waits for a matching line from offset `from` on, or returns `false` if the job ends with none.
    ///
    /// This is cancel safe, gives way to other tasks, and consumes nothing.
    pub async fn appears(
        &self,
        jobs: &dyn JobRegistry,
        caller: Caller<'_>,
        id: JobId,
        from: u64,
    ) -> Result<bool> {
        let job = jobs.get(caller, id).await?;
        let search = Search::new(self, from);
        let (found, _) = wait(jobs, caller, job, search, Duration::MAX, false).await?;
        Ok(matches!(found, Found::Line(_)))
    }
}

/// Returns where the search stopped, and the job as it was last seen.
async fn wait(
    jobs: &dyn JobRegistry,
    caller: Caller<'_>,
    mut job: JobView,
    mut search: Search,
    patience: Duration,
    heeds_alert: bool,
) -> Result<(Found, JobView)> {
    let (began, deadline) = (Instant::now(), Deadline::after(patience));
    let mut is_late = false;
    loop {
        let deadline = deadline.max(Deadline::after(Duration::ZERO));
        let found = search.next_line(Pages { jobs, caller, job: &job }, deadline).await?;
        let has_news = job.status.is_finished() || (heeds_alert && job.alert.is_some());
        if is_late || has_news || !matches!(found, Found::End) {
            return Ok((found, job));
        }
        let left = patience.saturating_sub(began.elapsed());
        let more = jobs.watch(caller, job.id, Watch::OutputPast(search.position()));
        let alert = heeds_alert.then(|| jobs.watch(caller, job.id, Watch::Alert));
        match timeout(left, select_all(once(more).chain(alert))).await {
            Ok((grown, ..)) => (job, is_late) = (grown?, left.is_zero()),
            Err(_elapsed) => return Ok((found, job)),
        }
    }
}

/// The latest line that matches among those that were read, as far as a short search can tell.
async fn last_match_before(
    cx: Context<'_>,
    mut job: JobView,
    pattern: &Pattern,
    cursor: u64,
) -> Result<Option<u64>> {
    if cursor == 0 {
        return Ok(None);
    }
    job.output.end = job.output.end.min(cursor.saturating_add(BROKEN_LINE_BYTES));
    let (pages, deadline) = (Pages::new(cx, &job), Deadline::after(Duration::ZERO));
    let (mut search, mut last) = (Search::new(pattern, 0), None);
    while let Found::Line(found) = search.next_line(pages, deadline).await?
        && found.offset < cursor
    {
        last = Some(found.offset);
    }
    Ok(last)
}
