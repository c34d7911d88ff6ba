//! Starts racing the limit.

use jobs::{Error, Starter, Watch};

use crate::explore::{explore, let_others_run};
use crate::producer::OnCancel;
use crate::world::{LIMIT, World};

#[test]
fn racing_starts_fill_the_limit_and_the_refused_one_spends_nothing() {
    explore(async || {
        let world = World::new().await;
        let start = async || {
            let producer = world.producer(OnCancel::Stop);
            let started = world.try_start(producer.starter()).await;
            assert_eq!(started.is_ok(), producer.has_begun());
            assert!(matches!(started, Ok(_) | Err(Error::LimitReached(LIMIT))));
            started.ok().map(|id| id.number)
        };
        let mut numbers: [_; 3] = race!(start().await, start().await, start().await).into();
        numbers.sort();
        assert_eq!(numbers, [None, Some(1), Some(2)]);
        world.audit().await;
    });
}

#[test]
fn a_failed_start_gives_its_slot_back() {
    explore(async || {
        let world = World::new().await;
        let first = world.start(OnCancel::Stop).await;
        let broken = Starter::new(|_| {
            let_others_run();
            Err("no such program".into())
        });
        let (failed, ..) = race!(
            world.try_start(broken).await,
            world.try_start(world.producer(OnCancel::Stop).starter()).await,
            first.complete(),
        );
        assert!(failed.is_err());
        world.audit().await;
    });
}

#[test]
fn whoever_sees_an_ending_finds_its_slot_free() {
    explore(async || {
        let world = World::new().await;
        let (job, _) = (world.start(OnCancel::Stop).await, world.start(OnCancel::Stop).await);
        race!(job.complete(), {
            world.jobs.watch(world.caller(), job.id(), Watch::Ending).await.unwrap();
            world.start(OnCancel::Stop).await
        });
        world.audit().await;
    });
}

#[test]
fn a_foreground_job_is_announced_only_if_it_got_a_slot_before_it_ended() {
    explore(async || {
        let world = World::new().await;
        world.start(OnCancel::Stop).await;
        let job = world.producer(OnCancel::Stop);
        let id = world.jobs.start(world.spec().in_foreground(), job.starter()).await.unwrap();
        let (promoted, ..) = race!(
            world.jobs.promote(world.caller(), id).await,
            world.try_start(world.producer(OnCancel::Stop).starter()).await,
            job.complete(),
        );
        assert_eq!(world.take_notices() == [id], matches!(promoted, Ok(true)));
        world.audit().await;
    });
}
