//! What a drop does on a backend that declares `survives_drop`.

use crate::rig::{Done, Rig, quiesce};

pub(crate) async fn dropping_an_owners_guard_leaves_its_jobs_at_work(mut rig: Rig) -> Done {
    let job = rig.start().await?;
    rig.registration = None;
    quiesce().await;
    assert!(job.cancellations().is_empty());
    Ok(())
}

pub(crate) async fn dropping_the_registry_leaves_its_jobs_at_work(rig: Rig) -> Done {
    let job = rig.start().await?;
    drop(rig.jobs);
    quiesce().await;
    assert!(job.cancellations().is_empty());
    Ok(())
}
