//! Jobs whose caller stays with them.

use jobs::{Error, Outcome};

use crate::rig::{Done, Rig, ids, refused};

pub(crate) async fn takes_no_slot_has_no_row_and_sends_no_notice(rig: Rig) -> Done {
    let job = rig.start_as(rig.spec().in_foreground()).await?;
    assert_eq!(rig.listed(rig.caller()).await?, []);
    assert_eq!(ids(&rig.operator.list().await?), [job.id()]);
    let _full = rig.fill(|| rig.spec()).await?;
    rig.run(rig.spec().in_foreground(), "works at the limit").await?;
    refused!(rig.start().await, Error::LimitReached(_));
    rig.assert_announced(&[]).await;
    Ok(())
}

pub(crate) async fn promotion_takes_one_slot_and_brings_a_row_and_a_notice(rig: Rig) -> Done {
    let job = rig.start_as(rig.spec().in_foreground()).await?;
    for _ in 0..2 {
        assert!(rig.jobs.promote(rig.caller(), job.id()).await?);
    }
    assert_eq!(rig.listed(rig.caller()).await?, [job.id()]);
    let _others = [rig.start().await?, rig.start().await?];
    refused!(rig.start().await, Error::LimitReached(_));
    rig.finish(&job, Outcome::completed()).await?;
    rig.assert_announced(&[job.id()]).await;
    rig.start().await?;
    Ok(())
}

pub(crate) async fn promotion_at_the_limit_changes_nothing(rig: Rig) -> Done {
    let _full = rig.fill(|| rig.spec()).await?;
    let job = rig.start_as(rig.spec().in_foreground()).await?;
    refused!(rig.jobs.promote(rig.caller(), job.id()).await, Error::LimitReached(_));
    rig.finish(&job, Outcome::completed()).await?;
    rig.assert_announced(&[]).await;
    refused!(rig.start().await, Error::LimitReached(_));
    Ok(())
}

pub(crate) async fn a_finished_job_is_not_promoted(rig: Rig) -> Done {
    let id = rig.run(rig.spec().in_foreground(), "").await?;
    assert!(!rig.jobs.promote(rig.caller(), id).await?);
    rig.assert_announced(&[]).await;
    rig.fill(|| rig.spec()).await?;
    Ok(())
}

pub(crate) async fn disposal_ends_it(rig: Rig) -> Done {
    let job = rig.start_as(rig.spec().in_foreground()).await?;
    rig.until_stopping(rig.jobs.dispose_owner(&rig.owner), &job).await;
    assert_eq!(job.cancellations().len(), 1);
    Ok(())
}
