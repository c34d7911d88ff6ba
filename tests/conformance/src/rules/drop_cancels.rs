//! What a drop does on a backend whose jobs end with their host.

use jobs::Outcome;

use crate::rig::{Done, Rig, quiesce, unowned};

pub(crate) async fn dropping_an_owners_guard_disposes_of_it(mut rig: Rig) -> Done {
    let job = rig.start().await?;
    rig.registration = None;
    quiesce().await;
    assert_eq!(job.cancellations().len(), 1);
    job.finish(Outcome::killed());
    assert_eq!(rig.announced().await, []);
    assert_eq!(rig.operator.list().await?, []);
    Ok(())
}

pub(crate) async fn dropping_the_registry_cancels_every_job(rig: Rig) -> Done {
    let jobs = [rig.start().await?, rig.start_as(unowned()).await?];
    drop(rig.jobs);
    quiesce().await;
    assert_eq!(jobs.each_ref().map(|job| job.cancellations().len()), [1, 1]);
    Ok(())
}
