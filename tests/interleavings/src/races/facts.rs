//! Facts and vitals against each other and the ending.

use std::time::Duration;

use jobs::{Fact, Facts, JobRegistry, Outcome, Starter, Vitals};
use serde::{Deserialize, Serialize};

use crate::explore::explore;
use crate::producer::OnCancel;
use crate::world::World;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Pages(u32);

impl Fact for Pages {
    const NAME: &'static str = "pages";
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Watched(bool);

impl Fact for Watched {
    const NAME: &'static str = "watched";
}

#[test]
fn the_facts_of_the_producer_and_of_the_owner_both_stay() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        race!(
            job.set_fact(&Pages(1)),
            world.jobs.set_facts(world.caller(), job.id(), Facts::of(&Watched(true))).await.ok(),
        );
        let heard = world.last_event(job.id()).facts;
        assert_eq!(heard, Facts::of(&Pages(1)).with(&Watched(true)));
        world.audit().await;
    });
}

#[test]
fn a_fact_that_races_the_ending_never_overwrites_the_outcomes() {
    explore(async || {
        let world = World::new().await;
        let job = world.start(OnCancel::Stop).await;
        race!(job.set_fact(&Pages(1)), job.finish(Outcome::completed().with_fact(&Pages(2))));
        let now = world.jobs.get(world.caller(), job.id()).await.unwrap();
        assert_eq!(now.facts.get(), Some(Pages(2)));
        assert_eq!(world.ending(job.id()), Some(now));
        world.audit().await;
    });
}

#[test]
fn vitals_that_race_the_ending_are_measured_under_no_lock() {
    explore(async || {
        let world = World::new().await;
        let job = world.producer(OnCancel::Stop);
        let work = job.starter();
        let starter = Starter::new(|handle| {
            Ok(work.run(handle.clone())?.vitals(move |_| {
                // This takes the job's lock.
                handle.append("");
                async { Some(Vitals::default()) }
            }))
        });
        let id = world.try_start(starter).await.unwrap();
        let (vitals, ()) = race!(world.operator.vitals(id, Duration::ZERO).await, job.complete());
        assert!(vitals.is_ok());
        assert_eq!(world.operator.vitals(id, Duration::ZERO).await.unwrap(), None);
        world.audit().await;
    });
}
