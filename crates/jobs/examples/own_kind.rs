//! A plugin with a kind of its own: streamed output, progress and cancellation.

use std::time::Duration;

use jobs::{Caller, JobId, JobKind, JobRegistry, JobRegistryExt, JobSpec, Outcome};

/// The whole plugin. It depends on `jobs` alone.
async fn countdown(jobs: &dyn JobRegistry, from: u32) -> jobs::Result<JobId> {
    let spec = JobSpec::new(JobKind::register("countdown")?, format!("count down from {from}"));
    jobs.spawn(spec, move |job, cancel| async move {
        for left in (1..=from).rev() {
            job.append(format!("{left}\n"));
            job.update_progress(format!("{left} to go"));
            let tick = tokio::time::sleep(Duration::from_millis(100));
            if cancel.run_until_cancelled(tick).await.is_none() {
                return Ok(Outcome::killed().with_detail(format!("stopped at {left}")));
            }
        }
        Ok(Outcome::completed().with_detail("lift-off"))
    })
    .await
}

/// A stand-in for the harness.
#[tokio::main(flavor = "current_thread")]
async fn main() -> jobs::Result<()> {
    let jobs = jobs_local::LocalRegistry::shared();
    let _controller = jobs::testing::attach_silent_controller(&*jobs);

    let id = countdown(&*jobs, 10).await?;
    let job = jobs.wait(Caller::Anonymous, id, Duration::from_millis(250)).await?;
    println!("{id} is {}, {}", job.status, job.progress.unwrap_or_default());

    jobs.kill(Caller::Anonymous, id, Some("bad weather")).await?;
    let job = jobs.wait(Caller::Anonymous, id, Duration::MAX).await?;
    println!("{id} was {}, {}", job.status, job.detail.unwrap_or_default());
    print!("{}", jobs.read(Caller::Anonymous, id).await?.text);
    Ok(())
}
