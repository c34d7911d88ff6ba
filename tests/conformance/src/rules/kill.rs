//! Asking a job to stop, and the deadline for it.

use std::future::pending;
use std::time::Duration;

use futures_util::FutureExt;
use jobs::{
    CancellationToken, Error, Hooks, JobRegistryExt, Kill, Outcome, Starter, Status, Watch,
};
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use crate::rig::{Done, Rig, STOP_DEADLINE, assert_detail, call_back, is_pending, refused};

pub(crate) async fn calls_cancel_and_returns_without_waiting(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.append("unread");
    assert_eq!(rig.jobs.kill(rig.caller(), job.id(), Some("enough")).await?, Kill::Requested);
    assert!(matches!(&*job.cancellations(), [cause] if cause.contains("enough")));
    assert_eq!(rig.status(job.id()).await?, Status::Stopping);
    job.append(", then last words");
    assert_eq!(rig.read(job.id()).await?, "unread, then last words");
    Ok(())
}

pub(crate) async fn a_finished_job_is_left_alone(rig: Rig) -> Done {
    let job = rig.start().await?;
    let ended = rig.finish(&job, Outcome::completed()).await?;
    assert_eq!(rig.jobs.kill(rig.caller(), job.id(), Some("late")).await?, Kill::AlreadyFinished);
    assert!(job.cancellations().is_empty());
    assert_eq!(rig.operator.get(job.id()).await?, ended);
    Ok(())
}

pub(crate) async fn a_cancel_that_fails_changes_nothing(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.refuse_cancellation(true);
    let failure = rig.jobs.kill(rig.caller(), job.id(), Some("enough")).await;
    assert!(refused!(failure, Error::CancelFailed(..)).contains("refuses to stop"));
    sleep(2 * STOP_DEADLINE).await;
    assert_eq!(rig.status(job.id()).await?, Status::Running);
    assert_eq!(rig.finish(&job, Outcome::completed()).await?.detail, None);
    assert!(rig.controller.last().receipt.report());
    Ok(())
}

pub(crate) async fn a_cancel_that_panics_has_failed(rig: Rig) -> Done {
    let starter = Starter::new(|_| Ok(Hooks::new(pending(), |_| panic!("a broken hook"))));
    let id = rig.jobs.start(rig.spec(), starter).await?;
    refused!(rig.jobs.kill(rig.caller(), id, None).await, Error::CancelFailed(..));
    assert_eq!(rig.status(id).await?, Status::Running);
    Ok(())
}

pub(crate) async fn the_ending_records_who_asked_and_why(rig: Rig) -> Done {
    let (own, operated) = (rig.start().await?, rig.start().await?);
    rig.jobs.kill(rig.caller(), own.id(), Some("wrong branch")).await?;
    rig.operator.kill(operated.id(), Some("too hot")).await?;
    let outcome = Outcome::killed().with_detail("signal 15");
    assert_detail(&rig.finish(&own, outcome).await?, &["signal 15", "owner", "wrong branch"]);
    assert_detail(&rig.finish(&operated, Outcome::completed()).await?, &["operator", "too hot"]);
    Ok(())
}

pub(crate) async fn an_ending_during_the_cancel_hook_counts_as_that_of_the_kill(rig: Rig) -> Done {
    for (outcome, is_announced) in [(Outcome::killed(), false), (Outcome::failed("stuck"), true)] {
        let (operator, jobs, owner) = (rig.operator.clone(), rig.jobs.clone(), rig.owner.clone());
        let starter = Starter::new(move |job| {
            let stop = CancellationToken::new();
            let done = stop.clone().cancelled_owned().map(|()| outcome);
            Ok(Hooks::new(done, move |_| {
                stop.cancel();
                call_back(operator.watch(job.id(), Watch::Ending))?;
                Ok(())
            }))
        });
        let id = rig.jobs.start(rig.spec(), starter).await?;
        spawn_blocking(move || call_back(jobs.kill(owner.caller(), id, Some("enough")))).await??;
        assert_detail(&rig.ending(id).await?, &["enough"]);
        assert_eq!(rig.announced().await.contains(&id), is_announced);
    }
    Ok(())
}

pub(crate) async fn a_second_kill_keeps_the_first_cause_and_deadline(rig: Rig) -> Done {
    let (job, began) = (rig.start().await?, Instant::now());
    rig.jobs.kill(rig.caller(), job.id(), Some("first")).await?;
    sleep(STOP_DEADLINE / 2).await;
    assert_eq!(rig.jobs.kill(rig.caller(), job.id(), Some("second")).await?, Kill::Requested);
    assert_detail(&rig.ending(job.id()).await?, &["first"]);
    assert!(began.elapsed() < STOP_DEADLINE + STOP_DEADLINE / 2);
    Ok(())
}

pub(crate) async fn a_job_still_stopping_at_the_deadline_fails_and_is_announced(rig: Rig) -> Done {
    let full = rig.fill(|| rig.spec()).await?;
    let (stuck, margin) = (full[0].id(), Duration::from_millis(10));
    rig.jobs.kill(rig.caller(), stuck, Some("enough")).await?;
    sleep(STOP_DEADLINE - margin).await;
    assert_eq!(rig.status(stuck).await?, Status::Stopping);
    sleep(2 * margin).await;

    let job = rig.operator.get(stuck).await?;
    assert_eq!(job.status, Status::Failed);
    assert_detail(&job, &["may still be running", "enough"]);
    assert_eq!(rig.announced().await, [stuck]);
    assert!(rig.controller.last().receipt.report());
    rig.start().await?;
    Ok(())
}

pub(crate) async fn the_deadline_drops_done(rig: Rig) -> Done {
    let (held, dropped) = oneshot::channel::<()>();
    let stuck = |_, _| async move {
        let _held = held;
        pending().await
    };
    let id = rig.jobs.spawn(rig.spec(), stuck).await?;
    rig.jobs.kill(rig.caller(), id, None).await?;
    rig.ending(id).await?;
    assert!(!is_pending(dropped).await);
    Ok(())
}
