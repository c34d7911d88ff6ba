//! `notify_on`: an alert for unread lines that match.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use jobs::{Alert, Caller, Error, Fact, JobRegistry, JobView, Result, Watch};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, timeout};

use super::owner_of;
use crate::output::{Match, Pattern, Tally};

/// An alert waits this long after its line, for the rest of a traceback, or for the job's ending.
pub(crate) const SETTLE_TIME: Duration = Duration::from_millis(200);

/// The [`Fact`] of a watched job: the pattern whose lines raise an alert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NotifyOn(String);

impl Fact for NotifyOn {
    const NAME: &'static str = "notify_on";
}

impl NotifyOn {
    /// What a model sends to end a watch.
    pub(crate) const OFF: &str = "off";

    pub(crate) async fn new(pattern: String) -> Result<Self, String> {
        Pattern::new(Self::NAME, &pattern).await?;
        Ok(Self(pattern))
    }
}

/// One job's matching lines, as its watcher and its reads share them.
pub(super) struct Lines {
    pub(super) pattern: NotifyOn,
    /// Made on first use, since a pattern can take a while to compile.
    tally: Mutex<Option<Tally>>,
    pub(super) was_read: Notify,
}

impl Lines {
    pub(super) fn new(pattern: NotifyOn) -> Self {
        Self { pattern, tally: Mutex::default(), was_read: Notify::new() }
    }

    /// The first unread line that matches.
    pub(super) async fn first(
        &self,
        jobs: &dyn JobRegistry,
        caller: Caller<'_>,
        job: &JobView,
    ) -> Result<Option<Match>> {
        loop {
            let (first, position) = self
                .count(jobs, caller, job, |tally| (tally.first().cloned(), tally.position()))
                .await?;
            if first.is_some() || position >= job.output.end {
                return Ok(first);
            }
        }
    }

    async fn count<T>(
        &self,
        jobs: &dyn JobRegistry,
        caller: Caller<'_>,
        job: &JobView,
        ask: impl FnOnce(&Tally) -> T,
    ) -> Result<T> {
        let mut slot = self.tally.lock().await;
        let tally = match &mut *slot {
            Some(tally) => tally,
            None => {
                let pattern = Pattern::new(NotifyOn::NAME, &self.pattern.0).await;
                slot.insert(Tally::new(&pattern.map_err(Error::InvalidConfig)?))
            }
        };
        tally.update(jobs, caller, job).await?;
        Ok(ask(tally))
    }

    /// Keeps the job's alert in step with its unread lines, until it ends.
    pub(super) async fn watch(&self, jobs: &dyn JobRegistry, started: &JobView) -> Result<()> {
        let (caller, id) = (owner_of(started), started.id);
        let (mut job, mut raised, mut due) = (jobs.get(caller, id).await?, None, None);
        while !job.status.is_finished() {
            let summary =
                |tally: &Tally| (tally.first().map(|_| tally.summary()), tally.position());
            let (summary, position) = self.count(jobs, caller, &job, summary).await?;
            // Tied to the cursor, it is told once however the count grows, and any read ends it.
            let alert = summary.map(|summary| {
                let why = format!("{summary} notify_on");
                Alert::new(why).about(NotifyOn::NAME).for_output_at(job.output.cursor)
            });
            let mut patience = Duration::MAX;
            match alert.filter(|alert| raised.as_ref() != Some(alert)) {
                None => due = None,
                Some(alert) => {
                    let now = Instant::now();
                    patience = *due.get_or_insert(now + SETTLE_TIME) - now;
                    if patience.is_zero() {
                        jobs.alert(caller, id, alert.clone()).await?;
                        (raised, due, patience) = (Some(alert), None, Duration::MAX);
                    }
                }
            }
            let more = jobs.watch(caller, id, Watch::OutputPast(position));
            job = match timeout(patience, select(more, pin!(self.was_read.notified()))).await {
                Ok(Either::Left((grown, _))) => grown?,
                _ => jobs.get(caller, id).await?,
            };
        }
        Ok(())
    }
}
