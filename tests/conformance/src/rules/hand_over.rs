//! What a job leaves running passes to a follow-on job.

use jobs::testing::ManualJob;
use jobs::{Change, Error, JobKind, JobSpec, Outcome, Placement, Starter, Status};

use crate::rig::{Done, MAX_LIVE, Rig, refused, unowned};
use crate::waiting::call_back;

fn exited() -> Outcome {
    Outcome::completed().with_detail("exit code: 0")
}

async fn succeed(job: &ManualJob) -> jobs::Result<ManualJob> {
    let (starter, successor) = ManualJob::starter();
    job.hand_over(exited(), unowned(), starter)?;
    successor.await.map_err(|unsent| Error::Backend(unsent.into()))
}

pub(crate) async fn settles_the_job_and_names_a_successor_of_the_same_owner(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.append("early");
    let successor = succeed(&job).await?;
    successor.append("late");
    let ended = rig.finish(&job, Outcome::failed("ignored")).await?;
    assert_eq!(ended.status, Status::Completed);
    assert_eq!(ended.detail.as_deref(), Some("exit code: 0; still running as bash-2"));
    assert_eq!(rig.finish(&successor, Outcome::completed()).await?.owner, ended.owner);
    rig.assert_announced(&[job.id(), successor.id()]).await;
    assert_eq!([rig.read(job.id()).await?, rig.read(successor.id()).await?], ["early", "late"]);
    Ok(())
}

pub(crate) async fn a_follow_on_job_is_listed_and_takes_no_slot(rig: Rig) -> Done {
    let full = rig.fill(|| rig.spec()).await?;
    let successor = succeed(&full[0]).await?;
    let _in_the_freed_slot = rig.start().await?;
    rig.jobs.promote(rig.caller(), successor.id()).await?;
    let live = rig.jobs.list(rig.caller(), 0).await?.jobs;
    let listed = live.iter().find(|job| job.id == successor.id());
    assert_eq!(listed.map(|job| job.placement), Some(Placement::FollowOn));
    rig.finish(&successor, Outcome::completed()).await?;
    refused!(rig.start().await, Error::LimitReached(_));
    Ok(())
}

pub(crate) async fn a_successor_that_cannot_start_changes_nothing(rig: Rig) -> Done {
    let full = rig.fill(|| rig.spec()).await?;
    let broken = || Starter::new(|_| Err("no".into()));
    let unlabelled = JobSpec::new(JobKind::BASH, "");
    refused!(full[0].hand_over(exited(), unlabelled, broken()), Error::EmptyLabel);
    refused!(full[0].hand_over(exited(), unowned(), broken()), Error::StartFailed(_));
    assert_eq!(rig.status(full[0].id()).await?, Status::Running);
    refused!(rig.start().await, Error::LimitReached(_));
    rig.finish(&full[0], Outcome::completed()).await?;
    rig.start().await?;
    Ok(())
}

pub(crate) async fn only_a_running_job_can_hand_over(rig: Rig) -> Done {
    let job = rig.start().await?;
    rig.jobs.kill(rig.caller(), job.id(), None).await?;
    refused!(succeed(&job).await, Error::NotRunning(_));
    rig.finish(&job, Outcome::killed()).await?;
    refused!(succeed(&job).await, Error::NotRunning(_));
    Ok(())
}

pub(crate) async fn a_racing_kill_passes_to_the_successor(rig: Rig) -> Done {
    let (job, operator) = (rig.start().await?, rig.operator.clone());
    let (id, (manual, successor)) = (job.id(), ManualJob::starter());
    let starter = Starter::new(move |job| {
        call_back(operator.kill(id, Some("enough")))?;
        manual.run(job)
    });
    job.hand_over(exited(), unowned(), starter)?;
    let successor = successor.await?;
    rig.events.when(successor.id(), Change::Stopping).await;
    assert!(matches!(&*successor.cancellations(), [cause] if cause.contains("enough")));
    Ok(())
}

pub(crate) async fn disposal_ends_the_successor(rig: Rig) -> Done {
    let successor = succeed(&rig.start().await?).await?;
    rig.until_stopping(rig.jobs.dispose_owner(&rig.owner), &successor).await;
    assert_eq!(successor.cancellations().len(), 1);
    Ok(())
}

pub(crate) async fn no_limit_refuses_it_but_the_successor_counts_as_live(rig: Rig) -> Done {
    let mut live = rig.fill(|| rig.spec()).await?;
    while live.len() < MAX_LIVE {
        live.push(rig.start_as(rig.spec().in_foreground()).await?);
    }
    let successor = succeed(&live[MAX_LIVE - 1]).await?;
    refused!(rig.start_as(rig.spec().in_foreground()).await, Error::TooManyLive(_));
    rig.finish(&successor, Outcome::completed()).await?;
    rig.assert_announced(&[successor.id()]).await;
    rig.start_as(rig.spec().in_foreground()).await?;
    Ok(())
}
