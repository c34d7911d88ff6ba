//! Mounts that come and go, against an ending.

use jobs::Scope;
use tool_jobs::Toolbox;

use crate::explore::explore;
use crate::producer::OnCancel;
use crate::world::World;

#[test]
fn an_ending_reaches_a_mount_that_is_just_attaching() {
    explore(async || {
        let mut world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        world.tools = None;
        let _mounts = race!(world.mount(), job.complete());
        assert_eq!(world.take_notices(), [job.id()]);
        world.audit().await;
    });
}

#[test]
fn a_mount_for_other_owners_does_not_swallow_a_waiting_ending() {
    explore(async || {
        let mut world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        world.tools = None;
        job.complete();
        assert_eq!(world.take_notices(), []);
        let _mounts = race!(
            Toolbox::attach_within(world.jobs.clone(), Scope::unique(), Default::default()),
            world.mount(),
            world.mount(),
        );
        assert_eq!(world.take_notices(), [job.id()]);
        world.audit().await;
    });
}

#[test]
fn an_ending_is_told_once_while_one_mount_replaces_another() {
    explore(async || {
        let mut world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        let old = world.tools.take();
        let _mounts = race!(drop(old), world.mount(), job.complete());
        assert_eq!(world.take_notices(), [job.id()]);
        world.audit().await;
    });
}
