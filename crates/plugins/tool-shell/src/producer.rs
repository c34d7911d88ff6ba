//! A command as a job, and what it leaves running as another.

use std::sync::Arc;
use std::time::Duration;

use jobs::{BoxError, CancellationToken, JobHandle, JobSpec, JobView, Outcome, Starter, Status};
use jobs_process::{Capture, Command, Event, Exit, Launcher, Tree};
use tokio::sync::oneshot;

use crate::tool::OUTPUT_LIMIT_BYTES;

/// Descendants that end this soon after the shell are still part of its job.
const STRAGGLER_WAIT: Duration = Duration::from_millis(200);
const LEFTOVERS_ENDED: &str = "its last process ended";

/// Whether a shell job exited with code 0, or a follow-on job ran to its end.
pub fn succeeded(job: &JobView) -> bool {
    let ending = job.detail.as_deref().and_then(|detail| detail.split(';').next());
    job.status == Status::Completed
        && ending
            .is_some_and(|ending| ending == Exit::Code(0).to_string() || ending == LEFTOVERS_ENDED)
}

pub(crate) fn starter(launcher: Launcher, command: Command, label: Arc<str>) -> Starter {
    Starter::task(|job, cancel| async move {
        let (tree, capture) = launcher.spawn(command).await?;
        Running { tree, capture }.run_shell(job, cancel, &label).await
    })
}

struct Running {
    tree: Tree,
    capture: Capture,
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
            tokio::time::timeout(STRAGGLER_WAIT, tree.gone(&cancel)).await.is_err()
        };
        let has_leftovers = self.capture.during(|bytes| job.append_bytes(bytes), shell_ends).await;
        if !has_leftovers || self.tree.is_stopped() {
            self.await_last_process(&job, &cancel).await?;
            return Ok(self.tree.outcome());
        }

        let outcome = self.tree.outcome();
        // Sent only after the hand-over, because a refusal leaves the processes to this job.
        let (bequest, inheritance) = oneshot::channel::<Self>();
        let heir = Starter::task(|job, cancel| async move {
            inheritance.await?.run_leftovers(job, cancel).await
        });
        let spec = JobSpec::new(job.id().kind, format!("left running by {}: {label}", job.id()));
        match job.hand_over(outcome.clone(), spec.output_limit(OUTPUT_LIMIT_BYTES), heir) {
            Ok(_) => {
                bequest.send(self).ok();
                Ok(outcome)
            }
            Err(refusal) => {
                self.tree.stop();
                self.await_last_process(&job, &cancel).await?;
                if cancel.is_cancelled() {
                    return Ok(self.tree.outcome());
                }
                Ok(outcome.with_detail(format!(
                    "the processes that it left running were stopped: {refusal}"
                )))
            }
        }
    }

    async fn run_leftovers(
        mut self,
        job: JobHandle,
        cancel: CancellationToken,
    ) -> Result<Outcome, BoxError> {
        self.await_last_process(&job, &cancel).await?;
        Ok(match self.tree.is_stopped() {
            true => Outcome::killed(),
            false => Outcome::completed().with_detail(LEFTOVERS_ENDED),
        })
    }

    async fn await_last_process(
        &mut self,
        job: &JobHandle,
        cancel: &CancellationToken,
    ) -> Result<(), BoxError> {
        Ok(self.capture.during(|bytes| job.append_bytes(bytes), self.tree.gone(cancel)).await?)
    }
}
