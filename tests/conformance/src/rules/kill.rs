//! Asking a job to stop, and the deadline for it.

use std::future::pending;

use futures_util::FutureExt;
use jobs::{
    CancellationToken, Error, Hooks, JobRegistryExt, Kill, Outcome, Starter, Status, Watch,
};
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::rig::{Done, Rig, STOP_DEADLINE, assert_detail, refused};
use crate::waiting::{call_back, within_patience};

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
    let rig = rig.with_short_deadline().await?;
    let (job, killed_later) = (rig.start().await?, rig.start().await?);
    job.refuse_cancellation(true);
    let failure = rig.jobs.kill(rig.caller(), job.id(), Some("enough")).await;
    assert!(refused!(failure, Error::CancelFailed(..)).contains("refuses to stop"));
    rig.operator.kill(killed_later.id(), None).await?;
    rig.ending(killed_later.id()).await?;
    assert_eq!(rig.status(job.id()).await?, Status::Running);
    assert_eq!(rig.finish(&job, Outcome::completed()).await?.detail, None);
    assert!(rig.notice(job.id()).await.receipt.report());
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
    assert_detail(&rig.finish(&operated, Outcome::killed()).await?, &["operator", "too hot"]);
    Ok(())
}

pub(crate) async fn a_job_that_finished_before_it_landed_is_completed_and_told(rig: Rig) -> Done {
    let job = rig.start().await?;
    rig.jobs.kill(rig.caller(), job.id(), Some("enough")).await?;
    let ended = rig.finish(&job, Outcome::completed().with_detail("exit code: 3")).await?;
    assert_eq!((ended.status, ended.detail.as_deref()), (Status::Completed, Some("exit code: 3")));
    assert!(rig.notice(job.id()).await.receipt.report());
    Ok(())
}

pub(crate) async fn an_ending_during_the_cancel_hook_counts_as_that_of_the_kill(rig: Rig) -> Done {
    for (outcome, is_announced) in [(Outcome::killed(), false), (Outcome::failed("stuck"), true)] {
        let operator = rig.operator.clone();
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
        rig.jobs.kill(rig.caller(), id, Some("enough")).await?;
        assert_detail(&rig.ending(id).await?, &["enough"]);
        rig.assert_announced(is_announced.then_some(id).as_slice()).await;
    }
    Ok(())
}

pub(crate) async fn a_second_kill_keeps_the_first_cause_and_deadline(rig: Rig) -> Done {
    let rig = rig.with_short_deadline().await?;
    let job = rig.start().await?;
    rig.jobs.kill(rig.caller(), job.id(), Some("first")).await?;
    // If each kill moved the deadline, this would go on for ever.
    while rig.jobs.kill(rig.caller(), job.id(), Some("again")).await? == Kill::Requested {
        tokio::time::sleep(STOP_DEADLINE / 10).await;
    }
    assert_detail(&rig.ending(job.id()).await?, &["first"]);
    Ok(())
}

pub(crate) async fn a_job_still_stopping_at_the_deadline_fails_and_is_announced(rig: Rig) -> Done {
    let rig = rig.with_short_deadline().await?;
    let full = rig.fill(|| rig.spec()).await?;
    let (stuck, began) = (full[0].id(), Instant::now());
    rig.jobs.kill(rig.caller(), stuck, Some("enough")).await?;
    let job = rig.operator.watch(stuck, Watch::Ending).await?;
    assert!(began.elapsed() >= STOP_DEADLINE);

    assert_eq!(job.status, Status::Failed);
    assert_detail(&job, &["may still be running", "enough"]);
    rig.assert_announced(&[stuck]).await;
    assert!(rig.notice(stuck).await.receipt.report());
    rig.start().await?;
    Ok(())
}

pub(crate) async fn the_deadline_drops_done(rig: Rig) -> Done {
    let rig = rig.with_short_deadline().await?;
    let (held, dropped) = oneshot::channel::<()>();
    let stuck = |_, _| async move {
        let _held = held;
        pending().await
    };
    let id = rig.jobs.spawn(rig.spec(), stuck).await?;
    rig.jobs.kill(rig.caller(), id, None).await?;
    rig.ending(id).await?;
    within_patience("the drop of `done`", dropped).await.ok();
    Ok(())
}
