//! A command as a job, and what it leaves running as another.

use std::sync::Arc;

use jobs::{
    BoxError, CancellationToken, JobHandle, JobSpec, JobView, Outcome, Reclaim, Reclaimer, Starter,
    Status,
};
use jobs_process::{Command, Event, Exit, Feed, Launcher, Tree};
use tokio::sync::oneshot;
use tool_jobs::text;

use crate::tool::{MAX_LABEL_BYTES, OUTPUT_LIMIT_BYTES};

const LEFTOVERS_ENDED: &str = "its last process ended";

/// Whether a shell job exited with code 0, or a follow-on job ran to its end.
pub fn succeeded(job: &JobView) -> bool {
    let ending = job.detail.as_deref().and_then(|detail| detail.split(';').next());
    job.status == Status::Completed
        && ending
            .is_some_and(|ending| ending == Exit::Code(0).to_string() || ending == LEFTOVERS_ENDED)
}

/// Settles a shell job with `outcome`, and makes what it left running a follow-on job.
///
/// # Errors
/// The hand-over was refused. Stop the processes, and end the job with the outcome in the error.
pub fn hand_over_leftovers(
    job: &JobHandle,
    label: &str,
    outcome: Outcome,
    heir: Starter,
) -> Result<(), Outcome> {
    let label = format!("left running by {}: {label}", job.id());
    let spec = JobSpec::new(job.id().kind, text::cut(&label, MAX_LABEL_BYTES));
    let handed_over = job.hand_over(outcome.clone(), spec.output_limit(OUTPUT_LIMIT_BYTES), heir);
    handed_over.map(drop).map_err(|refusal| {
        outcome.with_detail(format!("the processes that it left running were stopped: {refusal}"))
    })
}

const RECLAIMER: &str = "shell";
/// The ticket of a follow-on job is the offset in the command's output at which it begins.
const SHELL_TICKET: &str = "";

pub(crate) fn starter(launcher: Launcher, command: Command, label: Arc<str>) -> Starter {
    Starter::new(|job| {
        let home = job.persist(RECLAIMER, SHELL_TICKET)?;
        let work = Starter::task(|job, cancel| async move {
            let (tree, feed) = launcher.spawn_job(command, home.as_ref()).await?;
            Running { tree, feed }.run_shell(job, cancel, &label).await
        });
        work.run(job)
    })
}

/// Finds shell jobs again after a restart. Give it to a backend that survives one.
#[derive(Clone, Copy, Debug, Default)]
pub struct ShellReclaimer;

impl Reclaimer for ShellReclaimer {
    fn name(&self) -> &str {
        RECLAIMER
    }

    fn reclaim(&self, found: Reclaim) -> Starter {
        Starter::new(move |job| {
            let is_shell = found.ticket == SHELL_TICKET;
            let start: u64 = if is_shell { 0 } else { found.ticket.parse()? };
            let offset = start.saturating_add(found.job.output.end);
            let (tree, feed) = Tree::reattach(&found.home, offset, found.is_visit)?;
            let running = Running { tree, feed };
            let work = Starter::task(move |job, cancel| async move {
                if is_shell {
                    running.run_shell(job, cancel, &found.job.label).await
                } else {
                    running.run_leftovers(job, cancel).await
                }
            });
            work.run(job)
        })
    }
}

struct Running {
    tree: Tree,
    feed: Feed,
}

impl Running {
    async fn run_shell(
        mut self,
        job: JobHandle,
        cancel: CancellationToken,
        label: &str,
    ) -> Result<Outcome, BoxError> {
        let tree = &mut self.tree;
        let shell_ends = async {
            loop {
                match tree.next(&cancel).await {
                    Event::Suspended => job.update_progress("suspended by a signal"),
                    Event::Resumed => job.update_progress(""),
                    Event::Exited(_) | Event::Gone(_) => break,
                }
            }
            tokio::time::timeout(Tree::STRAGGLER_WAIT, tree.gone(&cancel)).await.is_err()
        };
        let has_leftovers = self.feed.during(&job, shell_ends).await;
        if !has_leftovers || self.tree.is_stopped() {
            self.await_last_process(&job, &cancel).await?;
            return Ok(self.tree.outcome());
        }

        let outcome = self.tree.outcome();
        // Sent only after the hand-over, because a refusal leaves the processes to this job.
        let (bequest, inheritance) = oneshot::channel::<Self>();
        let ticket = self.feed.offset().to_string();
        let heir = Starter::new(move |job| {
            job.persist(RECLAIMER, &ticket)?;
            Starter::task(async |job, cancel| inheritance.await?.run_leftovers(job, cancel).await)
                .run(job)
        });
        match hand_over_leftovers(&job, label, outcome.clone(), heir) {
            Ok(()) => {
                bequest.send(self).ok();
                Ok(outcome)
            }
            Err(once_stopped) => {
                self.tree.stop();
                self.await_last_process(&job, &cancel).await?;
                if cancel.is_cancelled() {
                    return Ok(self.tree.outcome());
                }
                Ok(once_stopped)
            }
        }
    }

    async fn run_leftovers(
        mut self,
        job: JobHandle,
        cancel: CancellationToken,
    ) -> Result<Outcome, BoxError> {
        self.await_last_process(&job, &cancel).await?;
        let outcome = match self.tree.is_stopped() {
            true => Outcome::killed(),
            false => Outcome::completed().with_detail(LEFTOVERS_ENDED),
        };
        Ok(self.tree.remarks().fold(outcome, Outcome::with_detail))
    }

    async fn await_last_process(
        &mut self,
        job: &JobHandle,
        cancel: &CancellationToken,
    ) -> Result<(), BoxError> {
        Ok(self.feed.during(job, self.tree.gone(cancel)).await?)
    }
}
