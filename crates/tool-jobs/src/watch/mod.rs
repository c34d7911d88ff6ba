//! The alerts that a model asks for: matching lines, and a job that overruns.
//!
//! What it asked is a fact about the job, which a backend can store. A listener keeps a task running
//! for each such fact, so a new watch, a changed one and one from before a restart start alike.

mod lines;
mod overdue;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use jobs::{
    Caller, CancellationToken, Change, JobId, JobRegistry, JobView, Listener, Placement, Result,
};
use parking_lot::Mutex;

use self::lines::Lines;
pub use self::lines::NotifyOn;
pub(crate) use self::lines::SETTLE_TIME;
pub(crate) use self::overdue::DueAfterMs;
use crate::Context;
use crate::output::Match;

pub(crate) struct Watches {
    jobs: Arc<dyn JobRegistry>,
    timers: Mutex<HashMap<JobId, Task>>,
    lines: Mutex<HashMap<JobId, Watched>>,
}

/// The lines outlive the task until the job is read, since the first match may be in output that is
/// no longer retained.
type Watched = (Arc<Lines>, Option<Task>);

/// Runs until it is dropped.
struct Task(CancellationToken);

impl Task {
    /// An error means that the job or the backend is gone, and with it all there was to watch.
    fn spawn(work: impl Future<Output = Result<()>> + Send + 'static) -> Self {
        let stop = CancellationToken::new();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(stop.clone().run_until_cancelled_owned(work));
        }
        Self(stop)
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Watches {
    pub(crate) fn new(jobs: Arc<dyn JobRegistry>) -> Arc<Self> {
        Arc::new(Self { jobs, timers: Mutex::default(), lines: Mutex::default() })
    }

    pub(crate) fn listener(self: &Arc<Self>) -> Arc<dyn Listener> {
        let watches = Arc::downgrade(self);
        Arc::new(move |change, job: &JobView| {
            // A job with no facts has no watch, unless this update has just ended it.
            let matters = !job.facts.is_empty() || change == Change::Updated;
            if matters && let Some(watches) = Weak::upgrade(&watches) {
                watches.on_change(change, job);
            }
        })
    }

    /// The first unread line of `job` that its watch matches.
    pub(crate) async fn first_match(
        &self,
        cx: Context<'_>,
        job: &JobView,
    ) -> Result<Option<Match>> {
        let Some(pattern) = job.facts.get() else { return Ok(None) };
        let watched = self.lines.lock().get(&job.id).map(|(lines, _)| Arc::clone(lines));
        let lines = watched.filter(|lines| lines.pattern == pattern);
        let lines = lines.unwrap_or_else(|| Arc::new(Lines::new(pattern)));
        lines.first(&**cx.jobs(), cx.caller(), job).await
    }

    /// Moving a cursor is no event, so the reader has to say it.
    pub(crate) fn was_read(&self, id: JobId) {
        let mut all = self.lines.lock();
        match all.get(&id) {
            Some((lines, Some(_watcher))) => lines.was_read.notify_one(),
            Some((_, None)) => drop(all.remove(&id)),
            None => {}
        }
    }

    fn on_change(&self, change: Change, job: &JobView) {
        match change {
            Change::Started => {
                self.watch_age(job);
                self.watch_lines(job);
            }
            Change::Updated if !job.status.is_finished() => {
                if job.facts.get::<DueAfterMs>().is_none() {
                    self.timers.lock().remove(&job.id);
                }
                self.watch_lines(job);
            }
            Change::Settled => {
                self.timers.lock().remove(&job.id);
                self.lines.lock().entry(job.id).and_modify(|(_, watcher)| *watcher = None);
            }
            Change::Removed => {
                self.timers.lock().remove(&job.id);
                self.lines.lock().remove(&job.id);
            }
            _ => {}
        }
    }

    fn watch_age(&self, job: &JobView) {
        // A follow-on job has its predecessor's facts, but nobody expects it to end.
        let due = job.facts.get::<DueAfterMs>().filter(|_| job.placement != Placement::FollowOn);
        if let Some(due) = due {
            let (id, jobs, job) = (job.id, Arc::clone(&self.jobs), job.clone());
            let timer = Task::spawn(async move { due.watch(&*jobs, &job).await });
            self.timers.lock().insert(id, timer);
        }
    }

    fn watch_lines(&self, job: &JobView) {
        let (pattern, mut all) = (job.facts.get::<NotifyOn>(), self.lines.lock());
        if all.get(&job.id).map(|(lines, _)| &lines.pattern) == pattern.as_ref() {
            return;
        }
        let Some(pattern) = pattern else { return drop(all.remove(&job.id)) };
        let (id, lines) = (job.id, Arc::new(Lines::new(pattern)));
        let (watched, jobs, job) = (Arc::clone(&lines), Arc::clone(&self.jobs), job.clone());
        let watcher = Task::spawn(async move { watched.watch(&*jobs, &job).await });
        all.insert(id, (lines, Some(watcher)));
    }
}

fn owner_of(job: &JobView) -> Caller<'_> {
    job.owner.as_ref().map_or(Caller::Anonymous, Caller::Session)
}
