//! Who can see and touch a job.

use std::time::Duration;

use jobs::{AgentId, Caller, Error, Facts, JobId, Outcome, Seen, Status, Watch};

use crate::rig::{Done, FOREVER, Rig, ids, refused, unowned};

/// The error of each method that names a job.
async fn refusals(rig: &Rig, caller: Caller<'_>, id: JobId) -> [Option<Error>; 13] {
    let jobs = &rig.jobs;
    [
        jobs.get(caller, id).await.err(),
        jobs.read(caller, id).await.err(),
        jobs.read_at(caller, id, 0, 1).await.err(),
        jobs.watch(caller, id, Watch::Ending).await.err(),
        jobs.wait(caller, id, FOREVER).await.err(),
        jobs.vitals(caller, id, Duration::ZERO).await.err(),
        jobs.set_facts(caller, id, Facts::default()).await.err(),
        jobs.alert(caller, id, "look".into()).await.err(),
        jobs.claim(caller, id).await.err(),
        jobs.acknowledge(caller, id, Seen::ENDING).await.err(),
        jobs.promote(caller, id).await.err(),
        jobs.kill(caller, id, None).await.err(),
        jobs.remove(caller, id).await.err(),
    ]
}

pub(crate) async fn only_the_owning_session_reaches_a_job(rig: Rig) -> Done {
    let child = rig.register(AgentId::within("child", rig.owner.scopes())).await?;
    let job = rig.start().await?;
    job.append("secret");
    for caller in [child.caller(), Caller::Anonymous] {
        for refusal in refusals(&rig, caller, job.id()).await {
            let message = refusal.map(|error| error.to_string());
            assert_eq!(message.as_deref(), Some("job bash-1 belongs to another session"));
        }
        assert_eq!(rig.listed(caller).await?, []);
    }
    assert!(job.cancellations().is_empty());
    assert_eq!(rig.read(job.id()).await?, "secret");
    Ok(())
}

pub(crate) async fn unowned_jobs_are_open_to_every_caller(rig: Rig) -> Done {
    let stranger = AgentId::new("never registered");
    for caller in [rig.caller(), stranger.caller(), Caller::Anonymous] {
        let job = rig.start_as(unowned()).await?;
        job.append("public");
        assert_eq!(rig.listed(caller).await?, [job.id()]);
        assert_eq!(rig.jobs.read(caller, job.id()).await?.text, "public");
        rig.jobs.kill(caller, job.id(), None).await?;
        job.finish(Outcome::killed());
        assert_eq!(rig.jobs.wait(caller, job.id(), FOREVER).await?.status, Status::Killed);
        rig.jobs.remove(caller, job.id()).await?;
    }
    Ok(())
}

pub(crate) async fn an_id_that_was_never_given_out_is_not_found(rig: Rig) -> Done {
    let _first = rig.start().await?;
    for id in ["bash-0", "bash-2", "subagent-1", "unheard-of-1"] {
        for refusal in refusals(&rig, rig.caller(), id.parse()?).await {
            assert!(matches!(refusal, Some(Error::NotFound(_))), "{id}: {refusal:?}");
        }
    }
    Ok(())
}

pub(crate) async fn only_a_finished_job_can_be_removed(rig: Rig) -> Done {
    let job = rig.start().await?;
    refused!(rig.jobs.remove(rig.caller(), job.id()).await, Error::StillLive(_));
    rig.finish(&job, Outcome::completed()).await?;
    rig.jobs.remove(rig.caller(), job.id()).await?;
    for refusal in refusals(&rig, rig.caller(), job.id()).await {
        assert!(matches!(refusal, Some(Error::Expired(_))), "{refusal:?}");
    }
    assert_eq!(rig.listed(rig.caller()).await?, []);
    Ok(())
}

pub(crate) async fn a_listing_has_the_latest_endings_then_every_live_job(rig: Rig) -> Done {
    let (early, late) = (rig.start().await?, rig.start().await?);
    let oldest = rig.run(rig.spec(), "").await?;
    let read = rig.run(rig.spec(), "").await?;
    rig.read(read).await?;
    let last = rig.start().await?;
    rig.finish(&early, Outcome::completed()).await?;

    let all = [oldest, read, early.id(), late.id(), last.id()];
    for omitted in 0..=3 {
        let listing = rig.jobs.list(rig.caller(), 3 - omitted).await?;
        assert_eq!((&*ids(&listing.jobs), listing.omitted), (&all[omitted..], omitted));
    }
    Ok(())
}

pub(crate) async fn owned_and_unowned_jobs_share_one_listing(rig: Rig) -> Done {
    let live = rig.start().await?;
    for spec in [unowned(), rig.spec(), unowned(), rig.spec(), unowned()] {
        rig.run(spec, "").await?;
    }
    let listing = rig.jobs.list(rig.caller(), 2).await?;
    assert_eq!((listing.jobs.len(), listing.omitted), (3, 3));
    assert_eq!(listing.jobs[2].id, live.id());
    Ok(())
}
