//! Waits that time out or are dropped, against settlement.

use std::time::Duration;

use futures_util::FutureExt;
use jobs::JobRegistry;
use serde_json::json;

use crate::explore::{explore, run_out_the_clock};
use crate::producer::{OnCancel, Producer};
use crate::world::{World, notices};

async fn waits_out(world: &World, job: &Producer) -> bool {
    let seen = world.jobs.wait(world.caller(), job.id(), Duration::from_secs(1)).await;
    seen.unwrap().status.is_finished()
}

/// Ends a job as `wait` runs, which says whether it showed the ending. If not, a notice must.
fn told_once(wait: impl AsyncFn(&World, &Producer) -> bool + Send + Sync + 'static) {
    explore(async move || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        let (was_shown, ..) = race!(wait(&world, &job).await, job.complete(), run_out_the_clock());
        assert_eq!(usize::from(was_shown) + world.take_notices().len(), 1);
        world.audit().await;
    });
}

#[test]
fn a_wait_that_times_out_leaves_the_notice() {
    told_once(waits_out);
}

#[test]
fn a_dropped_wait_leaves_the_notice() {
    told_once(async |world, job| waits_out(world, job).now_or_never().unwrap_or(false));
}

#[test]
fn a_read_either_shows_the_ending_or_leaves_the_notice() {
    told_once(async |world, job| {
        world.jobs.read(world.caller(), job.id()).await.unwrap().job.status.is_finished()
    });
}

#[test]
fn job_output_either_shows_the_ending_or_leaves_the_notice() {
    told_once(async |world, job| {
        let args = json!({ "job_id": job.id(), "wait": true });
        world.call("job_output", args).await.contains("completed")
    });
}

#[test]
fn job_list_either_shows_the_ending_or_leaves_the_notice() {
    told_once(async |world, _| {
        world.call("job_list", json!({ "wait": true })).await.contains("completed")
    });
}

#[test]
fn a_dropped_wait_does_not_announce_what_another_will_show() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        let mut patient = Box::pin(waits_out(&world, &job));
        assert_eq!((&mut patient).now_or_never(), None);
        let (was_shown, ..) =
            race!(patient.await, waits_out(&world, &job).now_or_never(), job.complete());
        assert!(was_shown && world.inbox.is_idle());
        world.audit().await;
    });
}

#[test]
fn the_last_of_two_dropped_claims_wakes_the_owner() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        let claim = async || drop(world.jobs.claim(world.caller(), job.id()).await.unwrap());
        let (turn, ..) =
            race!(world.inbox.next_turn().await, claim().await, claim().await, job.complete());
        assert_eq!(notices(turn), [job.id()]);
        world.audit().await;
    });
}
