//! Saves against settlement, reads, detaching and crashes. A crash is a copy of the store, taken
//! while the others run.

use jobs::{Error, JobId, JobRegistry, Kill, Outcome, Placement, Starter, Status};

use crate::explore::{explore, let_others_run, run_out_the_clock};
use crate::producer::{OnCancel, Producer};
use crate::store::MemoryStore;
use crate::world::World;

async fn start_persisted(world: &World) -> std::sync::Arc<Producer> {
    let job = world.producer(OnCancel::Stop);
    world.try_start(persisting(job.starter())).await.unwrap();
    job
}

fn persisting(starter: Starter) -> Starter {
    Starter::new(|job| {
        job.persist("races", "ticket")?;
        starter.run(job)
    })
}

fn crash(store: &MemoryStore) -> MemoryStore {
    let_others_run();
    store.copy()
}

async fn read(world: &World, id: JobId) -> String {
    world.jobs.read(world.caller(), id).await.unwrap().text
}

async fn status(world: &World, id: JobId) -> Status {
    world.operator.get(id).await.unwrap().status
}

#[test]
fn racing_saves_leave_the_latest_state_in_the_store() {
    explore(async || {
        let store = MemoryStore::default();
        let world = World::over(&store).await;
        let job = start_persisted(&world).await;
        job.append("one");
        race!(read(&world, job.id()).await, job.append("two"), job.complete());
        let now = world.operator.get(job.id()).await.unwrap();
        let next = World::over(&crash(&store)).await;
        assert_eq!(next.operator.get(job.id()).await.unwrap(), now);
        next.audit().await;
        world.audit().await;
    });
}

#[test]
fn an_ending_that_a_crash_leaves_has_all_its_output_and_is_told() {
    explore(async || {
        let store = MemoryStore::default();
        let world = World::over(&store).await;
        let job = start_persisted(&world).await;
        let work = || {
            job.append("output\n");
            job.finish(Outcome::completed().with_result("42"));
        };
        let see_and_crash = async || (status(&world, job.id()).await, crash(&store));
        let ((seen, left), (), told) = race!(see_and_crash().await, work(), world.take_notices());
        let next = World::over(&left).await;
        if status(&next, job.id()).await == Status::Completed {
            assert!(next.take_notices() == [job.id()] || told == [job.id()], "its notice was lost");
            assert_eq!(read(&next, job.id()).await, "output\n42");
        } else {
            assert_eq!(seen, Status::Running, "an ending was seen and then lost");
        }
        next.audit().await;
        world.audit().await;
    });
}

#[test]
fn a_crash_during_a_start_leaves_no_work_unrecorded_and_no_id_to_reuse() {
    explore(async || {
        let store = MemoryStore::default();
        let world = World::over(&store).await;
        let job = world.producer(OnCancel::Stop);
        let (id, (had_begun, left)) = race!(
            world.try_start(persisting(job.starter())).await.unwrap(),
            (job.has_begun(), crash(&store)),
        );
        let next = World::over(&left).await;
        if had_begun {
            assert_eq!(status(&next, id).await, Status::Running);
            assert_ne!(next.start(OnCancel::Stop).await.id(), id);
        }
        next.audit().await;
        world.audit().await;
    });
}

/// `leave` races a hand-over, and gives what the next host finds.
fn work_is_found_once(
    leave: impl AsyncFn(&World, &MemoryStore) -> MemoryStore + Send + Sync + 'static,
) {
    explore(async move || {
        let store = MemoryStore::default();
        let world = World::over(&store).await;
        let job = start_persisted(&world).await;
        let heir = persisting(world.producer(OnCancel::Stop).starter());
        let (left, _) = race!(
            leave(&world, &store).await,
            job.hand_over(Outcome::completed(), world.spec(), heir),
        );
        job.complete();
        let next = World::over(&left).await;
        let live = next.jobs.list(next.caller(), 0).await.unwrap().jobs;
        let [found] = &live[..] else { panic!("{live:?}") };
        assert_eq!(found.placement == Placement::FollowOn, found.id != job.id());
        assert_eq!(Vec::from_iter(left.contents().homes.clone()), [job.id()]);
        next.audit().await;
        world.audit().await;
    });
}

#[test]
fn a_crash_during_a_hand_over_leaves_the_work_to_one_job() {
    work_is_found_once(async |_, store| crash(store));
}

#[test]
fn detaching_during_a_hand_over_leaves_the_work_to_one_job() {
    work_is_found_once(async |world, store| {
        world.jobs.detach().await.unwrap();
        store.copy()
    });
}

#[test]
fn a_job_that_ends_as_its_host_detaches_is_told_once_and_never_as_failed() {
    explore(async || {
        let store = MemoryStore::default();
        let world = World::over(&store).await;
        let job = start_persisted(&world).await;
        let (told, ..) =
            race!(world.take_notices(), job.complete(), world.jobs.detach().await.unwrap());
        let next = World::over(&store.copy()).await;
        let found = status(&next, job.id()).await;
        assert!(matches!(found, Status::Running | Status::Completed), "{found}");
        let tellings = told.len() + next.take_notices().len();
        assert_eq!(tellings, usize::from(found == Status::Completed));
        next.audit().await;
        world.audit().await;
    });
}

#[test]
fn a_read_that_races_detaching_neither_loses_nor_repeats_output() {
    explore(async || {
        let store = MemoryStore::default();
        let world = World::over(&store).await;
        let job = start_persisted(&world).await;
        job.append("output");
        let (early, ()) = race!(
            world.jobs.read(world.caller(), job.id()).await,
            world.jobs.detach().await.unwrap()
        );
        let early = early.map(|reading| reading.text).unwrap_or_default();
        let next = World::over(&store.copy()).await;
        assert_eq!(early + &read(&next, job.id()).await, "output");
        next.audit().await;
        world.audit().await;
    });
}

#[test]
fn a_start_that_races_detaching_is_refused_or_goes_on() {
    explore(async || {
        let store = MemoryStore::default();
        let world = World::over(&store).await;
        let job = world.producer(OnCancel::Stop);
        let (started, ()) = race!(
            world.try_start(persisting(job.starter())).await,
            world.jobs.detach().await.unwrap()
        );
        let next = World::over(&store.copy()).await;
        match started {
            Ok(id) => assert_eq!(status(&next, id).await, Status::Running),
            Err(refusal) => assert!(matches!(refusal, Error::OwnerNotLive(_)) && !job.has_begun()),
        }
        assert!(!job.was_cancelled());
        next.audit().await;
        world.audit().await;
    });
}

#[test]
fn a_kill_that_races_detaching_is_refused_or_reaches_the_work() {
    explore(async || {
        let store = MemoryStore::default();
        let world = World::over(&store).await;
        let job = start_persisted(&world).await;
        let (kill, ()) =
            race!(world.operator.kill(job.id(), None).await, world.jobs.detach().await.unwrap());
        let next = World::over(&store.copy()).await;
        assert_eq!(matches!(kill, Ok(Kill::Requested)), job.was_cancelled());
        let found = status(&next, job.id()).await;
        assert!(found == Status::Running || (found == Status::Killed && job.was_cancelled()));
        next.audit().await;
        world.audit().await;
    });
}

#[test]
fn no_late_save_brings_back_a_job_that_was_disposed_of() {
    explore(async || {
        let store = MemoryStore::default();
        let world = World::over(&store).await;
        let job = start_persisted(&world).await;
        job.append("output");
        race!(
            world.jobs.read(world.caller(), job.id()).await.ok(),
            job.append("more"),
            world.dispose().await,
        );
        run_out_the_clock();
        let left = crash(&store).contents().clone();
        assert!(left.records.is_empty() && left.homes.is_empty() && left.segments.is_empty());
        world.audit().await;
    });
}

#[test]
fn a_store_that_recovers_as_a_job_ends_is_brought_up_to_date() {
    explore(async || {
        let store = MemoryStore::default();
        let world = World::over(&store).await;
        let job = start_persisted(&world).await;
        store.contents().refusals = 4;
        job.append("one, ");
        let work = || {
            job.append("two");
            job.complete();
        };
        let (early, ()) = race!(read(&world, job.id()).await, work());
        let was_read = world.take_notices().is_empty();
        assert!(!was_read || early == "one, two");
        world.jobs.detach().await.unwrap();
        let next = World::over(&store.copy()).await;
        assert_eq!(next.take_notices(), []);
        assert_eq!(early + &read(&next, job.id()).await, "one, two");
        next.audit().await;
        world.audit().await;
    });
}
