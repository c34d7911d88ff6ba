//! What a drop does on a backend that declares `survives_drop`.

use jobs::testing::ManualJob;
use jobs::{AgentId, Reclaimer};

use crate::SuiteReclaimer;
use crate::rig::{Done, Rig, assert_detail, start_obedient};

async fn start_persisted(rig: &Rig) -> Done<ManualJob> {
    let job = rig.start().await?;
    assert!(job.persist(SuiteReclaimer.name(), "the ticket")?.is_some());
    Ok(job)
}

pub(crate) async fn dropping_an_owners_guard_leaves_persisted_jobs_for_its_successor(
    mut rig: Rig,
) -> Done {
    let job = start_persisted(&rig).await?;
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
    let persisted = start_persisted(&rig).await?;
    let fleeting = start_obedient(&*rig.jobs, rig.spec()).await?;
    drop(rig.jobs);
    fleeting.cancelled().await;
    assert!(persisted.cancellations().is_empty());
    Ok(())
}
