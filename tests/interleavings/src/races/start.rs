//! Starts and promotions against the limits.

use jobs::{Error, JobRegistry, Starter, Watch};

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
fn a_foreground_job_is_announced_only_if_it_was_promoted_before_it_ended() {
    explore(async || {
        let world = World::new().await;
        world.start(OnCancel::Stop).await;
        let job = world.start_in_foreground().await;
        let (was_live, ..) = race!(
            world.jobs.promote(world.caller(), job.id()).await.unwrap(),
            world.try_start(world.producer(OnCancel::Stop).starter()).await,
            job.complete(),
        );
        assert_eq!(world.take_notices() == [job.id()], was_live);
        let listed = world.jobs.list(world.caller(), 1).await.unwrap().jobs;
        assert_eq!(listed[0].id, job.id(), "it is listed either way");
        world.audit().await;
    });
}

#[test]
fn racing_promotions_past_the_limit_take_one_slot() {
    explore(async || {
        let world = World::new().await;
        let (first, _) = (world.start(OnCancel::Stop).await, world.start(OnCancel::Stop).await);
        let job = world.start_in_foreground().await;
        let promote = async || world.jobs.promote(world.caller(), job.id()).await.unwrap();
        assert_eq!(race!(promote().await, promote().await, first.complete()), (true, true, ()));
        let started = world.try_start(world.producer(OnCancel::Stop).starter()).await;
        assert!(matches!(started, Err(Error::LimitReached(LIMIT))));
        job.complete();
        world.audit().await;
    });
}

#[test]
fn racing_starts_never_exceed_the_limit_of_live_jobs() {
    explore(async || {
        let world = World::with(|config| config.max_live_jobs_per_owner = LIMIT).await;
        world.start_in_foreground().await;
        let start = async |spec| {
            let producer = world.producer(OnCancel::Stop);
            let started = world.jobs.start(spec, producer.starter()).await;
            assert!(matches!(started, Ok(_) | Err(Error::TooManyLive(LIMIT))));
            producer.has_begun()
        };
        let (one, other) = race!(start(world.spec()).await, start(world.foreground_spec()).await);
        assert_ne!(one, other);
        world.audit().await;
    });
}

#[test]
fn a_kept_foreground_record_that_is_promoted_during_disposal_goes_too() {
    explore(async || {
        let world = World::new().await;
        let job = world.start_in_foreground().await;
        job.complete();
        assert!(world.ending(job.id()).is_some());
        race!(
            world.jobs.promote(world.caller(), job.id()).await.ok(),
            world.jobs.read(world.caller(), job.id()).await.ok(),
            world.dispose().await,
        );
        world.audit().await;
    });
}
