//! What a backend that declares `survives_restart` brings back.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::TryStreamExt;
use jobs::testing::ManualJob;
use jobs::{
    Agent, AgentId, Alert, Change, Error, JobKind, JobSpec, Lane, Notice, Outcome, Placement,
    Starter, Status,
};

use super::drop_detaches::{persist, start_persisted};
use super::facts::{Pages, site};
use crate::backend::{LIMITS, STILL_AT_WORK};
use crate::rig::{Done, Rig, assert_detail, refused, start_obedient, unowned};

pub(crate) async fn a_finished_job_comes_back_as_it_was(rig: Rig) -> Done {
    let spec = JobSpec::new(JobKind::register("plug-in")?, "it's \0 日本").output_limit(99);
    let job = rig.start_as(spec.owned_by(&rig.owner).with_fact(&site())).await?;
    job.append("read ");
    rig.read(job.id()).await?;
    job.append_bytes(b"\0\xff unread");
    let outcome = Outcome::failed("why").with_fact(&Pages(2)).with_result("42");
    let ended = rig.finish(&job, outcome).await?;

    let rig = rig.restart().await?;
    assert_eq!(rig.jobs.list(rig.caller(), 9).await?.jobs, [ended]);
    let reads = [rig.read(job.id()).await?, rig.read(job.id()).await?];
    assert_eq!(reads, ["\0\u{fffd} unread\n42", "42"]);
    Ok(())
}

pub(crate) async fn output_comes_back_with_both_ends_and_its_gaps(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.append("start");
    job.skip(1000);
    for line in 0..LIMITS.spill_bytes_per_job / 400 {
        job.append(format!("{line:0999}\n"));
    }
    job.append("end");
    let end = rig.finish(&job, Outcome::completed()).await?.output.end;
    let kept = async |rig: &Rig| rig.operator.follow(job.id(), 0).try_collect::<Vec<_>>().await;
    let before = kept(&rig).await?;

    let rig = rig.restart().await?;
    assert!(kept(&rig).await? == before);
    assert_eq!((&*before[0].bytes, before[1].gap), (&b"start"[..], 1000));
    assert_eq!(rig.operator.read_at(job.id(), end - 3, 9).await?.bytes, b"end");
    Ok(())
}

pub(crate) async fn an_ending_is_announced_again_only_if_it_was_not_told(rig: Rig) -> Done {
    let mut ended = Vec::new();
    for _ in 0..3 {
        ended.push(rig.run(rig.spec(), "output").await?);
    }
    rig.read(ended[0]).await?;
    assert!(rig.notice(ended[1]).await.receipt.report());
    let killed = rig.start().await?;
    rig.jobs.kill(rig.caller(), killed.id(), None).await?;
    rig.finish(&killed, Outcome::killed()).await?;

    let rig = rig.restart().await?;
    rig.assert_announced(&[ended[2]]).await;
    assert!(rig.notice(ended[2]).await.receipt.report());
    rig.restart().await?.assert_announced(&[]).await;
    Ok(())
}

pub(crate) async fn no_id_is_given_out_again(rig: Rig) -> Done {
    let removed = rig.run(rig.spec(), "").await?;
    rig.jobs.remove(rig.caller(), removed).await?;
    assert!(rig.jobs.start(rig.spec(), Starter::new(|_| Err("no".into()))).await.is_err());

    let rig = rig.restart().await?;
    refused!(rig.jobs.get(rig.caller(), removed).await, Error::Expired(_));
    assert!(rig.start().await?.id().number > 2);
    Ok(())
}

pub(crate) async fn each_session_gets_its_own_jobs_back(rig: Rig) -> Done {
    let other = rig.register(AgentId::new("it's \0 other")).await?;
    let theirs = rig.run(unowned().owned_by(&other), "").await?;
    let nobodys = rig.run(unowned(), "").await?;

    let rig = rig.restart().await?;
    assert_eq!(rig.listed(rig.caller()).await?, [nobodys]);
    let other = rig.register(AgentId::new(other.session().clone())).await?;
    assert_eq!(rig.notice(theirs).await.owner, other);
    refused!(rig.jobs.get(rig.caller(), theirs).await, Error::Foreign(_));
    Ok(())
}

pub(crate) async fn a_persisted_job_goes_on_in_its_slot_and_its_home(rig: Rig) -> Done {
    let job = rig.start().await?;
    let home = persist(&job, STILL_AT_WORK)?.dir;
    std::fs::write(home.join("state"), "kept")?;
    job.append("before");
    job.set_fact(&Pages(1));

    let rig = rig.restart().await?;
    assert!(job.cancellations().is_empty());
    assert_eq!(rig.events.when(job.id(), Change::Started).await.facts.get(), Some(Pages(1)));
    assert_eq!(std::fs::read(home.join("state"))?, b"kept");
    let _others = [rig.start().await?, rig.start().await?];
    refused!(rig.start().await, Error::LimitReached(_));
    rig.operator.kill(job.id(), None).await?;
    assert_eq!(rig.notice(job.id()).await.job.status, Status::Killed);
    assert_eq!(rig.read(job.id()).await?, "before, reclaimed at 6");
    assert!(!home.exists());
    Ok(())
}

pub(crate) async fn a_job_that_was_not_persisted_has_failed_and_says_why(rig: Rig) -> Done {
    start_obedient(&*rig.jobs, rig.spec()).await?;
    let id = rig.listed(rig.caller()).await?[0];

    let rig = rig.restart().await?;
    let job = rig.notice(id).await.job;
    assert_eq!(job.status, Status::Failed);
    assert_detail(&job, &["host"]);
    Ok(())
}

pub(crate) async fn a_kill_that_was_under_way_is_carried_out(rig: Rig) -> Done {
    let job = start_persisted(&rig, STILL_AT_WORK).await?;
    rig.jobs.kill(rig.caller(), job.id(), Some("enough")).await?;

    let rig = rig.restart().await?;
    let ended = rig.ending(job.id()).await?;
    assert_eq!(ended.status, Status::Killed);
    assert_detail(&ended, &["enough"]);
    rig.assert_announced(&[]).await;
    Ok(())
}

pub(crate) async fn an_alert_comes_back_only_if_it_was_not_told(rig: Rig) -> Done {
    let job = start_persisted(&rig, STILL_AT_WORK).await?;
    job.alert("told");
    assert!(rig.controller.alert_of(job.id(), "told").await.receipt.report());
    job.alert(Alert::new("1 fails").about("tests"));

    let rig = rig.restart().await?;
    let heard = rig.controller.alert_of(job.id(), "fails").await;
    assert_eq!(heard.job.alert.as_deref(), Some("1 fails"));
    rig.jobs.alert(rig.caller(), job.id(), Alert::new("2 fail").about("tests")).await?;
    assert_eq!(rig.operator.get(job.id()).await?.alert.as_deref(), Some("2 fail"));
    Ok(())
}

pub(crate) async fn a_foreground_job_whose_caller_never_showed_it_is_listed(rig: Rig) -> Done {
    let shown = rig.run(rig.spec().in_foreground(), "shown").await?;
    rig.read(shown).await?;
    let unshown = rig.run(rig.spec().in_foreground(), "unshown").await?;
    let live = rig.start_as(rig.spec().in_foreground()).await?;
    persist(&live, STILL_AT_WORK)?;

    let rig = rig.restart().await?;
    assert_eq!(rig.listed(rig.caller()).await?, [unshown, live.id()]);
    rig.assert_announced(&[unshown]).await;
    assert_eq!(rig.jobs.read_at(rig.caller(), shown, 0, 9).await?.bytes, b"shown");
    Ok(())
}

pub(crate) async fn a_follow_on_job_goes_on_in_its_predecessors_home(rig: Rig) -> Done {
    let (job, (starter, successor)) = (rig.start().await?, ManualJob::starter());
    let home = persist(&job, "the ticket")?.dir;
    let inherited = home.clone();
    let starter = Starter::new(move |job| {
        assert_eq!(persist(&job, STILL_AT_WORK)?.dir, inherited);
        starter.run(job)
    });
    job.hand_over(Outcome::completed(), unowned(), starter)?;
    let successor = successor.await?;

    let rig = rig.restart().await?;
    assert_detail(&rig.notice(job.id()).await.job, &["still running as"]);
    let found = rig.operator.get(successor.id()).await?;
    assert_eq!((found.status, found.placement), (Status::Running, Placement::FollowOn));
    assert!(home.exists());
    Ok(())
}

pub(crate) async fn nothing_of_a_disposed_or_transient_owner_comes_back(rig: Rig) -> Done {
    let child = rig.register(rig.owner.child("child")).await?;
    rig.run(unowned().owned_by(&child), "output").await?;
    let job = rig.start_as(unowned().owned_by(&child)).await?;
    assert!(persist(&job, STILL_AT_WORK).is_err());
    drop(job);
    rig.run(rig.spec(), "output").await?;
    rig.jobs.dispose_owner(&rig.owner).await?;

    let rig = rig.restart().await?;
    rig.register(AgentId::new("child")).await?;
    rig.assert_left_no_trace().await
}

pub(crate) async fn spent_wakes_stay_spent(rig: Rig) -> Done {
    struct Sleeper(AgentId, AtomicU32);

    impl Agent for Sleeper {
        fn id(&self) -> &AgentId {
            &self.0
        }

        fn deliver(&self, _: Notice) -> Lane {
            Lane::Inject
        }

        fn wakes_spent(&self) -> u32 {
            self.1.load(Ordering::SeqCst)
        }

        fn resume(&self, wakes_spent: u32) {
            self.1.store(wakes_spent, Ordering::SeqCst);
        }
    }

    let mut rig = rig;
    for (found, left) in [(0, 3), (3, 0), (0, 0)] {
        let agent = Arc::new(Sleeper(AgentId::new("sleeper"), AtomicU32::new(0)));
        rig.jobs.register_owner(agent.clone()).await?.keep();
        assert_eq!(agent.1.swap(left, Ordering::SeqCst), found);
        rig = rig.restart().await?;
    }
    Ok(())
}

pub(crate) async fn a_second_host_is_kept_out(rig: Rig) -> Done {
    assert!((rig.factory)(rig.limits.clone()).await.is_err());
    rig.run(rig.spec(), "").await?;
    Ok(())
}
