//! What a drop does on a backend that declares `survives_drop`.

use jobs::testing::ManualJob;
use jobs::{AgentId, Home, JobHandle, Reclaimer};

use crate::SuiteReclaimer;
use crate::rig::{Done, Rig, assert_detail, start_obedient};

pub(super) fn persist(job: &JobHandle, ticket: &str) -> Done<Home> {
    Ok(job.persist(SuiteReclaimer.name(), ticket)?.ok_or("the job was not persisted")?)
}

pub(super) async fn start_persisted(rig: &Rig, ticket: &str) -> Done<ManualJob> {
    let job = rig.start().await?;
    persist(&job, ticket)?;
    Ok(job)
}

pub(crate) async fn dropping_an_owners_guard_leaves_persisted_jobs_for_its_successor(
    mut rig: Rig,
) -> Done {
    let job = start_persisted(&rig, "the ticket").await?;
    job.append("so far");
    rig.registration = None;
    rig.owner = rig.register(AgentId::new(rig.owner.session().clone())).await?;

    assert!(job.cancellations().is_empty());
    assert_detail(&rig.ending(job.id()).await?, &["the ticket"]);
    rig.assert_announced(&[job.id()]).await;
    assert_eq!(rig.read(job.id()).await?, "so far");
    Ok(())
}

pub(crate) async fn dropping_the_registry_cancels_only_jobs_that_are_not_persisted(
    rig: Rig,
) -> Done {
    let persisted = start_persisted(&rig, "the ticket").await?;
    let fleeting = start_obedient(&*rig.jobs, rig.spec()).await?;
    drop(rig.jobs);
    fleeting.cancelled().await;
    assert!(persisted.cancellations().is_empty());
    Ok(())
}

pub(crate) async fn detaching_stops_only_jobs_that_are_not_persisted(rig: Rig) -> Done {
    let persisted = start_persisted(&rig, "the ticket").await?;
    let fleeting = start_obedient(&*rig.jobs, rig.spec()).await?;
    rig.jobs.detach().await?;
    assert!(fleeting.is_cancelled());
    assert!(persisted.cancellations().is_empty());
    Ok(())
}
