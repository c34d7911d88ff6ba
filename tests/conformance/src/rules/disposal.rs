//! An owner's departure, and the registry's.

use std::pin::pin;

use jobs::testing::ManualJob;
use jobs::{AgentId, Change, Error, Outcome, Starter, Status};
use tokio::time::Instant;

use crate::drop_at;
use crate::rig::{
    Done, FOREVER, Rig, STOP_DEADLINE, agent, assert_detail, ids, refused, start_obedient, unowned,
};
use crate::waiting::{call_back, race, run_until};

pub(crate) async fn cancels_awaits_and_removes_with_no_notice(rig: Rig) -> Done {
    let (quick, slow) = (rig.start().await?, rig.start().await?);
    let mut disposal = pin!(rig.jobs.dispose_owner(&rig.owner));
    rig.until_stopping(&mut disposal, &quick).await;
    rig.until_stopping(&mut disposal, &slow).await;
    assert_eq!([quick.cancellations().len(), slow.cancellations().len()], [1, 1]);
    assert_detail(&rig.finish(&quick, Outcome::killed()).await?, &["disposal"]);
    rig.assert_waits(&mut disposal).await;
    slow.finish(Outcome::failed("even a failure is not announced"));
    disposal.await?;

    rig.assert_left_no_trace().await?;
    let life = [Change::Started, Change::Stopping, Change::Settled, Change::Removed];
    for job in [quick, slow] {
        assert_eq!(rig.events.up_to(job.id(), Change::Removed).await, life);
    }
    Ok(())
}

pub(crate) async fn removes_finished_jobs_and_spares_those_of_others(rig: Rig) -> Done {
    let child = rig.register(AgentId::within("child", rig.owner.scopes())).await?;
    rig.run(rig.spec(), "").await?;
    let spared = [rig.start_as(unowned().owned_by(&child)).await?, rig.start_as(unowned()).await?];
    rig.jobs.dispose_owner(&rig.owner).await?;
    assert_eq!(ids(&rig.operator.list().await?), [spared[0].id(), spared[1].id()]);
    assert!(spared.iter().all(|job| job.cancellations().is_empty()));
    Ok(())
}

pub(crate) async fn disposing_of_a_namesake_does_nothing(rig: Rig) -> Done {
    let job = rig.start().await?;
    rig.jobs.dispose_owner(&AgentId::new(rig.owner.session().clone())).await?;
    assert_eq!(rig.status(job.id()).await?, Status::Running);
    Ok(())
}

pub(crate) async fn a_cancel_that_fails_fails_that_record_alone(rig: Rig) -> Done {
    let (broken, sound) = (rig.start().await?, rig.start().await?);
    broken.refuse_cancellation(true);
    let mut disposal = pin!(rig.jobs.dispose_owner(&rig.owner));
    rig.until_stopping(&mut disposal, &sound).await;
    sound.finish(Outcome::killed());
    disposal.await?;

    let failed = rig.events.when(broken.id(), Change::Settled).await;
    assert_eq!(failed.status, Status::Failed);
    assert_detail(&failed, &["refuses to stop"]);
    assert_eq!(rig.events.when(sound.id(), Change::Settled).await.status, Status::Killed);
    Ok(())
}

pub(crate) async fn a_job_that_never_stops_cannot_hang_it(rig: Rig) -> Done {
    let rig = rig.with_short_deadline().await?;
    let (_stuck, began) = (rig.fill(|| rig.spec()).await?, Instant::now());
    rig.jobs.dispose_owner(&rig.owner).await?;
    assert!(began.elapsed() >= STOP_DEADLINE);
    rig.assert_announced(&[]).await;
    Ok(())
}

pub(crate) async fn goes_on_when_its_call_is_dropped(rig: Rig) -> Done {
    let job = rig.start().await?;
    rig.until_stopping(rig.jobs.dispose_owner(&rig.owner), &job).await;
    job.finish(Outcome::killed());
    rig.events.when(job.id(), Change::Removed).await;
    assert_eq!(rig.operator.list().await?, []);
    Ok(())
}

pub(crate) async fn releases_a_wait_and_a_second_disposal(rig: Rig) -> Done {
    let job = rig.start().await?;
    let mut wait = pin!(rig.jobs.wait(rig.caller(), job.id(), FOREVER));
    let mut first = pin!(rig.jobs.dispose_owner(&rig.owner));
    let mut second = pin!(rig.jobs.dispose_owner(&rig.owner));
    rig.assert_waits(&mut wait).await;
    rig.until_stopping(&mut first, &job).await;
    rig.assert_waits(&mut second).await;
    job.finish(Outcome::killed());
    tokio::try_join!(first, second)?;
    // It may find the job gone, but it returns.
    wait.await.ok();
    Ok(())
}

pub(crate) async fn a_session_has_one_live_owner_at_a_time(mut rig: Rig) -> Done {
    let (job, heir) = (rig.start().await?, AgentId::new(rig.owner.session().clone()));
    refused!(rig.jobs.register_owner(agent(&heir)).await, Error::SessionTaken(_));
    rig.until_stopping(rig.jobs.dispose_owner(&rig.owner), &job).await;
    let mut registration = rig.jobs.register_owner(agent(&heir));
    rig.assert_waits(&mut registration).await;
    job.finish(Outcome::killed());
    let _heir = registration.await?;
    assert_eq!(rig.listed(heir.caller()).await?, []);

    // Nothing that the old instance does can reach the new one's jobs.
    let next = rig.start_as(unowned().owned_by(&heir)).await?;
    rig.registration = None;
    rig.jobs.dispose_owner(&rig.owner).await?;
    rig.finish(&next, Outcome::completed()).await?;
    assert_eq!(rig.notice(next.id()).await.owner, heir);
    Ok(())
}

pub(crate) async fn a_registration_dropped_at_any_await_leaves_the_session_free(rig: Rig) -> Done {
    for index in 0.. {
        let session = format!("newcomer {index}");
        let registered = drop_at(index, rig.jobs.register_owner(agent(&AgentId::new(&*session))));
        let is_last = registered.await.is_some();
        rig.probe().await;
        rig.register(AgentId::new(session)).await?;
        if is_last {
            break;
        }
    }
    Ok(())
}

pub(crate) async fn one_that_begins_during_a_starter_ends_that_job_too(rig: Rig) -> Done {
    let (jobs, owner, events) = (rig.jobs.clone(), rig.owner.clone(), rig.events.clone());
    let (witness, (manual, began)) = (rig.start().await?, ManualJob::starter());
    let starter = Starter::new(move |job| {
        let has_begun = events.when(witness.id(), Change::Stopping);
        call_back(run_until(jobs.dispose_owner(&owner), has_begun));
        manual.run(job)
    });
    rig.jobs.start(rig.spec(), starter).await?;
    let (job, mut disposal) = (began.await?, pin!(rig.jobs.dispose_owner(&rig.owner)));
    rig.until_stopping(&mut disposal, &job).await;
    assert_eq!(job.cancellations().len(), 1);
    job.finish(Outcome::killed());
    disposal.await?;
    rig.assert_left_no_trace().await
}

pub(crate) async fn racing_starts_leave_no_work_behind(rig: Rig) -> Done {
    let jobs = &*rig.jobs;
    for round in 0..20 {
        let owner = rig.register(AgentId::new(format!("racer {round}"))).await?;
        let started = race(3, async |racer| match racer {
            0 => jobs.dispose_owner(&owner).await.ok().and(None),
            _ => start_obedient(jobs, unowned().owned_by(&owner)).await.ok(),
        });
        assert!(started.iter().flatten().all(|job| job.is_cancelled()));
    }
    rig.assert_left_no_trace().await
}

pub(crate) async fn shutdown_disposes_of_everything_and_refuses_more(rig: Rig) -> Done {
    let other = rig.register(AgentId::new("other")).await?;
    for spec in [rig.spec(), unowned().owned_by(&other), unowned()] {
        start_obedient(&*rig.jobs, spec).await?;
    }
    let slow = rig.start_as(unowned()).await?;
    let mut shutdown = pin!(rig.jobs.shutdown());
    rig.until_stopping(&mut shutdown, &slow).await;
    slow.finish(Outcome::killed());
    shutdown.await?;

    rig.assert_left_no_trace().await?;
    refused!(rig.start_as(unowned()).await, Error::ShutDown);
    refused!(rig.start().await, (Error::ShutDown | Error::OwnerNotLive(_)));
    refused!(rig.jobs.register_owner(agent(&AgentId::new("late"))).await, Error::ShutDown);
    rig.jobs.shutdown().await?;
    Ok(())
}
