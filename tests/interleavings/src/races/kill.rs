//! Kills against settlement.

use jobs::{Error, JobRegistry, Kill, Outcome, Status};

use crate::explore::{explore, run_out_the_clock};
use crate::producer::OnCancel;
use crate::world::World;

#[test]
fn a_job_that_ends_as_its_owner_kills_it_is_either_killed_or_told_as_completed() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        race!(
            world.jobs.kill(world.caller(), job.id(), Some("enough")).await.unwrap(),
            job.complete(),
            job.update_progress("half way"),
        );
        let ended = world.ending(job.id()).unwrap();
        let was_killed = ended.status == Status::Killed;
        let cause = was_killed.then_some("cancelled by its owner: enough");
        assert_eq!((ended.detail.as_deref(), ended.progress), (cause, None));
        assert_eq!(world.take_notices().is_empty(), was_killed);
        world.audit().await;
    });
}

#[test]
fn a_job_that_fails_after_its_owner_asked_it_to_stop_is_announced() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Ignore).await;
        race!(
            world.jobs.kill(world.caller(), job.id(), None).await.unwrap(),
            job.finish(Outcome::failed("it broke")),
        );
        assert_eq!(world.take_notices(), [job.id()]);
        world.audit().await;
    });
}

#[test]
fn an_operator_that_kills_a_job_as_it_ends_leaves_the_notice() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        race!(world.operator.kill(job.id(), None).await.unwrap(), job.complete());
        assert_eq!(world.take_notices(), [job.id()]);
        world.audit().await;
    });
}

#[test]
fn a_kill_whose_hook_fails_leaves_the_notice() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Fail).await;
        let (kill, ()) =
            race!(world.jobs.kill(world.caller(), job.id(), None).await, job.complete());
        assert!(matches!(kill, Ok(Kill::AlreadyFinished) | Err(Error::CancelFailed(..))));
        assert_eq!(world.take_notices(), [job.id()]);
        world.audit().await;
    });
}

#[test]
fn a_kill_records_its_cause_though_another_fails_beside_it() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::FailOnce).await;
        let kill = async || world.operator.kill(job.id(), Some("enough")).await.is_ok();
        let (one, other) = race!(kill().await, kill().await);
        assert_ne!(one, other);
        let detail = world.ending(job.id()).unwrap().detail;
        assert_eq!(detail.as_deref(), Some("cancelled by an operator: enough"));
        world.audit().await;
    });
}

#[test]
fn either_the_deadline_or_the_producer_ends_a_stopping_job() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Ignore).await;
        world.jobs.kill(world.caller(), job.id(), None).await.unwrap();
        race!(job.finish(Outcome::killed()), run_out_the_clock());
        let ended = world.ending(job.id()).unwrap();
        assert_eq!(world.jobs.get(world.caller(), job.id()).await.unwrap(), ended);
        assert_eq!(world.take_notices() == [job.id()], ended.status == Status::Failed);
        world.audit().await;
    });
}
