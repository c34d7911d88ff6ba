//! What a drop does on a backend whose jobs end with their host.

use jobs::{Change, Outcome};

use crate::rig::{Done, Rig, start_obedient, unowned};

pub(crate) async fn dropping_an_owners_guard_disposes_of_it(mut rig: Rig) -> Done {
    let job = rig.start().await?;
    rig.registration = None;
    rig.events.when(job.id(), Change::Stopping).await;
    assert_eq!(job.cancellations().len(), 1);
    job.finish(Outcome::killed());
    rig.events.when(job.id(), Change::Removed).await;
    rig.assert_left_no_trace().await
}

pub(crate) async fn dropping_the_registry_cancels_every_job(rig: Rig) -> Done {
    let owned = start_obedient(&*rig.jobs, rig.spec()).await?;
    let nobodys = start_obedient(&*rig.jobs, unowned()).await?;
    drop(rig.jobs);
    tokio::join!(owned.cancelled(), nobodys.cancelled());
    Ok(())
}

pub(crate) async fn detaching_stops_every_job(rig: Rig) -> Done {
    let owned = start_obedient(&*rig.jobs, rig.spec()).await?;
    let nobodys = start_obedient(&*rig.jobs, unowned()).await?;
    rig.jobs.detach().await?;
    assert_eq!([owned, nobodys].map(|job| job.is_cancelled()), [true, true]);
    Ok(())
}
