//! A command on a worker, as a job here.

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use jobs::{BoxError, CancellationToken, Ending, JobHandle, Outcome, Reclaim, Starter};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use temporalio_client::errors::ActivityResultError;
use temporalio_common::error::IncomingError;
use tokio::time::timeout;
use tokio_util::sync::DropGuard;
use uuid::Uuid;

use crate::cluster::Cluster;
use crate::output::{Reader, Store};
use crate::protocol::{MaxSilence, Order, Part, Report, RunCommand};
use crate::tether::Tether;

pub(super) const RECLAIMER: &str = "temporal";
/// Cleaning up goes on after this, but no longer holds up the ending.
const CLEAN_UP_WAIT: Duration = Duration::from_secs(2);

/// What finds a command again.
#[derive(Clone, Serialize, Deserialize)]
struct Ticket {
    /// Of the activity, and of its place in the store.
    id: String,
    queue: String,
    part: Part,
    /// If there is none, the activity's own timeout is the limit.
    max_worker_silence: Option<Duration>,
}

#[derive(Clone)]
struct Remote {
    cluster: Cluster,
    ticket: Ticket,
    /// How long the command goes on without a host.
    max_absence: Duration,
    /// Only then can it have ended long before that is seen, so that the worker's clock is the
    /// better one.
    is_reclaimed: bool,
}

/// `submitting` is dropped once Temporal has the command, or never will.
pub(super) fn start(
    cluster: Cluster,
    queue: String,
    label: String,
    mut order: Order,
    submitting: DropGuard,
) -> Starter {
    Starter::new(move |job| {
        let worker = Duration::from_millis(cluster.config.worker_timeout_ms);
        let id = format!("jobhost-{}", Uuid::new_v4());
        let ticket = Ticket { id, queue, part: Part::Shell, max_worker_silence: Some(worker) };
        let mut max_absence = Duration::from_millis(cluster.config.host_timeout_ms);
        if let Some(home) = job.persist(RECLAIMER, &serde_json::to_string(&ticket)?)? {
            (order.is_persisted, order.max_output_bytes) = (true, home.max_output_bytes);
            max_absence = home.max_unclaimed;
        }
        order.max_silence = Some(MaxSilence { host: max_absence, worker });
        let remote = Remote { cluster, ticket, max_absence, is_reclaimed: false };
        job.update_progress(remote.waiting());
        let work = Starter::task(|job, cancel| async move {
            if let Err(error) = remote.submit(order).await {
                remote.clean_up().await;
                return Err(error);
            }
            drop(submitting);
            Ok(remote.run(job, cancel, &label, 0).await)
        });
        work.run(job)
    })
}

pub(super) fn reclaim(cluster: Cluster, found: Reclaim) -> Starter {
    Starter::task(move |job, cancel| async move {
        let ticket = serde_json::from_str(&found.ticket)?;
        let max_absence = found.home.max_unclaimed;
        let mut remote = Remote { cluster, ticket, max_absence, is_reclaimed: true };
        if found.is_visit {
            remote.max_absence = Duration::ZERO;
        }
        Ok(remote.run(job, cancel, &found.job.label, found.job.output.end).await)
    })
}

impl Remote {
    fn store(&self) -> Store {
        self.cluster.store.of(&self.ticket.id)
    }

    fn tether(&self) -> Tether {
        Tether::of(&self.cluster, &self.ticket.id)
    }

    fn waiting(&self) -> String {
        format!("waiting for a worker on queue {}", self.ticket.queue)
    }

    fn outcome(&self, report: &Report) -> Outcome {
        let mut outcome = report.outcome();
        outcome.ended_at_ms = report.ended_at_ms.filter(|_| self.is_reclaimed);
        outcome
    }

    async fn submit(&self, order: Order) -> Result<(), BoxError> {
        let (store, tether) = (self.store(), self.tether());
        let (announced, tied) =
            tokio::join!(store.announce(self.waiting()), tether.tie(self.max_absence));
        tied?;
        announced.map_err(|error| format!("cannot write to the output store: {error}"))?;
        let Ticket { id, queue, .. } = &self.ticket;
        let max_silence = Duration::from_millis(self.cluster.config.worker_timeout_ms);
        self.cluster.start((RunCommand, order), (queue, id), max_silence, None).await
    }

    /// Follows the command to the job's end. The job already has the output before `offset`.
    async fn run(
        self,
        job: JobHandle,
        cancel: CancellationToken,
        label: &str,
        offset: u64,
    ) -> Outcome {
        let report = self.follow(&job, &cancel, offset).await;
        let mut outcome = self.outcome(&report);
        if report.has_leftovers {
            let ticket = Ticket { part: Part::Leftovers, ..self.ticket.clone() };
            let leftovers = Self { ticket, ..self.clone() };
            let heir = leftovers.clone().inherit();
            let Err(once_stopped) =
                tool_shell::hand_over_leftovers(&job, label, outcome.clone(), heir)
            else {
                return outcome;
            };
            leftovers.request_cancel();
            let offset = offset.saturating_sub(report.output_len);
            let ending = leftovers.follow(&job, &CancellationToken::new(), offset).await.outcome();
            outcome = match ending.ending {
                Ending::Failed => ending,
                _ if cancel.is_cancelled() => {
                    outcome.ending = Ending::Killed;
                    outcome
                }
                _ => once_stopped,
            };
        }
        self.clean_up().await;
        outcome
    }

    /// The starter of a follow-on job.
    fn inherit(self) -> Starter {
        Starter::new(|job| {
            job.persist(RECLAIMER, &serde_json::to_string(&self.ticket)?)?;
            Starter::task(|job, cancel| async move {
                let report = self.follow(&job, &cancel, 0).await;
                self.clean_up().await;
                Ok(self.outcome(&report))
            })
            .run(job)
        })
    }

    /// Passes on one part's output and progress, and a kill, until the part has ended.
    async fn follow(&self, job: &JobHandle, cancel: &CancellationToken, offset: u64) -> Report {
        let progress = Progress { job, lines: Mutex::default() };
        let mut reader = Reader::new(self.store().part(self.ticket.part), job.clone(), offset);
        let ending = async {
            let verdict = tokio::select! {
                report = reader.follow(|line| progress.set(|lines| lines.worker = Some(line))) => {
                    return report;
                }
                verdict = self.verdict() => verdict,
            };
            match verdict {
                Ok(report) => reader.finish(report).await,
                Err(outcome) => reader.salvage().await.unwrap_or(outcome.into()),
            }
        };
        let hold = async {
            // An operator's visit does not count as a host.
            if self.max_absence.is_zero() {
                pending::<()>().await;
            }
            let observe = |trouble| progress.set(|lines| lines.server = trouble);
            self.tether().hold(self.max_absence, observe).await
        };
        let pass_kill = async {
            cancel.cancelled().await;
            self.request_cancel();
            pending::<Infallible>().await
        };
        let report = tokio::select! {
            report = ending => report,
            never = hold => match never {},
            never = pass_kill => match never {},
        };
        // The registry names the cause of its own kills only.
        if report.outcome().ending == Ending::Killed && !cancel.is_cancelled() {
            return report.with_detail("the stop came through Temporal");
        }
        report
    }

    /// The worker's report as Temporal has it, or else why there is none.
    async fn verdict(&self) -> Result<Report, Outcome> {
        let Ticket { id, queue, part, .. } = &self.ticket;
        let lost =
            || format!("its worker on queue {queue} died or was cut off; it was not run again");
        let result = tokio::select! {
            result = self.cluster.result(RunCommand::default, id) => result,
            () = self.give_up_on_silence() => return Err(Outcome::failed(lost())),
        };
        let cause = match result {
            Ok(reports) => match reports.into_iter().nth(*part as usize) {
                Some(report) => return Ok(report),
                None => "its worker gave no report".to_owned(),
            },
            // A worker answers a cancellation with a report.
            Err(ActivityResultError::Cancelled { .. }) => {
                return Err(Outcome::killed().with_detail("no worker had taken it"));
            }
            Err(
                ActivityResultError::TimedOut(_)
                | ActivityResultError::ActivityFailed(IncomingError::Timeout(_)),
            ) => lost(),
            Err(ActivityResultError::Terminated) => {
                "it was terminated in Temporal, which makes its worker stop it".to_owned()
            }
            Err(ActivityResultError::NotFound(_)) => {
                "Temporal has no record of it: it never started, or ended too long ago".to_owned()
            }
            Err(error) => format!("its worker could not run it: {error}"),
        };
        Err(Outcome::failed(cause))
    }

    /// Returns if the worker falls silent. Should it come back, it finds the activity ended.
    async fn give_up_on_silence(&self) {
        let Self { cluster, ticket, .. } = self.clone();
        let Some(limit) = ticket.max_worker_silence else { return pending().await };
        cluster.silence(&ticket.id, limit, |life| life.taken.is_some()).await;
        tokio::spawn(async move { cluster.terminate(RunCommand::default, &ticket.id).await });
    }

    /// The request outlasts an outage, even one that outlasts the job's stop deadline.
    fn request_cancel(&self) {
        let Self { cluster, ticket, .. } = self.clone();
        tokio::spawn(async move { cluster.cancel(RunCommand::default, &ticket.id).await });
    }

    async fn clean_up(&self) {
        let (store, tether) = (self.store(), self.tether());
        let work = tokio::spawn(async move { tokio::join!(store.clear(), tether.release()) });
        timeout(CLEAN_UP_WAIT, work).await.ok();
    }
}

/// A job's progress line, where trouble with the server comes before what the worker says.
struct Progress<'a> {
    job: &'a JobHandle,
    lines: Mutex<Lines>,
}

#[derive(Clone, Default, PartialEq)]
struct Lines {
    server: Option<String>,
    /// Not known before the first look at the store.
    worker: Option<String>,
}

impl Progress<'_> {
    fn set(&self, change: impl FnOnce(&mut Lines)) {
        let mut lines = self.lines.lock().clone();
        change(&mut lines);
        if std::mem::replace(&mut *self.lines.lock(), lines.clone()) != lines {
            self.job.update_progress(lines.server.or(lines.worker).unwrap_or_default());
        }
    }
}
