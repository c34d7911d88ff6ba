//! What only a paused clock can show, and so is asked of `jobs-local` alone: that it is neither
//! late nor early.

use std::time::Duration;

use jobs::testing::{ManualJob, attach_silent_controller};
use jobs::{BoxError, Caller, JobKind, JobSpec, Outcome, Status, Watch};
use jobs_local::{Config, LocalRegistry};
use tokio::io::{AsyncWriteExt, duplex};
use tokio::time::Instant;

fn spec() -> JobSpec {
    JobSpec::new(JobKind::BASH, "work")
}

#[tokio::test(start_paused = true)]
async fn a_source_is_drained_with_no_timer() -> Result<(), BoxError> {
    let (jobs, (mut pipe, source), began) = (LocalRegistry::shared(), duplex(16), Instant::now());
    let _controller = attach_silent_controller(&*jobs);
    let job = ManualJob::start(&*jobs, spec().source(source)).await?;
    for offset in 0..3 {
        pipe.write_all(b"x").await?;
        jobs.watch(Caller::Anonymous, job.id(), Watch::OutputPast(offset)).await?;
    }
    assert_eq!(began.elapsed(), Duration::ZERO);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn jobs_that_never_stop_share_one_deadline_at_shutdown() -> Result<(), BoxError> {
    let (jobs, began) = (LocalRegistry::shared(), Instant::now());
    let _controller = attach_silent_controller(&*jobs);
    let _stuck = [ManualJob::start(&*jobs, spec()).await?, ManualJob::start(&*jobs, spec()).await?];
    jobs.shutdown().await?;
    assert_eq!(began.elapsed(), Duration::from_millis(Config::default().stop_deadline_ms));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_suspension_past_the_stop_deadline_fails_no_job() -> Result<(), BoxError> {
    let jobs = LocalRegistry::shared();
    let _controller = attach_silent_controller(&*jobs);
    let job = ManualJob::start(&*jobs, spec()).await?;
    jobs.kill(Caller::Anonymous, job.id(), None).await?;
    tokio::time::sleep(Duration::from_millis(1)).await;
    tokio::time::advance(Duration::from_hours(1)).await;
    // The timers fire before the producer has heard that its work stopped long ago.
    tokio::time::sleep(Duration::from_millis(1)).await;
    job.finish(Outcome::killed());
    let ended = jobs.watch(Caller::Anonymous, job.id(), Watch::Ending).await?;
    assert_eq!(ended.status, Status::Killed);
    Ok(())
}
