//! Jobs whose caller stays with them.

use jobs::{Change, Error, JobId, Outcome, Placement};

use crate::rig::{Done, Rig, ids, refused};

/// How many keep their records after their callers have shown them.
const KEPT: usize = 20;

async fn run_and_show(rig: &Rig, output: &str) -> Done<JobId> {
    let id = rig.run(rig.spec().in_foreground(), output).await?;
    rig.read(id).await?;
    Ok(id)
}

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
    for (change, placement) in
        [(Change::Started, Placement::Foreground), (Change::Updated, Placement::Background)]
    {
        assert_eq!(rig.events.when(job.id(), change).await.placement, placement);
    }
    let _others = [rig.start().await?, rig.start().await?];
    refused!(rig.start().await, Error::LimitReached(_));
    rig.finish(&job, Outcome::completed()).await?;
    rig.assert_announced(&[job.id()]).await;
    rig.start().await?;
    Ok(())
}

pub(crate) async fn promotion_succeeds_at_the_limit_and_holds_a_slot_past_it(rig: Rig) -> Done {
    let full = rig.fill(|| rig.spec()).await?;
    let job = rig.start_as(rig.spec().in_foreground()).await?;
    assert!(rig.jobs.promote(rig.caller(), job.id()).await?);
    assert!(full.iter().chain([&job]).all(|job| job.cancellations().is_empty()));
    rig.finish(&full[0], Outcome::completed()).await?;
    refused!(rig.start().await, Error::LimitReached(_));
    rig.finish(&job, Outcome::completed()).await?;
    rig.assert_announced(&[full[0].id(), job.id()]).await;
    rig.start().await?;
    Ok(())
}

pub(crate) async fn promoting_a_finished_job_lists_it_with_no_slot_or_notice(rig: Rig) -> Done {
    let id = run_and_show(&rig, "cut short").await?;
    assert_eq!(rig.listed(rig.caller()).await?, []);
    assert!(!rig.jobs.promote(rig.caller(), id).await?);
    for _ in 0..=KEPT {
        run_and_show(&rig, "").await?;
    }
    let listing = rig.jobs.list(rig.caller(), 1).await?;
    assert_eq!((ids(&listing.jobs), listing.untold), (vec![id], vec![]));
    rig.assert_announced(&[]).await;
    rig.fill(|| rig.spec()).await?;
    Ok(())
}

pub(crate) async fn the_latest_keep_their_records_apart_from_the_history(rig: Rig) -> Done {
    let (background, mut shown) = (rig.run(rig.spec(), "").await?, Vec::new());
    rig.read(background).await?;
    for _ in 0..=KEPT {
        shown.push(run_and_show(&rig, "again").await?);
    }
    refused!(rig.jobs.get(rig.caller(), shown[0]).await, Error::Expired(_));
    for &id in &shown[1..] {
        assert_eq!(rig.jobs.read_at(rig.caller(), id, 0, 100).await?.bytes, b"again");
    }
    let listing = rig.jobs.list(rig.caller(), usize::MAX).await?;
    assert_eq!((ids(&listing.jobs), listing.omitted), (vec![background], 0));
    Ok(())
}

pub(crate) async fn one_that_is_not_shown_yet_outlasts_those_that_are(rig: Rig) -> Done {
    let slow_caller = rig.run(rig.spec().in_foreground(), "unread").await?;
    for _ in 0..=KEPT {
        run_and_show(&rig, "").await?;
    }
    assert_eq!(rig.read(slow_caller).await?, "unread");
    Ok(())
}

pub(crate) async fn disposal_ends_the_live_ones_and_removes_the_kept_ones(rig: Rig) -> Done {
    run_and_show(&rig, "").await?;
    let job = rig.start_as(rig.spec().in_foreground()).await?;
    rig.until_stopping(rig.jobs.dispose_owner(&rig.owner), &job).await;
    job.finish(Outcome::killed());
    rig.jobs.dispose_owner(&rig.owner).await?;
    rig.assert_left_no_trace().await
}
