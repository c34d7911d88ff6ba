//! Appends against reads.

use futures_util::TryStreamExt;
use jobs::{Error, JobRegistry, JobRegistryExt, Watch};
use serde_json::json;

use crate::explore::explore;
use crate::producer::{OnCancel, Producer};
use crate::world::World;

/// Sorted, and with no character twice, so that order and loss both show.
const TEXT: &str = "abcdéñ€";

/// Appends [`TEXT`] in pieces that split its characters, and ends the job.
fn print(job: &Producer) {
    TEXT.as_bytes().chunks(3).for_each(|piece| job.append_bytes(piece));
    job.complete();
}

#[test]
fn racing_reads_share_out_each_character_once() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        let read = async || world.jobs.read(world.caller(), job.id()).await.unwrap().text;
        let (one, other, ()) = race!(read().await + &read().await, read().await, print(&job));
        assert!(one.chars().is_sorted() && other.chars().is_sorted());
        let mut all = Vec::from_iter((one + &other + &read().await).chars());
        all.sort();
        assert_eq!(String::from_iter(all), TEXT);
        world.audit().await;
    });
}

#[test]
fn what_overflows_under_a_reader_is_counted_as_a_gap() {
    explore(async || {
        let world = World::with(|config| (config.retain_bytes, config.spill_bytes_total) = (4, 0));
        let world = world.await;
        let job = world.start(OnCancel::Stop).await;
        let read = async || world.jobs.read(world.caller(), job.id()).await.unwrap();
        let ((first, second), ()) = race!((read().await, read().await), print(&job));
        let readings = [first, second, read().await];
        let text = String::from_iter(readings.iter().map(|reading| &*reading.text));
        let gaps: u64 = readings.iter().map(|reading| reading.gap).sum();
        assert!(
            text.chars().is_sorted() && text.chars().all(|shown| TEXT.contains(shown)),
            "{text}"
        );
        assert_eq!(text.len() + gaps as usize, TEXT.len());
        world.audit().await;
    });
}

#[test]
fn an_observer_and_the_model_each_get_everything_through_the_spill() {
    explore(async || {
        let world = World::with(|config| config.retain_bytes = 4).await;
        let job = world.start(OnCancel::Stop).await;
        let read = async || world.jobs.read(world.caller(), job.id()).await.unwrap().text;
        let chunks = world.jobs.follow(world.caller(), job.id(), 0).map_ok(|chunk| chunk.bytes);
        let (followed, early, ()) = race!(chunks.try_concat().await, read().await, print(&job));
        assert_eq!(followed.unwrap(), TEXT.as_bytes());
        assert_eq!(early + &read().await, TEXT);
        world.audit().await;
    });
}

#[test]
fn every_watcher_wakes_for_output_while_the_job_goes_on() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        let (watched, matched, ()) = race!(
            world.jobs.watch(world.caller(), job.id(), Watch::OutputPast(0)).await.unwrap(),
            world.call("job_output", json!({ "job_id": job.id(), "until": "ready" })).await,
            ["rea", "dy\n"].iter().for_each(|piece| job.append(piece)),
        );
        assert!(watched.output.end > 0);
        assert_eq!(matched, "ready\n[status: running; pattern matched]");
        world.audit().await;
    });
}

#[test]
fn a_write_that_races_the_ending_is_either_in_it_or_dropped() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        race!(job.append("late"), job.update_progress("late"), job.complete());
        let now = world.jobs.get(world.caller(), job.id()).await.unwrap();
        assert_eq!(world.ending(job.id()), Some(now));
        world.audit().await;
    });
}

#[test]
fn a_read_that_races_eviction_gets_everything_or_says_that_the_job_expired() {
    explore(async || {
        let world = World::with(|config| {
            (config.finished_memory_bytes, config.spill_bytes_total) = (300, 0);
        });
        let world = world.await;
        let (old, new) = (world.start(OnCancel::Stop).await, world.start(OnCancel::Stop).await);
        let text = "x".repeat(200);
        old.append(&text);
        new.append(&text);
        old.complete();
        assert!(world.ending(old.id()).is_some());
        let (read, ()) = race!(world.jobs.read(world.caller(), old.id()).await, new.complete());
        let untold = if read.is_ok() { vec![new.id()] } else { vec![old.id(), new.id()] };
        match read {
            Ok(reading) => assert_eq!(reading.text, text),
            Err(error) => assert!(matches!(error, Error::Expired(_))),
        }
        assert_eq!(world.take_notices(), untold);
        world.audit().await;
    });
}
