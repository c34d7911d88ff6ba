//! A live job asks for its owner's attention.

use std::pin::pin;

use jobs::testing::ManualJob;
use jobs::{Alert, Change, JobId, Outcome, Seen, Starter, Status, Watch};

use crate::rig::{Done, Rig, unowned};

async fn pending(rig: &Rig, id: JobId) -> Done<Option<String>> {
    Ok(rig.jobs.get(rig.caller(), id).await?.alert.map(|why| why.to_string()))
}

fn failures_at(offset: u64) -> Alert {
    Alert::new("a test fails").about("tests").for_output_at(offset)
}

pub(crate) async fn go_to_the_nearest_controller_with_the_live_job(rig: Rig) -> Done {
    let (nearest, _attachment) = rig.attach(Some(rig.owner.scope()));
    let job = rig.start().await?;
    job.alert("look");
    let heard = nearest.alert_of(job.id(), "look").await;
    assert_eq!((heard.job.status, &heard.owner), (Status::Running, &rig.owner));
    assert_eq!(rig.events.when(job.id(), Change::Updated).await.alert, heard.job.alert);
    rig.assert_told(&nearest, &[job.id()]).await;
    rig.assert_announced(&[]).await;
    Ok(())
}

pub(crate) async fn are_told_once_and_leave_the_ending_untold(rig: Rig) -> Done {
    let job = rig.start().await?;
    rig.jobs.alert(rig.caller(), job.id(), "look".into()).await?;
    let receipt = rig.controller.alert_of(job.id(), "look").await.receipt;
    assert_eq!([receipt.report(), receipt.report()], [true, false]);
    assert_eq!(pending(&rig, job.id()).await?, None);
    rig.finish(&job, Outcome::completed()).await?;
    assert!(rig.notice(job.id()).await.receipt.report());
    Ok(())
}

pub(crate) async fn one_that_was_told_can_be_raised_again(rig: Rig) -> Done {
    let job = rig.start().await?;
    for count in 1..=2 {
        job.alert("look");
        let heard = rig.controller.at_least(count).await;
        assert!(heard[..count - 1].iter().all(|earlier| earlier.receipt.is_reported()));
        assert!(heard[count - 1].receipt.report());
    }
    Ok(())
}

pub(crate) async fn one_that_is_pending_is_not_announced_again(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.alert("look");
    job.alert("look");
    job.update_progress("something else changes");
    rig.assert_announced(&[job.id()]).await;
    assert!(rig.controller.alert_of(job.id(), "look").await.receipt.report());
    Ok(())
}

pub(crate) async fn a_topic_is_replaced_and_others_are_joined_under_a_new_receipt(
    rig: Rig,
) -> Done {
    let job = rig.start().await?;
    job.alert(Alert::new("1 fails").about("tests"));
    let first = rig.controller.alert_of(job.id(), "1 fails").await;
    job.alert("disk is full");
    job.alert(Alert::new("2 fail").about("tests"));
    let merged = rig.controller.alert_of(job.id(), "2 fail").await;
    let why = merged.job.alert.ok_or("no alert")?;
    assert!(why.contains("disk is full") && !why.contains("1 fails"), "{why}");
    assert!(!first.receipt.report() && merged.receipt.report());
    assert!(rig.controller.all().iter().all(|heard| heard.receipt.is_reported()));
    Ok(())
}

pub(crate) async fn withdrawing_a_topic_leaves_the_others(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.alert("slow");
    job.alert("hot");
    job.withdraw_alert("slow");
    assert_eq!(pending(&rig, job.id()).await?.as_deref(), Some("hot"));
    rig.controller.alert_of(job.id(), "hot").await;
    job.withdraw_alert("hot");
    assert_eq!(pending(&rig, job.id()).await?, None);
    assert!(rig.controller.all().iter().all(|heard| heard.receipt.is_reported()));
    Ok(())
}

pub(crate) async fn a_read_withdraws_one_and_a_look_does_not(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.alert("look");
    let receipt = rig.controller.alert_of(job.id(), "look").await.receipt;
    rig.jobs.list(rig.caller(), 1).await?;
    rig.jobs.read_at(rig.caller(), job.id(), 0, 1).await?;
    rig.jobs.acknowledge(rig.caller(), job.id(), Seen::output(0..0)).await?;
    assert!(!receipt.is_reported());
    assert_eq!(rig.jobs.read(rig.caller(), job.id()).await?.job.alert.as_deref(), Some("look"));
    assert!(receipt.is_reported());
    assert_eq!(pending(&rig, job.id()).await?, None);
    Ok(())
}

pub(crate) async fn a_read_withdraws_none_that_it_did_not_show(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.alert("early");
    let shown = rig.jobs.get(rig.caller(), job.id()).await?;
    job.alert("late");
    assert!(rig.jobs.acknowledge(rig.caller(), job.id(), Seen::of(&shown, 0..0)).await?);
    assert!(pending(&rig, job.id()).await?.is_some_and(|why| why.contains("late")));
    Ok(())
}

pub(crate) async fn a_read_withdraws_none_for_output_that_came_after_it(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.append("FAIL\n");
    job.alert(failures_at(0));
    let shown = rig.jobs.get(rig.caller(), job.id()).await?;
    job.append("FAIL\n");
    job.alert(failures_at(5));
    assert!(rig.jobs.acknowledge(rig.caller(), job.id(), Seen::of(&shown, 0..5)).await?);
    assert_eq!(pending(&rig, job.id()).await?.as_deref(), Some("a test fails"));
    Ok(())
}

pub(crate) async fn one_for_output_is_told_once_while_that_is_unread(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.append("FAIL\n");
    job.alert(failures_at(0));
    assert!(rig.controller.alert_of(job.id(), "fails").await.receipt.report());
    job.alert(failures_at(0));
    rig.assert_announced(&[job.id()]).await;

    rig.read(job.id()).await?;
    job.append("FAIL\n");
    job.alert(failures_at(5));
    assert!(rig.controller.at_least(2).await[1].receipt.report());
    Ok(())
}

pub(crate) async fn one_for_output_lasts_until_the_cursor_passes_it(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.append("ok\nFAIL\n");
    job.alert(failures_at(3));
    for (read, lasts) in [(0..3, true), (3..4, false)] {
        rig.jobs.acknowledge(rig.caller(), job.id(), Seen::output(read)).await?;
        assert_eq!(pending(&rig, job.id()).await?.is_some(), lasts);
    }
    job.alert(failures_at(3));
    assert_eq!(pending(&rig, job.id()).await?, None, "raised too late");
    Ok(())
}

pub(crate) async fn one_for_output_that_is_shown_without_any_is_told(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.append("FAIL\n");
    job.alert(failures_at(0));
    let heard = rig.controller.alert_of(job.id(), "fails").await;
    rig.jobs.acknowledge(rig.caller(), job.id(), Seen::of(&heard.job, 0..0)).await?;
    job.alert(failures_at(0));
    assert!(heard.receipt.is_reported());
    assert_eq!(pending(&rig, job.id()).await?, None);
    Ok(())
}

pub(crate) async fn the_ending_replaces_one_and_later_ones_are_dropped(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.alert("look");
    let receipt = rig.controller.alert_of(job.id(), "look").await.receipt;
    assert_eq!(rig.finish(&job, Outcome::completed()).await?.alert, None);
    job.alert("late");
    assert_eq!(pending(&rig, job.id()).await?, None);
    assert!(!receipt.report() && rig.notice(job.id()).await.receipt.report());
    rig.assert_announced(&[job.id(); 2]).await;
    Ok(())
}

pub(crate) async fn a_kill_or_disposal_withdraws_one(rig: Rig) -> Done {
    let [killed, disposed] = [rig.start().await?, rig.start().await?];
    killed.alert("look");
    disposed.alert("look");
    let heard = rig.controller.at_least(2).await;
    rig.jobs.kill(rig.caller(), killed.id(), None).await?;
    assert!(rig.controller.alert_of(killed.id(), "look").await.receipt.is_reported());
    rig.until_stopping(rig.jobs.dispose_owner(&rig.owner), &disposed).await;
    assert!(heard.iter().all(|heard| !heard.receipt.report()));
    Ok(())
}

pub(crate) async fn one_raised_by_the_starter_comes_once_the_job_exists(rig: Rig) -> Done {
    let (manual, _job) = ManualJob::starter();
    let starter = Starter::new(|job| {
        job.alert("early");
        manual.run(job)
    });
    let id = rig.jobs.start(rig.spec(), starter).await?;
    assert!(rig.controller.alert_of(id, "early").await.receipt.report());

    let broken = Starter::new(|job| {
        job.alert("in vain");
        Err("no".into())
    });
    assert!(rig.jobs.start(rig.spec(), broken).await.is_err());
    rig.assert_announced(&[id]).await;
    Ok(())
}

pub(crate) async fn a_foreground_jobs_waits_for_its_promotion(rig: Rig) -> Done {
    let job = rig.start_as(rig.spec().in_foreground()).await?;
    job.alert("look");
    rig.assert_announced(&[]).await;
    rig.jobs.promote(rig.caller(), job.id()).await?;
    assert!(rig.controller.alert_of(job.id(), "look").await.receipt.report());
    Ok(())
}

pub(crate) async fn one_that_finds_no_controller_awaits_the_next(mut rig: Rig) -> Done {
    let [waiting, ended] = [rig.start().await?, rig.start().await?];
    rig.attachment = None;
    waiting.alert("look");
    ended.alert("look");
    rig.finish(&ended, Outcome::completed()).await?;
    let (next, _attachment) = rig.attach(None);
    rig.assert_told(&next, &[waiting.id(), ended.id()]).await;
    assert!(next.alert_of(waiting.id(), "look").await.receipt.report());
    assert!(next.ending_of(ended.id()).await.receipt.report());
    Ok(())
}

pub(crate) async fn an_unowned_jobs_is_announced_to_nobody(rig: Rig) -> Done {
    let job = rig.start_as(unowned()).await?;
    job.alert("look");
    assert_eq!(pending(&rig, job.id()).await?.as_deref(), Some("look"));
    rig.assert_announced(&[]).await;
    Ok(())
}

pub(crate) async fn wake_a_watch_for_them_and_no_other(rig: Rig) -> Done {
    let job = rig.start().await?;
    let watch = |until| rig.jobs.watch(rig.caller(), job.id(), until);
    let (mut alert, mut ending) = (pin!(watch(Watch::Alert)), pin!(watch(Watch::Ending)));
    job.append("output");
    rig.assert_waits(&mut alert).await;
    rig.assert_waits(&mut ending).await;
    job.alert("look");
    assert_eq!(alert.await?.alert.as_deref(), Some("look"));
    rig.assert_waits(ending).await;
    assert!(rig.controller.alert_of(job.id(), "look").await.receipt.report());
    Ok(())
}
