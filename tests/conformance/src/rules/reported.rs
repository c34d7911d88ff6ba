//! The owner learns of each ending exactly once.

use std::pin::pin;
use std::time::Duration;

use futures_util::TryStreamExt;
use jobs::{JobRegistryExt, Kill, Outcome, Seen, Status, Watch};
use tokio::time::Instant;

use crate::drop_at;
use crate::rig::{Done, FOREVER, Rig, unowned};
use crate::waiting::race;

pub(crate) async fn an_ending_is_announced_once_to_the_owning_instance(rig: Rig) -> Done {
    let id = rig.run(rig.spec(), "").await?;
    drop(rig.jobs.claim(rig.caller(), id).await?);
    let (later, _attachment) = rig.attach(None);
    rig.assert_announced(&[id]).await;
    rig.assert_told(&later, &[]).await;
    assert_eq!(rig.notice(id).await.owner, rig.owner);
    Ok(())
}

pub(crate) async fn an_unowned_ending_is_announced_to_nobody(rig: Rig) -> Done {
    rig.run(unowned(), "").await?;
    rig.assert_announced(&[]).await;
    assert_eq!(rig.jobs.list(rig.caller(), 1).await?.untold, []);
    Ok(())
}

pub(crate) async fn only_the_first_telling_counts(rig: Rig) -> Done {
    let id = rig.run(rig.spec(), "").await?;
    assert_eq!(rig.jobs.list(rig.caller(), 1).await?.untold, [id]);
    let receipt = rig.notice(id).await.receipt;
    let tellings = race(4, async |_| receipt.report());
    assert_eq!(tellings.into_iter().filter(|&is_first| is_first).count(), 1);
    assert_eq!(rig.jobs.list(rig.caller(), 1).await?.untold, []);
    Ok(())
}

pub(crate) async fn a_listing_names_the_untold_endings_that_it_shows(rig: Rig) -> Done {
    let mut ended = Vec::new();
    for _ in 0..3 {
        ended.push(rig.run(rig.spec(), "").await?);
    }
    rig.read(ended[1]).await?;
    assert_eq!(rig.jobs.list(rig.caller(), 3).await?.untold, [ended[0], ended[2]]);
    assert_eq!(rig.jobs.list(rig.caller(), 2).await?.untold, [ended[2]]);
    Ok(())
}

pub(crate) async fn the_owners_kill_reports_the_ending_to_come(rig: Rig) -> Done {
    let job = rig.start().await?;
    rig.jobs.kill(rig.caller(), job.id(), None).await?;
    rig.finish(&job, Outcome::killed()).await?;
    rig.assert_announced(&[]).await;
    assert_eq!(rig.jobs.list(rig.caller(), 1).await?.untold, []);
    Ok(())
}

pub(crate) async fn the_owners_kill_of_a_finished_job_leaves_its_notice(rig: Rig) -> Done {
    let id = rig.run(rig.spec(), "").await?;
    let notice = rig.notice(id).await;
    assert_eq!(rig.jobs.kill(rig.caller(), id, None).await?, Kill::AlreadyFinished);
    assert!(notice.receipt.report());
    Ok(())
}

pub(crate) async fn a_killed_job_that_fails_is_announced_after_all(rig: Rig) -> Done {
    let job = rig.start().await?;
    rig.jobs.kill(rig.caller(), job.id(), None).await?;
    rig.finish(&job, Outcome::failed("pid 7 cannot be signalled")).await?;
    assert!(rig.notice(job.id()).await.receipt.report());
    Ok(())
}

pub(crate) async fn a_terminal_read_reports_and_a_live_one_does_not(rig: Rig) -> Done {
    let job = rig.start().await?;
    rig.read(job.id()).await?;
    rig.jobs.acknowledge(rig.caller(), job.id(), Seen::ENDING).await?;
    rig.finish(&job, Outcome::completed()).await?;
    let receipt = rig.notice(job.id()).await.receipt;
    assert!(!receipt.is_reported());
    rig.read(job.id()).await?;
    assert!(receipt.is_reported() && !receipt.report());
    Ok(())
}

pub(crate) async fn a_wait_that_returns_the_ending_reports_it(rig: Rig) -> Done {
    let job = rig.start().await?;
    let mut wait = pin!(rig.jobs.wait(rig.caller(), job.id(), FOREVER));
    rig.assert_waits(&mut wait).await;
    rig.finish(&job, Outcome::completed()).await?;
    assert_eq!(wait.await?.status, Status::Completed);
    rig.assert_announced(&[]).await;

    let finished_before = rig.run(rig.spec(), "").await?;
    let notice = rig.notice(finished_before).await;
    rig.jobs.wait(rig.caller(), finished_before, Duration::ZERO).await?;
    assert!(notice.receipt.is_reported());
    Ok(())
}

pub(crate) async fn teardown_and_removal_report(rig: Rig) -> Done {
    let removed = rig.notice(rig.run(rig.spec(), "").await?).await;
    let torn_down = rig.notice(rig.run(rig.spec(), "").await?).await;
    rig.jobs.remove(rig.caller(), removed.job.id).await?;
    assert!(removed.receipt.is_reported() && !torn_down.receipt.is_reported());
    rig.jobs.dispose_owner(&rig.owner).await?;
    assert!(torn_down.receipt.is_reported());
    Ok(())
}

pub(crate) async fn looking_and_observing_do_not_report(rig: Rig) -> Done {
    let (job, caller) = (rig.start().await?, rig.caller());
    let (id, follower) = (job.id(), rig.jobs.follow(caller, job.id(), 0));
    let watch = rig.jobs.watch(caller, id, Watch::Ending);
    let (watched, followed, ()) = tokio::join!(watch, follower.try_collect::<Vec<_>>(), async {
        job.append("out");
        job.finish(Outcome::completed());
    });
    assert_eq!((watched?.status, followed?.len()), (Status::Completed, 1));
    rig.jobs.get(caller, id).await?;
    rig.jobs.list(caller, 1).await?;
    rig.jobs.read_at(caller, id, 0, 100).await?;
    rig.jobs.acknowledge(caller, id, Seen::output(0..3)).await?;
    rig.assert_announced(&[id]).await;
    assert!(!rig.notice(id).await.receipt.is_reported());
    Ok(())
}

pub(crate) async fn a_wait_outlasts_output_progress_and_a_stop_request(rig: Rig) -> Done {
    let job = rig.start().await?;
    let mut wait = pin!(rig.jobs.wait(rig.caller(), job.id(), FOREVER));
    rig.assert_waits(&mut wait).await;
    job.append("more\n");
    job.update_progress("nearly");
    rig.operator.kill(job.id(), None).await?;
    rig.assert_waits(&mut wait).await;
    Ok(())
}

pub(crate) async fn a_wait_that_times_out_leaves_the_job_and_its_notice(rig: Rig) -> Done {
    let (job, began, patience) = (rig.start().await?, Instant::now(), Duration::from_millis(20));
    assert_eq!(rig.jobs.wait(rig.caller(), job.id(), patience).await?.status, Status::Running);
    assert!(began.elapsed() >= patience);
    rig.finish(&job, Outcome::completed()).await?;
    assert!(rig.notice(job.id()).await.receipt.report());
    Ok(())
}

pub(crate) async fn a_wait_dropped_before_or_after_the_ending_swallows_nothing(rig: Rig) -> Done {
    let (before, after) = (rig.start().await?, rig.start().await?);
    rig.assert_waits(rig.jobs.wait(rig.caller(), before.id(), FOREVER)).await;
    rig.finish(&before, Outcome::completed()).await?;

    let mut wait = rig.jobs.wait(rig.caller(), after.id(), FOREVER);
    rig.assert_waits(&mut wait).await;
    rig.finish(&after, Outcome::completed()).await?;
    rig.assert_announced(&[before.id()]).await;
    drop(wait);
    rig.assert_announced(&[before.id(), after.id()]).await;
    assert!(rig.notice(after.id()).await.receipt.report());
    Ok(())
}

pub(crate) async fn the_last_claim_to_go_announces_the_ending(rig: Rig) -> Done {
    let job = rig.start().await?;
    let first = rig.jobs.claim(rig.caller(), job.id()).await?;
    let second = rig.jobs.claim(rig.caller(), job.id()).await?;
    rig.finish(&job, Outcome::completed()).await?;
    drop(first);
    rig.assert_announced(&[]).await;
    drop(second);
    rig.assert_announced(&[job.id()]).await;
    Ok(())
}

pub(crate) async fn a_claim_dropped_at_any_await_holds_nothing_back(rig: Rig) -> Done {
    let job = rig.start().await?;
    let mut index = 0;
    while drop_at(index, rig.jobs.claim(rig.caller(), job.id())).await.is_none() {
        index += 1;
    }
    job.finish(Outcome::completed());
    rig.assert_announced(&[job.id()]).await;
    Ok(())
}
