//! Going idle against a notice.

use std::time::Duration;

use futures_util::FutureExt;
use jobs::JobRegistry;

use crate::explore::explore;
use crate::producer::OnCancel;
use crate::world::{WAKE_BUDGET, World, notices};

/// Leaves the agent in a turn, with `left` wakes in its budget.
async fn spend_wakes(world: &World, left: u32) {
    for _ in left..WAKE_BUDGET {
        assert!(world.inbox.try_next_turn().is_none());
        world.start(OnCancel::Stop).await.complete();
        world.inbox.next_turn().await;
    }
    assert_eq!(world.take_notices(), []);
}

#[test]
fn a_notice_that_comes_as_a_turn_ends_opens_the_next() {
    explore(async || {
        let world = World::new().await;
        spend_wakes(&world, WAKE_BUDGET).await;
        let job = world.start(OnCancel::Stop).await;
        let (turn, ()) = race!(world.inbox.next_turn().await, job.complete());
        assert_eq!(notices(turn), [job.id()]);
        world.audit().await;
    });
}

#[test]
fn racing_notices_never_overspend_the_last_wake() {
    explore(async || {
        let world = World::new().await;
        spend_wakes(&world, 1).await;
        let (one, other) = (world.start(OnCancel::Stop).await, world.start(OnCancel::Stop).await);
        let ((woken_by, again), ..) = race!(
            (world.inbox.next_turn().await, world.inbox.try_next_turn()),
            one.complete(),
            other.complete(),
        );
        assert!(again.is_none() && world.inbox.try_next_turn().is_none(), "one wake too many");
        assert_eq!(woken_by.len() + world.inbox.held_back(), 2);
        world.audit().await;
    });
}

#[test]
fn the_host_hears_of_a_notice_behind_a_spent_budget() {
    explore(async || {
        let world = World::new().await;
        spend_wakes(&world, 0).await;
        let job = world.start(OnCancel::Stop).await;
        let (turn, ..) =
            race!(world.inbox.try_next_turn(), job.complete(), world.inbox.stalled().await);
        assert!(turn.is_none());
        assert_eq!(world.take_notices(), [job.id()]);
        world.audit().await;
    });
}

#[test]
fn human_input_frees_a_notice_whichever_comes_first() {
    explore(async || {
        let world = World::new().await;
        spend_wakes(&world, 0).await;
        let job = world.start(OnCancel::Stop).await;
        let until_told = async {
            let first = world.inbox.next_turn().await;
            assert!(first.iter().any(|input| input.text() == "go on"));
            notices(if first.len() == 2 { first } else { world.inbox.next_turn().await })
        };
        let (told, ..) = race!(until_told.await, job.complete(), world.inbox.send("go on"));
        assert_eq!(told, [job.id()]);
        world.audit().await;
    });
}

#[test]
fn a_notice_that_is_withdrawn_opens_no_turn_and_costs_no_wake() {
    explore(async || {
        let world = World::new().await;
        spend_wakes(&world, 1).await;
        assert!(world.inbox.try_next_turn().is_none());
        let job = world.start(OnCancel::Stop).await;
        let (turn, ..) = race!(
            world.inbox.try_next_turn(),
            job.complete(),
            world.jobs.wait(world.caller(), job.id(), Duration::MAX).await.unwrap(),
        );
        assert!(turn.as_ref().is_none_or(|inputs| inputs.len() == 1));
        world.start(OnCancel::Stop).await.complete();
        assert_eq!(world.inbox.try_next_turn().is_some(), turn.is_none());
        world.audit().await;
    });
}

#[test]
fn a_notice_is_pushed_at_most_once_and_still_taken_once() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        let (woken_by, with_prompt, mut taken, ()) = race!(
            world.inbox.next_wake().now_or_never().unwrap_or_default(),
            world.inbox.refill(),
            world.inbox.take_notices(usize::MAX),
            job.complete(),
        );
        assert!(woken_by.len() + with_prompt.len() <= 1);
        taken.extend(world.inbox.take_notices(usize::MAX));
        assert_eq!(taken.len(), 1);
        world.audit().await;
    });
}
