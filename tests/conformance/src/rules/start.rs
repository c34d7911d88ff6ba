//! The checks before a job starts, and its id.

use jobs::testing::ManualJob;
use jobs::{AgentId, Error, JobKind, JobSpec, Outcome, Starter, Status, Watch};

use crate::backend::LIMITS;
use crate::rig::{Done, MAX_LIVE, Rig, SLOTS, refused, unowned};
use crate::waiting::race;
use crate::{Limits, drop_at};

pub(crate) async fn a_new_job_is_running_as_its_spec_describes(rig: Rig) -> Done {
    let spec = JobSpec::new(JobKind::SUBAGENT, "résumé\n2").owned_by(&rig.owner).output_limit(99);
    let started = rig.start_as(spec).await?;
    let job = rig.jobs.get(rig.caller(), started.id()).await?;
    assert_eq!((job.id, job.kind, &*job.label), (started.id(), JobKind::SUBAGENT, "résumé\n2"));
    assert_eq!((job.status, job.output_limit_bytes), (Status::Running, Some(99)));
    assert_eq!(job.owner.as_ref(), Some(rig.owner.session()));
    assert_eq!((job.progress, job.detail, job.finished_at_ms), (None, None, None));
    assert!(job.started_at_ms > 0);
    Ok(())
}

pub(crate) async fn no_output_limit_is_invented(rig: Rig) -> Done {
    let job = rig.start().await?;
    assert_eq!(rig.jobs.get(rig.caller(), job.id()).await?.output_limit_bytes, None);
    Ok(())
}

pub(crate) async fn ids_count_from_one_for_each_kind_and_are_never_reused(rig: Rig) -> Done {
    let plugin = JobKind::register("plug-in")?;
    let mut ids = Vec::new();
    for kind in [JobKind::BASH, plugin, JobKind::BASH, JobKind::SUBAGENT, plugin] {
        let id = rig.run(JobSpec::new(kind, "work"), "").await?;
        rig.jobs.remove(rig.caller(), id).await?;
        ids.push(id.to_string());
    }
    assert_eq!(ids, ["bash-1", "plug-in-1", "bash-2", "subagent-1", "plug-in-2"]);
    Ok(())
}

pub(crate) async fn needs_a_controller_and_the_error_names_tool_jobs(mut rig: Rig) -> Done {
    rig.attachment = None;
    assert!(refused!(rig.start().await, Error::NoController).contains("tool-jobs"));
    refused!(rig.start_as(unowned()).await, Error::NoController);
    Ok(())
}

pub(crate) async fn needs_a_registered_kind_a_label_and_a_positive_limit(rig: Rig) -> Done {
    let unregistered = JobSpec::new("never-registered".parse()?, "work");
    refused!(rig.start_as(unregistered).await, Error::UnregisteredKind(_));
    for blank in ["", " \n"] {
        refused!(rig.start_as(JobSpec::new(JobKind::BASH, blank)).await, Error::EmptyLabel);
    }
    refused!(rig.start_as(rig.spec().output_limit(0)).await, Error::ZeroOutputLimit);
    Ok(())
}

pub(crate) async fn needs_the_live_instance_and_not_a_stranger_or_namesake(rig: Rig) -> Done {
    for impostor in [AgentId::new("stranger"), AgentId::new(rig.owner.session().clone())] {
        refused!(rig.start_as(unowned().owned_by(&impostor)).await, Error::OwnerNotLive(_));
    }
    Ok(())
}

pub(crate) async fn an_owner_being_disposed_starts_nothing(rig: Rig) -> Done {
    let slow_to_stop = rig.start().await?;
    rig.until_stopping(rig.jobs.dispose_owner(&rig.owner), &slow_to_stop).await;
    refused!(rig.start().await, Error::OwnerNotLive(_));
    Ok(())
}

pub(crate) async fn checks_controller_then_spec_then_owner_then_limit(mut rig: Rig) -> Done {
    let _full = rig.fill(|| rig.spec()).await?;
    let namesake = AgentId::new(rig.owner.session().clone());
    let by_namesake = || unowned().owned_by(&namesake);
    refused!(rig.start().await, Error::LimitReached(_));
    refused!(rig.start_as(by_namesake()).await, Error::OwnerNotLive(_));
    refused!(rig.start_as(by_namesake().output_limit(0)).await, Error::ZeroOutputLimit);
    rig.attachment = None;
    refused!(rig.start_as(by_namesake().output_limit(0)).await, Error::NoController);
    Ok(())
}

pub(crate) async fn the_limit_error_states_the_limit_and_what_to_do(rig: Rig) -> Done {
    let _full = rig.fill(|| rig.spec()).await?;
    let message = refused!(rig.start().await, Error::LimitReached(SLOTS));
    for part in [&*SLOTS.to_string(), "job_kill", "wait", "retry"] {
        assert!(message.contains(part), "{message}");
    }
    Ok(())
}

pub(crate) async fn a_stopping_job_holds_its_slot_until_it_ends(rig: Rig) -> Done {
    let full = rig.fill(|| rig.spec()).await?;
    rig.jobs.kill(rig.caller(), full[0].id(), None).await?;
    refused!(rig.start().await, Error::LimitReached(_));
    rig.finish(&full[0], Outcome::killed()).await?;
    let _next = rig.start().await?;
    refused!(rig.start().await, Error::LimitReached(_));
    Ok(())
}

pub(crate) async fn each_owner_has_its_own_slots_and_unowned_jobs_share_theirs(rig: Rig) -> Done {
    let other = rig.register(AgentId::new("other")).await?;
    let _mine = rig.fill(|| rig.spec()).await?;
    let _nobodys = rig.fill(unowned).await?;
    let _theirs = rig.fill(|| unowned().owned_by(&other)).await?;
    let of_another_kind = JobSpec::new(JobKind::SUBAGENT, "work");
    refused!(rig.start_as(of_another_kind).await, Error::LimitReached(_));
    Ok(())
}

pub(crate) async fn the_limit_of_live_jobs_refuses_before_anything_runs(rig: Rig) -> Done {
    let mut live = Vec::new();
    for _ in 0..MAX_LIVE {
        live.push(rig.start_as(rig.spec().in_foreground()).await?);
    }
    rig.jobs.kill(rig.caller(), live[0].id(), None).await?;
    for spec in [rig.spec(), rig.spec().in_foreground()] {
        let (starter, ran) = ManualJob::starter();
        refused!(rig.jobs.start(spec, starter).await, Error::TooManyLive(MAX_LIVE));
        assert!(ran.await.is_err(), "the starter ran");
    }
    assert_eq!(rig.start_as(unowned()).await?.id().number, MAX_LIVE as u64 + 1);
    rig.finish(&live[0], Outcome::killed()).await?;
    rig.start().await?;
    Ok(())
}

pub(crate) async fn the_limit_of_live_jobs_is_never_below_that_of_slots(rig: Rig) -> Done {
    let rig = rig.with(Limits { max_live_jobs_per_owner: 1, ..LIMITS.clone() }).await?;
    let _full = rig.fill(|| rig.spec()).await?;
    refused!(rig.start().await, Error::LimitReached(_));
    refused!(rig.start_as(rig.spec().in_foreground()).await, Error::TooManyLive(SLOTS));
    Ok(())
}

pub(crate) async fn a_limit_below_one_is_a_load_error(rig: Rig) -> Done {
    let loaded = rig.with(Limits { max_concurrent_jobs_per_owner: 0, ..LIMITS.clone() }).await;
    let error = loaded.err().ok_or("the limit was accepted")?.to_string();
    assert!(error.contains("max_concurrent_jobs_per_owner"), "{error}");
    Ok(())
}

pub(crate) async fn a_refusal_spends_no_id_runs_queues_and_preempts_nothing(rig: Rig) -> Done {
    let full = rig.fill(|| rig.spec()).await?;
    let by_stranger = unowned().owned_by(&AgentId::new("stranger"));
    for spec in [rig.spec(), rig.spec().output_limit(0), by_stranger] {
        let (starter, ran) = ManualJob::starter();
        assert!(rig.jobs.start(spec, starter).await.is_err());
        assert!(ran.await.is_err(), "the starter ran");
    }
    assert!(full.iter().all(|job| job.cancellations().is_empty()));
    rig.finish(&full[0], Outcome::completed()).await?;
    assert_eq!(rig.listed(rig.caller()).await?.len(), SLOTS);
    assert_eq!(rig.start().await?.id().number, SLOTS as u64 + 1);
    Ok(())
}

pub(crate) async fn a_starter_that_fails_or_panics_spends_only_its_id(rig: Rig) -> Done {
    let (events, _subscription) = rig.subscribe(Some(rig.owner.scope()));
    let fails = Starter::new(|job| {
        job.update_progress("trying");
        Err("no such program".into())
    });
    for starter in [fails, Starter::new(|_| panic!("no such program"))] {
        let message = refused!(rig.jobs.start(rig.spec(), starter).await, Error::StartFailed(_));
        assert!(message.contains("no such program"), "{message}");
    }
    rig.assert_announced(&[]).await;
    assert_eq!(rig.operator.list().await?, []);
    assert_eq!(events.all(), []);
    assert_eq!(rig.fill(|| rig.spec()).await?[0].id().number, 3);
    Ok(())
}

pub(crate) async fn racing_starts_never_exceed_the_limit(rig: Rig) -> Done {
    let (jobs, owner) = (&*rig.jobs, &rig.owner);
    for round in 0..20 {
        let starts =
            race(2 * SLOTS, async |_| ManualJob::start(jobs, unowned().owned_by(owner)).await);
        let started = Vec::from_iter(starts.into_iter().flatten());
        let mut numbers = Vec::from_iter(started.iter().map(|job| job.id().number as usize));
        numbers.sort_unstable();
        assert_eq!(numbers, Vec::from_iter(round * SLOTS + 1..=(round + 1) * SLOTS));
        for job in started {
            job.finish(Outcome::completed());
            rig.operator.watch(job.id(), Watch::Ending).await?;
        }
    }
    Ok(())
}

pub(crate) async fn a_dropped_start_leaves_no_work_outside_the_registry(rig: Rig) -> Done {
    let (starter, never_polled) = ManualJob::starter();
    drop(rig.jobs.start(rig.spec(), starter));
    assert!(never_polled.await.is_err(), "the starter ran");

    for index in 0.. {
        let (starter, began) = ManualJob::starter();
        let is_last = drop_at(index, rig.jobs.start(rig.spec(), starter)).await.is_some();
        if let Ok(job) = began.await {
            rig.probe().await;
            if job.cancellations().is_empty() {
                assert_eq!(rig.listed(rig.caller()).await?.last(), Some(&job.id()));
                rig.finish(&job, Outcome::completed()).await?;
            }
        }
        if is_last {
            break;
        }
    }
    rig.fill(|| rig.spec()).await?;
    Ok(())
}
