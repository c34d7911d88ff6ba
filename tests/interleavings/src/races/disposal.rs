//! Starts, endings and registrations against disposal.

use jobs::{Agent, AgentId, Error, JobKind, JobRegistry, JobSpec, Starter};
use tool_jobs::Inbox;

use crate::explore::{explore, let_others_run, run_out_the_clock};
use crate::producer::OnCancel;
use crate::world::World;

async fn dispose_and_find_nothing_left(world: &World) {
    world.dispose().await;
    assert_eq!(world.operator.list().await.unwrap(), []);
}

fn start_against_disposal(on_cancel: OnCancel) {
    explore(async move || {
        let world = World::new().await;
        let job = world.producer(on_cancel);
        let (started, ..) = race!(
            world.try_start(job.starter()).await,
            dispose_and_find_nothing_left(&world).await,
            if on_cancel == OnCancel::Ignore {
                run_out_the_clock();
            },
        );
        match started {
            Ok(id) => assert!(world.ending(id).unwrap().detail.unwrap().contains("disposal")),
            Err(refusal) => assert!(matches!(refusal, Error::OwnerNotLive(_)) && !job.has_begun()),
        }
        assert!(!job.is_working(), "work was left behind");
        assert!(world.inbox.is_idle(), "the owner was woken");
        world.audit().await;
    });
}

#[test]
fn a_start_that_races_disposal_leaves_no_work() {
    start_against_disposal(OnCancel::Stop);
}

#[test]
fn a_start_that_races_disposal_leaves_no_work_if_its_cancel_fails() {
    start_against_disposal(OnCancel::Fail);
}

#[test]
fn a_start_that_races_disposal_leaves_no_work_if_it_ignores_the_cancel() {
    start_against_disposal(OnCancel::Ignore);
}

#[test]
fn a_failing_start_does_not_hang_disposal() {
    explore(async || {
        let world = World::new().await;
        let broken = Starter::new(|_| {
            let_others_run();
            Err("no such program".into())
        });
        let (started, ()) = race!(world.try_start(broken).await, world.dispose().await);
        assert!(started.is_err());
        world.audit().await;
    });
}

#[test]
fn each_of_two_disposals_returns_only_when_every_record_is_gone() {
    explore(async || {
        // One ending evicts the other, and the owner removes a record by itself.
        let world = World::with(|config| config.max_finished_jobs_per_owner = 1).await;
        let (job, _) = (world.start(OnCancel::Stop).await, world.start(OnCancel::Stop).await);
        race!(
            dispose_and_find_nothing_left(&world).await,
            dispose_and_find_nothing_left(&world).await,
            job.complete(),
            world.jobs.remove(world.caller(), job.id()).await.ok(),
        );
        world.audit().await;
    });
}

#[test]
fn a_namesake_gets_the_session_only_once_it_is_empty() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        let namesake = Inbox::new(&AgentId::new("main"));
        let register = async || {
            let guard = world.jobs.register_owner(namesake.clone()).await.ok()?;
            let inherited = world.jobs.get(namesake.id().caller(), job.id()).await;
            assert!(matches!(inherited, Err(Error::Expired(_))), "{inherited:?}");
            Some(guard)
        };
        let (one, other, ()) = race!(register().await, register().await, world.dispose().await);
        assert!(one.is_none() || other.is_none(), "the session has two owners");
        drop((one, other));
        world.audit().await;
    });
}

#[test]
fn no_owner_or_job_slips_past_a_shutdown() {
    explore(async || {
        let world = World::new().await;
        let (late, unowned) = (Inbox::new(&AgentId::new("late")), world.producer(OnCancel::Stop));
        let spec = || JobSpec::new(JobKind::BASH, "work");
        let (_guard, ..) = race!(
            world.jobs.register_owner(late.clone()).await,
            world.jobs.start(spec(), unowned.starter()).await,
            world.jobs.shutdown().await.unwrap(),
        );
        let owned = world.producer(OnCancel::Stop);
        assert!(world.jobs.start(spec().owned_by(late.id()), owned.starter()).await.is_err());
        assert!(!unowned.is_working());
        world.audit().await;
    });
}
