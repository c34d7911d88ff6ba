//! A hand-over against kills, starts and disposal.

use jobs::{Error, JobId, JobRegistry, Kill, Outcome, Result, Status};

use crate::explore::explore;
use crate::producer::{OnCancel, Producer};
use crate::world::{LIMIT, World};

/// Hands over, and ends the job's work whatever came of that.
fn hand_over(world: &World, job: &Producer) -> Result<JobId> {
    let heir = world.producer(OnCancel::Stop).starter();
    let successor = job.hand_over(Outcome::completed(), world.spec(), heir);
    job.complete();
    successor
}

fn kill_against_hand_over(on_cancel: OnCancel) {
    explore(async move || {
        let world = World::new().await;
        let job = world.start(on_cancel).await;
        let (kill, successor) = race!(
            world.jobs.kill(world.caller(), job.id(), None).await.unwrap(),
            hand_over(&world, &job),
        );
        let successor = successor.ok().map(|id| world.ending(id).map(|ended| ended.status));
        match kill {
            Kill::Requested => assert!(matches!(successor, None | Some(Some(Status::Killed)))),
            Kill::AlreadyFinished => assert_eq!(successor, Some(None)),
        }
        world.audit().await;
    });
}

#[test]
fn a_kill_that_races_a_hand_over_passes_to_the_successor() {
    kill_against_hand_over(OnCancel::Ignore);
}

#[test]
fn a_kill_passes_to_the_successor_even_if_it_has_ended_the_job_by_then() {
    kill_against_hand_over(OnCancel::Stop);
}

#[test]
fn a_successor_does_not_outlive_disposal() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        let (successor, ()) = race!(hand_over(&world, &job), {
            world.dispose().await;
            assert_eq!(world.operator.list().await.unwrap(), []);
        });
        assert!(successor.ok().is_none_or(|id| world.ending(id).is_some()));
        world.audit().await;
    });
}

#[test]
fn a_hand_over_frees_the_slot_and_the_work_is_always_listed() {
    explore(async || {
        let world = World::new().await;
        let (job, other) = (world.start(OnCancel::Stop).await, world.start(OnCancel::Stop).await);
        let (successor, started, live) = race!(
            hand_over(&world, &job).unwrap(),
            world.try_start(world.producer(OnCancel::Stop).starter()).await,
            world.jobs.list(world.caller(), 0).await.unwrap().jobs,
        );
        assert!(matches!(started, Ok(_) | Err(Error::LimitReached(LIMIT))));
        let is_listed = |id| live.iter().any(|job| job.id == id);
        assert!(is_listed(other.id()) && is_listed(job.id()) != is_listed(successor));
        assert_eq!(world.take_notices(), [job.id()]);
        world.audit().await;
    });
}

#[test]
fn a_failed_hand_over_neither_loses_nor_doubles_the_slot() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        let broken = jobs::Starter::new(|_| Err("no such program".into()));
        let (successor, ()) =
            race!(job.hand_over(Outcome::completed(), world.spec(), broken), job.complete());
        assert!(successor.is_err());
        world.audit().await;
    });
}
