//! An owner's departure, and the registry's.

use std::pin::pin;

use futures_util::FutureExt;
use jobs::testing::ManualJob;
use jobs::{AgentId, Change, Error, JobRegistryExt, Outcome, Starter, Status};
use tokio::time::Instant;

use crate::rig::{
    Done, FOREVER, Rig, STOP_DEADLINE, agent, assert_detail, call_back, ids, is_pending, quiesce,
    race, refused, unowned,
};

pub(crate) async fn cancels_awaits_and_removes_with_no_notice(rig: Rig) -> Done {
    let (events, _subscription) = rig.subscribe(None);
    let (quick, slow) = (rig.start().await?, rig.start().await?);
    let mut disposal = pin!(rig.jobs.dispose_owner(&rig.owner));
    assert!(is_pending(&mut disposal).await);
    assert_eq!([quick.cancellations().len(), slow.cancellations().len()], [1, 1]);
    assert_detail(&rig.finish(&quick, Outcome::killed()).await?, &["disposal"]);
    assert!(is_pending(&mut disposal).await);
    slow.finish(Outcome::failed("even a failure is not announced"));
    disposal.await?;

    assert_eq!((rig.operator.list().await?, rig.announced().await), (vec![], vec![]));
    let life = [Change::Started, Change::Stopping, Change::Settled, Change::Removed];
    assert_eq!([events.of(quick.id()), events.of(slow.id())], [life; 2]);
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
    let (events, _subscription) = rig.subscribe(None);
    let (broken, sound) = (rig.start().await?, rig.start().await?);
    broken.refuse_cancellation(true);
    let mut disposal = pin!(rig.jobs.dispose_owner(&rig.owner));
    assert!(is_pending(&mut disposal).await);
    sound.finish(Outcome::killed());
    assert!(!is_pending(disposal).await);

    let events = events.0.lock();
    let endings = Vec::from_iter(events.iter().filter(|(change, _)| *change == Change::Settled));
    let statuses = Vec::from_iter(endings.iter().map(|(_, job)| (job.id, job.status)));
    assert_eq!(statuses, [(broken.id(), Status::Failed), (sound.id(), Status::Killed)]);
    assert_detail(&endings[0].1, &["refuses to stop"]);
    Ok(())
}

pub(crate) async fn a_job_that_never_stops_cannot_hang_it(rig: Rig) -> Done {
    let (_stuck, began) = (rig.fill(|| rig.spec()).await?, Instant::now());
    rig.jobs.dispose_owner(&rig.owner).await?;
    assert!((STOP_DEADLINE..2 * STOP_DEADLINE).contains(&began.elapsed()));
    assert_eq!(rig.announced().await, []);
    Ok(())
}

pub(crate) async fn goes_on_when_its_call_is_dropped(rig: Rig) -> Done {
    let job = rig.start().await?;
    assert!(is_pending(rig.jobs.dispose_owner(&rig.owner)).await);
    job.finish(Outcome::killed());
    quiesce().await;
    assert_eq!(rig.operator.list().await?, []);
    Ok(())
}

pub(crate) async fn releases_a_wait_and_a_second_disposal(rig: Rig) -> Done {
    let job = rig.start().await?;
    let mut wait = pin!(rig.jobs.wait(rig.caller(), job.id(), FOREVER));
    let mut first = pin!(rig.jobs.dispose_owner(&rig.owner));
    let mut second = pin!(rig.jobs.dispose_owner(&rig.owner));
    assert!(is_pending(&mut wait).await && is_pending(&mut first).await);
    assert!(is_pending(&mut second).await);
    job.finish(Outcome::killed());
    tokio::try_join!(first, second)?;
    assert!(!is_pending(wait).await);
    Ok(())
}

pub(crate) async fn a_session_has_one_live_owner_at_a_time(mut rig: Rig) -> Done {
    let (job, heir) = (rig.start().await?, AgentId::new(rig.owner.session().clone()));
    refused!(rig.jobs.register_owner(agent(&heir)).await, Error::SessionTaken(_));
    assert!(is_pending(rig.jobs.dispose_owner(&rig.owner)).await);
    let mut registration = rig.jobs.register_owner(agent(&heir));
    assert!(is_pending(&mut registration).await);
    job.finish(Outcome::killed());
    let _heir = registration.await?;
    assert_eq!(rig.listed(heir.caller()).await?, []);

    // Nothing that the old instance does can reach the new one's jobs.
    let next = rig.start_as(unowned().owned_by(&heir)).await?;
    rig.registration = None;
    rig.jobs.dispose_owner(&rig.owner).await?;
    rig.finish(&next, Outcome::completed()).await?;
    assert_eq!(rig.controller.last().owner, heir);
    Ok(())
}

pub(crate) async fn one_that_begins_during_a_starter_ends_that_job_too(rig: Rig) -> Done {
    let (jobs, owner) = (rig.jobs.clone(), rig.owner.clone());
    let (manual, began) = ManualJob::starter();
    let starter = Starter::new(move |job| {
        call_back(async { jobs.dispose_owner(&owner).now_or_never() });
        manual.run(job)
    });
    rig.jobs.start(rig.spec(), starter).await?;
    let (job, mut disposal) = (began.await?, pin!(rig.jobs.dispose_owner(&rig.owner)));
    assert!(is_pending(&mut disposal).await);
    assert_eq!(job.cancellations().len(), 1);
    job.finish(Outcome::killed());
    disposal.await?;
    assert_eq!((rig.operator.list().await?, rig.announced().await), (vec![], vec![]));
    Ok(())
}

pub(crate) async fn racing_starts_leave_no_work_behind(rig: Rig) -> Done {
    let jobs = &*rig.jobs;
    for round in 0..20 {
        let owner = rig.register(AgentId::new(format!("racer {round}"))).await?;
        let started = race(3, async |racer| match racer {
            0 => jobs.dispose_owner(&owner).now_or_never().and(None),
            _ => ManualJob::start(jobs, unowned().owned_by(&owner)).await.ok(),
        });
        quiesce().await;
        for job in started.iter().flatten() {
            assert!(!job.cancellations().is_empty());
            job.finish(Outcome::killed());
        }
        jobs.dispose_owner(&owner).await?;
    }
    assert_eq!((rig.operator.list().await?, rig.announced().await), (vec![], vec![]));
    Ok(())
}

pub(crate) async fn shutdown_disposes_of_everything_and_refuses_more(rig: Rig) -> Done {
    let other = rig.register(AgentId::new("other")).await?;
    for spec in [rig.spec(), unowned().owned_by(&other), unowned()] {
        let until_cancelled = |_, cancel: jobs::CancellationToken| async move {
            cancel.cancelled().await;
            Ok(Outcome::killed())
        };
        rig.jobs.spawn(spec, until_cancelled).await?;
    }
    let slow = rig.start_as(unowned()).await?;
    let mut shutdown = pin!(rig.jobs.shutdown());
    assert!(is_pending(&mut shutdown).await);
    slow.finish(Outcome::killed());
    assert!(!is_pending(shutdown).await);

    assert_eq!((rig.operator.list().await?, rig.announced().await), (vec![], vec![]));
    refused!(rig.start_as(unowned()).await, Error::ShutDown);
    refused!(rig.start().await, (Error::ShutDown | Error::OwnerNotLive(_)));
    refused!(rig.jobs.register_owner(agent(&AgentId::new("late"))).await, Error::ShutDown);
    rig.jobs.shutdown().await?;
    Ok(())
}
