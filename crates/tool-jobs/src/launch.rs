//! Starting a job from a tool, in the background or the foreground.

use std::sync::Arc;
use std::time::Duration;

use jobs::{AgentId, Error, JobId, JobRegistry, JobSpec, Result, Starter, Watch};

use crate::output::{self, Footer};
use crate::{Context, Reply, Value};

fn started(id: JobId) -> String {
    format!("started background job {id}")
}

impl Context<'_> {
    /// Starts a job that the calling agent owns, and answers `started background job <id>`.
    pub async fn run_in_background(self, spec: JobSpec, starter: Starter) -> Result<Reply> {
        let id = self.jobs().start(spec.owned_by(self.agent), starter).await?;
        Ok(Reply::new(started(id), Value::Started(id)))
    }

    /// Runs a job that the calling agent owns, and answers with its output and status. This works
    /// at the job limit too. The job's record is kept only if the answer had to leave output out.
    ///
    /// A job that outlasts `patience` moves to the background, and the answer is its output so far,
    /// any progress, and `started background job <id>`. With no slot free it is stopped, and its
    /// status says why.
    ///
    /// Dropping the future stops the job. Its output stays readable.
    pub async fn run_in_foreground(
        self,
        spec: JobSpec,
        starter: Starter,
        patience: Duration,
    ) -> Result<Reply> {
        let (jobs, caller) = (self.jobs(), self.caller());
        let id = jobs.start(spec.owned_by(self.agent).in_foreground(), starter).await?;
        let mut attendance = Attendance(Some((Arc::clone(jobs), self.agent.clone(), id)));

        if tokio::time::timeout(patience, jobs.watch(caller, id, Watch::Ending)).await.is_err() {
            match jobs.promote(caller, id).await {
                Ok(true) => {
                    attendance.0 = None;
                    let reply = output::read(self, id, Footer::Line(&started(id)), None).await?;
                    return Ok(Reply { value: Value::Started(id), ..reply });
                }
                Ok(false) => {}
                Err(full @ Error::LimitReached(_)) => {
                    let ms = patience.as_millis();
                    let reason =
                        format!("it ran past {ms} ms and could not move to the background: {full}");
                    // A stop that fails is announced, unless somebody is waiting to be told.
                    let _claim = jobs.claim(caller, id).await?;
                    jobs.kill(caller, id, Some(&reason)).await?;
                    jobs.wait(caller, id, Duration::MAX).await?;
                }
                Err(error) => return Err(error),
            }
        }
        let reply = output::read(self, id, Footer::Status(None), None).await?;
        attendance.0 = None;
        if let Value::Output { is_abridged: false, .. } = reply.value {
            jobs.remove(caller, id).await.ok();
        }
        Ok(reply)
    }
}

/// Stops a foreground job whose caller has left.
struct Attendance(Option<(Arc<dyn JobRegistry>, AgentId, JobId)>);

impl Drop for Attendance {
    fn drop(&mut self) {
        if let Some((jobs, agent, id)) = self.0.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let reason = Some("the tool call was cancelled");
            runtime.spawn(async move { jobs.kill(agent.caller(), id, reason).await });
        }
    }
}
