//! Alerts against each other, reads, promotion, mounts and the ending.

use jobs::{Alert, JobRegistry, Watch};

use crate::explore::explore;
use crate::producer::OnCancel;
use crate::world::{World, is_alert};

#[test]
fn racing_alerts_reach_the_model_as_one_notice() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        race!(job.alert("too hot"), job.alert("too slow"));
        let told = world.take_texts();
        let has_both = |text: &str| text.contains("too hot") && text.contains("too slow");
        assert!(matches!(&told[..], [text] if has_both(text)), "{told:?}");
        world.audit().await;
    });
}

#[test]
fn an_alert_that_merges_as_the_model_is_told_is_neither_lost_nor_doubled() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        job.alert("too hot");
        let (early, ()) = race!(world.take_texts(), job.alert("too slow"));
        let told = [early, world.take_texts()].concat().concat();
        assert_eq!(["too hot", "too slow"].map(|why| told.matches(why).count()), [1, 1], "{told}");
        world.audit().await;
    });
}

#[test]
fn a_read_either_shows_an_alert_or_leaves_its_notice() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        let (read, ()) = race!(world.jobs.read(world.caller(), job.id()).await, job.alert("look"));
        assert_eq!(usize::from(read.unwrap().job.alert.is_some()) + world.take_texts().len(), 1);
        world.audit().await;
    });
}

#[test]
fn output_that_a_read_has_missed_keeps_its_alert() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        let prompt = |offset| {
            job.append("?");
            job.alert(Alert::new("it waits for input").for_output_at(offset));
        };
        prompt(0);
        let (read, ()) = race!(world.jobs.read(world.caller(), job.id()).await, prompt(1));
        assert_eq!(read.unwrap().text.len() + world.take_texts().len(), 2);
        world.audit().await;
    });
}

#[test]
fn the_ending_replaces_an_alert_whichever_is_announced_first() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        race!(job.alert("look"), job.complete());
        let told = world.take_texts();
        assert!(matches!(&told[..], [text] if !is_alert(text)), "{told:?}");
        world.audit().await;
    });
}

#[test]
fn an_alert_that_races_promotion_wakes_a_watcher_and_the_owner() {
    explore(async || {
        let world = World::new().await;
        let job = world.start_in_foreground().await;
        race!(
            world.jobs.watch(world.caller(), job.id(), Watch::Alert).await.unwrap(),
            world.jobs.promote(world.caller(), job.id()).await.unwrap(),
            job.alert("look"),
        );
        let turn = world.inbox.next_turn().await;
        assert!(matches!(&turn[..], [input] if is_alert(input.text())), "{turn:?}");
        world.audit().await;
    });
}

#[test]
fn a_mount_that_attaches_for_a_waiting_alert_is_given_the_ending_once() {
    explore(async || {
        let mut world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        world.tools = None;
        job.alert("look");
        let _mounts = race!(world.mount(), job.complete());
        assert_eq!(world.take_notices(), [job.id()]);
        world.audit().await;
    });
}

#[test]
fn no_alert_outlives_its_owner() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        race!(job.alert("look"), world.dispose().await);
        assert_eq!(world.take_notices(), []);
        world.audit().await;
    });
}
