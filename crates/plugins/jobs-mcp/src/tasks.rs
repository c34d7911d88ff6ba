//! The MCP Tasks extension, by which a client wakes its own agent when a job ends.
//!
//! A task's id is its job's, and its state follows from the job's. So it lasts as long as the job's
//! record does, through the restart of a named session too. The table here only keeps a notice from
//! being told twice.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use jobs::{Agent, JobId, JobRegistry, JobView, Notice, NoticeKind, Seen, Status};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::Instant;
use tool_jobs::{Inbox, Reply, text};

use crate::protocol;
use crate::rpc::Error;

const POLL_INTERVAL_MS: u64 = 1000;
/// A client that has not fetched a task's ending by now is not polling it.
const POLL_PATIENCE: Duration = Duration::from_secs(10);
/// The longest that a reply waits for the client's next poll.
const HOLD_LIMIT: Duration = Duration::from_millis(POLL_INTERVAL_MS * 3 / 2);
/// For the client to pass on the ending that it has fetched.
const HOLD_MARGIN: Duration = Duration::from_millis(100);
const MAX_ENDED: usize = 1000;

pub(crate) struct Tasks {
    jobs: Arc<dyn JobRegistry>,
    /// For the notices that no task carries.
    inbox: Arc<Inbox>,
    table: Mutex<Table>,
    fetched: Notify,
}

#[derive(Default)]
struct Table {
    open: HashMap<JobId, Open>,
    /// Final states, which must not change, oldest first.
    ended: VecDeque<(JobId, Value)>,
}

#[derive(Default)]
struct Open {
    /// The model asked for an alert, and could not be told that none would wake it. So the first
    /// one ends the task.
    is_watched: bool,
    is_cancelled: bool,
    has_held_a_reply: bool,
    notice: Option<(Instant, Notice)>,
}

impl Table {
    fn ended(&self, job: JobId) -> Option<&Value> {
        self.ended.iter().find(|(id, _)| *id == job).map(|(_, state)| state)
    }

    /// The task, for the client that is fetching it.
    fn state_of(&mut self, job: &JobView) -> Value {
        let (id, started) = (job.id, job.started_at_ms);
        let open = self.open.get(&id);
        let notice = open.and_then(|open| Some(&open.notice.as_ref()?.1));
        let ended = if job.status == Status::Killed && open.is_some_and(|open| open.is_cancelled) {
            task(id, "cancelled", started, job.finished_at_ms.unwrap_or(started))
        } else if let Some(finished) = job.finished_at_ms {
            completed(id, &[text::notice(job)], started, finished)
        } else if let Some(alert) =
            notice.filter(|notice| notice.kind == NoticeKind::Alert && notice.report())
        {
            let rest = format!("The job is still running. From now on: {}", cannot_wake(id));
            completed(id, &[alert.text.clone(), rest], started, now_ms())
        } else {
            let mut working = task(id, "working", started, started);
            if let Some(progress) = &job.progress {
                working["statusMessage"] = text::one_line(progress, 200).into();
            }
            return working;
        };
        self.open.remove(&id);
        if self.ended.len() == MAX_ENDED {
            self.ended.pop_front();
        }
        self.ended.push_back((id, ended.clone()));
        ended
    }
}

impl Tasks {
    pub(crate) fn new(jobs: Arc<dyn JobRegistry>, inbox: Arc<Inbox>) -> Self {
        Self { jobs, inbox, table: Mutex::default(), fetched: Notify::new() }
    }

    /// Returns the answer to the call that started `job`.
    pub(crate) fn open(&self, job: JobId, is_watched: bool) -> Value {
        self.table.lock().open.insert(job, Open { is_watched, ..Open::default() });
        let now = now_ms();
        let mut task = task(job, "working", now, now);
        task["resultType"] = "task".into();
        task["statusMessage"] = format!("started background job {job}").into();
        task
    }

    pub(crate) fn has(&self, job: JobId) -> bool {
        let table = self.table.lock();
        table.open.contains_key(&job) || table.ended(job).is_some()
    }

    /// Keeps a notice that a task will carry, and gives any other back.
    pub(crate) fn divert(&self, notice: Notice) -> Option<Notice> {
        let mut table = self.table.lock();
        let open = table.open.get_mut(&notice.job);
        let Some(open) = open.filter(|open| open.is_watched || notice.kind != NoticeKind::Alert)
        else {
            return Some(notice);
        };
        open.notice = Some((Instant::now(), notice));
        None
    }

    /// The client will not poll this task, so its notice goes the usual way.
    pub(crate) fn give_up(&self, job: JobId) {
        let open = self.table.lock().open.remove(&job);
        if let Some((_, notice)) = open.and_then(|open| open.notice) {
            self.inbox.deliver(notice);
        }
    }

    pub(crate) fn give_up_unpolled(&self) {
        let is_overdue = |open: &Open| {
            let notice = open.notice.as_ref().filter(|(_, notice)| !notice.is_withdrawn());
            notice.is_some_and(|(since, _)| since.elapsed() >= POLL_PATIENCE)
        };
        let table = self.table.lock();
        let overdue = table.open.iter().filter(|(_, open)| is_overdue(open));
        let overdue = Vec::from_iter(overdue.map(|(&job, _)| job));
        drop(table);
        overdue.into_iter().for_each(|job| self.give_up(job));
    }

    /// Waits for the client to fetch the endings that `reply` shows. Every task must end, and one
    /// that ends after the model's turn would wake it for what it knows.
    pub(crate) async fn hold(&self, reply: &tool_jobs::Value) {
        let shown = match reply {
            tool_jobs::Value::Output { job, .. } | tool_jobs::Value::Kill { job, .. } => {
                std::slice::from_ref(job)
            }
            tool_jobs::Value::List { jobs, .. } => jobs,
            _ => return,
        };
        let mut ending = Vec::from_iter(shown.iter().filter(|job| job.status != Status::Running));
        ending.retain(|job| {
            let mut table = self.table.lock();
            let open = table.open.get_mut(&job.id);
            open.is_some_and(|open| !std::mem::replace(&mut open.has_held_a_reply, true))
        });
        if ending.is_empty() {
            return;
        }
        let all_fetched = async {
            loop {
                let fetched = self.fetched.notified();
                if ending.iter().all(|job| !self.table.lock().open.contains_key(&job.id)) {
                    break;
                }
                fetched.await;
            }
        };
        if tokio::time::timeout(HOLD_LIMIT, all_fetched).await.is_ok() {
            tokio::time::sleep(HOLD_MARGIN).await;
        }
    }

    pub(crate) async fn job(&self, id: JobId) -> Result<JobView, Error> {
        self.jobs.get(self.inbox.id().caller(), id).await.map_err(refusal)
    }

    pub(crate) async fn get(&self, id: JobId) -> Result<Value, Error> {
        if let Some(ended) = self.table.lock().ended(id) {
            return Ok(ended.clone());
        }
        let job = self.job(id).await?;
        let task = self.table.lock().state_of(&job);
        self.fetched.notify_waiters();
        if job.status.is_finished() {
            self.jobs.acknowledge(self.inbox.id().caller(), id, Seen::ENDING).await.ok();
        }
        Ok(task)
    }

    pub(crate) async fn cancel(&self, id: JobId) -> Result<(), Error> {
        {
            let mut table = self.table.lock();
            // The job of a task that an alert has ended is the model's to stop.
            if table.ended(id).is_some() {
                return Ok(());
            }
            table.open.entry(id).or_default().is_cancelled = true;
        }
        let reason = Some("its task was cancelled");
        let killed = self.jobs.kill(self.inbox.id().caller(), id, reason).await;
        killed.map(drop).map_err(refusal).inspect_err(|_| self.give_up(id))
    }
}

/// What the model must know of a reply that is no task, where only tasks can wake it.
pub(crate) fn advice(reply: &Reply) -> Option<String> {
    match &reply.value {
        tool_jobs::Value::Started(job) => Some(cannot_wake(*job)),
        tool_jobs::Value::Output { job, .. } if reply.sets_watch => Some(format!(
            "[The watch on {} cannot wake you. To catch its alert, wait with job_output.]",
            job.id
        )),
        _ => None,
    }
}

fn cannot_wake(job: JobId) -> String {
    format!("[{job} cannot wake you. Do not end your turn to wait for it: wait with job_output.]")
}

fn refusal(error: jobs::Error) -> Error {
    match error {
        jobs::Error::NotFound(_) | jobs::Error::Expired(_) | jobs::Error::Foreign { .. } => {
            Error::invalid_params(error)
        }
        _ => Error::internal(error),
    }
}

fn task(id: JobId, status: &str, created_ms: u64, updated_ms: u64) -> Value {
    json!({
        "taskId": id,
        "status": status,
        "createdAt": timestamp(created_ms),
        "lastUpdatedAt": timestamp(updated_ms),
        "ttlMs": null,
        "pollIntervalMs": POLL_INTERVAL_MS,
    })
}

/// A task's `failed` is for errors of the protocol, so a job that failed completes its task too.
fn completed(id: JobId, texts: &[String], created_ms: u64, updated_ms: u64) -> Value {
    let mut task = task(id, "completed", created_ms, updated_ms);
    task["result"] = protocol::typed(protocol::tool_result(texts, false));
    task
}

fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}

fn timestamp(ms: u64) -> String {
    const END_OF_9999_MS: u64 = 253_402_300_799_999;
    let time = SystemTime::UNIX_EPOCH + Duration::from_millis(ms.min(END_OF_9999_MS));
    humantime::format_rfc3339_millis(time).to_string()
}
