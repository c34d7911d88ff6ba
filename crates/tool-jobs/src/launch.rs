//! Starting a job from a tool, in the background or the foreground.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use jobs::{AgentId, BoxError, JobId, JobRegistry, JobSpec, Result, Starter, Watch};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use crate::output::{self, Footer, Match, Pattern, Read};
use crate::watch::{DueAfterMs, NotifyOn};
use crate::{Context, Reply, Value, text};

/// A job that ends this soon after its `until` line gets its status, and does not read as started.
const LAST_WORDS: Duration = Duration::from_millis(100);

/// How a model wants a job started. A tool passes on its arguments as they came, and
/// [`Context::launch`] gives them the same meaning for every kind of job.
///
/// ```
/// let launch = tool_jobs::Launch::default().until(Some("listening on".into()));
/// assert!(launch.is_watched());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Launch {
    in_background: bool,
    timeout_ms: Option<u64>,
    until: Option<String>,
    notify_on: Option<String>,
}

impl Launch {
    /// The job takes a slot, and the call answers at once unless it waits [`until`](Self::until).
    pub fn in_background(self, in_background: bool) -> Self {
        Self { in_background, ..self }
    }

    /// How long the call waits. If it does not wait, a job that runs longer raises an alert, unless
    /// it listens on a port. It never stops the job.
    pub fn timeout_ms(self, timeout_ms: Option<u64>) -> Self {
        Self { timeout_ms, ..self }
    }

    /// The call answers at the first line that matches this regex, and the job goes on.
    pub fn until(self, until: Option<String>) -> Self {
        Self { until, ..self }
    }

    /// Unread lines that match this regex raise an alert. `"off"` is the same as none.
    pub fn notify_on(self, notify_on: Option<String>) -> Self {
        Self { notify_on: notify_on.filter(|pattern| pattern != NotifyOn::OFF), ..self }
    }

    /// Whether a pattern waits for the job's lines, so that its producer must not buffer them.
    pub fn is_watched(&self) -> bool {
        self.until.is_some() || self.notify_on.is_some()
    }
}

fn started(id: JobId) -> String {
    format!("started background job {id}")
}

impl Context<'_> {
    /// Starts a job that the calling agent owns, as `launch` says. A bad pattern is refused before
    /// anything runs. Without patterns this is one of the next two methods.
    pub async fn launch(
        self,
        mut spec: JobSpec,
        starter: Starter,
        launch: Launch,
    ) -> Result<Reply, BoxError> {
        let Launch { in_background, timeout_ms, until, notify_on } = launch;
        let until = match until {
            Some(pattern) => Some(Pattern::new("until", &pattern).await?),
            None => None,
        };
        let mut sets_watch = notify_on.is_some();
        if let Some(pattern) = notify_on {
            spec = spec.with_fact(&NotifyOn::new(pattern).await?);
        }
        let patience = self.timeout(timeout_ms);
        let reply = if !in_background {
            self.attend(spec, starter, until, patience).await?
        } else if until.is_some() {
            let id = self.jobs().start(spec.owned_by(self.agent), starter).await?;
            let _claim = self.jobs().claim(self.caller(), id).await?;
            self.stay_with(id, until, patience).await?
        } else {
            if let Some(ms @ 1..) = timeout_ms {
                (spec, sets_watch) = (spec.with_fact(&DueAfterMs(ms)), true);
            }
            self.run_in_background(spec, starter).await?
        };
        Ok(Reply { sets_watch, ..reply })
    }

    /// Starts a job that the calling agent owns, and answers `started background job <id>`.
    pub async fn run_in_background(self, spec: JobSpec, starter: Starter) -> Result<Reply> {
        let id = self.jobs().start(spec.owned_by(self.agent), starter).await?;
        Ok(Reply { is_plain_start: true, ..Reply::new(started(id), Value::Started(id)) })
    }

    /// Runs a job that the calling agent owns, and answers with its output and status. This works
    /// at the job limit too. The job is listed afterwards only if the answer left output out.
    ///
    /// A job that outlasts `patience` moves to the background, even with no slot free. The answer is
    /// then its output so far, that it is still running, and `started background job <id>`.
    ///
    /// Dropping the future stops the job. It is then listed, and its output stays readable.
    pub async fn run_in_foreground(
        self,
        spec: JobSpec,
        starter: Starter,
        patience: Duration,
    ) -> Result<Reply> {
        self.attend(spec, starter, None, self.within_client_limit(patience)).await
    }

    /// Answers with a background job's unread output and `started background job <id>`, or with its
    /// status if it has ended. Await nothing after it.
    pub async fn report_start(self, id: JobId) -> Result<Reply> {
        if self.jobs().get(self.caller(), id).await?.status.is_finished() {
            return self.show(id, Read::default()).await;
        }
        self.show_start(id, String::new(), &[]).await
    }

    async fn attend(
        self,
        spec: JobSpec,
        starter: Starter,
        until: Option<Pattern>,
        patience: Duration,
    ) -> Result<Reply> {
        let (attendance, starter) = Attendance::begin(self, starter);
        let id = self.jobs().start(spec.owned_by(self.agent).in_foreground(), starter).await?;
        let reply = self.stay_with(id, until, patience).await?;
        attendance.end(matches!(reply.value, Value::Output { is_abridged: true, .. }));
        Ok(reply)
    }

    /// Waits for the ending, a match or the time, and leaves a job that goes on in the background.
    async fn stay_with(
        self,
        id: JobId,
        until: Option<Pattern>,
        patience: Duration,
    ) -> Result<Reply> {
        let (jobs, caller) = (self.jobs(), self.caller());
        let began = Instant::now();
        let (matched, unmet) = if let Some(pattern) = until {
            let waited = Box::pin(output::until(self, id, &pattern, patience, false)).await?;
            if waited.found.is_some() {
                let ending = jobs.watch(caller, id, Watch::Ending);
                timeout(self.within_client_limit(LAST_WORDS), ending).await.ok().transpose()?;
            }
            let unmet = waited.found.is_none().then_some(waited.remark);
            (waited.found, unmet)
        } else {
            timeout(patience, jobs.watch(caller, id, Watch::Ending)).await.ok().transpose()?;
            (None, None)
        };
        let unmet = unmet.as_deref().map(|remark| remark.trim_start_matches("timed out, "));
        let has_ended = jobs.get(caller, id).await?.status.is_finished();
        if has_ended || !jobs.promote(caller, id).await? {
            let (footer, matches) = (Footer::Status(unmet), matched.as_slice());
            return self.show(id, Read { footer, matches, ..Read::default() }).await;
        }
        let lead = match matched {
            Some(_) => String::new(),
            None => {
                let waited = text::duration(began.elapsed().min(patience));
                let unmet = unmet.map(|remark| format!("; {remark}")).unwrap_or_default();
                format!("[still running after {waited}{unmet}]\n")
            }
        };
        self.show_start(id, lead, matched.as_slice()).await
    }

    async fn show_start(self, id: JobId, lead: String, matches: &[Match]) -> Result<Reply> {
        let footer = Footer::Line(&(lead + &started(id)));
        let reply = self.show(id, Read { footer, matches, ..Read::default() }).await?;
        Ok(Reply { value: Value::Started(id), ..reply })
    }
}

/// Stops a foreground job whose caller has left.
struct Attendance {
    jobs: Arc<dyn JobRegistry>,
    agent: AgentId,
    /// The starter fills this in, since the caller can leave before the backend's answer arrives.
    job: Arc<Mutex<Option<JobId>>>,
}

impl Attendance {
    fn begin(cx: Context<'_>, starter: Starter) -> (Self, Starter) {
        let job = Arc::new(Mutex::new(None));
        let attended = Arc::downgrade(&job);
        let starter = Starter::new(move |handle| {
            *attended.upgrade().ok_or(CANCELLED)?.lock() = Some(handle.id());
            starter.run(handle)
        });
        (Self { jobs: Arc::clone(cx.jobs()), agent: cx.agent.clone(), job }, starter)
    }

    /// The reply is ready. If that was cut, the job is listed, which also keeps it longer.
    fn end(self, is_cut: bool) {
        let job = self.job.lock().take();
        if let Some(id) = job.filter(|_| is_cut) {
            let (jobs, agent) = (Arc::clone(&self.jobs), self.agent.clone());
            let mut listing = Box::pin(async move { jobs.promote(agent.caller(), id).await });
            if listing.as_mut().now_or_never().is_none() {
                tokio::spawn(listing);
            }
        }
    }
}

const CANCELLED: &str = "the tool call was cancelled";

impl Drop for Attendance {
    fn drop(&mut self) {
        if let Some(id) = self.job.lock().take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let (jobs, agent) = (Arc::clone(&self.jobs), self.agent.clone());
            runtime.spawn(async move {
                jobs.promote(agent.caller(), id).await?;
                jobs.kill(agent.caller(), id, Some(CANCELLED)).await
            });
        }
    }
}
