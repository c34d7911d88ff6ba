//! Typed data about a job.

use jobs::{Change, Fact, Facts, Outcome};
use serde::{Deserialize, Serialize};

use crate::rig::{Done, Rig};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pages(pub(super) u32);

impl Fact for Pages {
    const NAME: &'static str = "pages";
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Site {
    name: String,
    visits: Option<u64>,
}

impl Fact for Site {
    const NAME: &'static str = "site";
}

/// With what a careless store would mangle.
pub(super) fn site() -> Site {
    Site { name: "日本 'x' \0 \\".into(), visits: Some(u64::MAX) }
}

pub(crate) async fn those_of_the_spec_are_there_from_the_first_event(rig: Rig) -> Done {
    let job = rig.start_as(rig.spec().with_fact(&site())).await?;
    assert_eq!(rig.events.when(job.id(), Change::Started).await.facts.get(), Some(site()));
    assert!(rig.operator.get(rig.start().await?.id()).await?.facts.is_empty());
    Ok(())
}

pub(crate) async fn a_later_one_replaces_its_own_type_only(rig: Rig) -> Done {
    let job = rig.start_as(rig.spec().with_fact(&site())).await?;
    job.set_fact(&Pages(1));
    assert_eq!(rig.events.when(job.id(), Change::Updated).await.facts.get(), Some(Pages(1)));
    rig.jobs.set_facts(rig.caller(), job.id(), Facts::of(&Pages(2))).await?;
    let listed = rig.jobs.list(rig.caller(), 0).await?.jobs;
    assert_eq!(listed[0].facts, Facts::of(&site()).with(&Pages(2)));
    rig.assert_announced(&[]).await;
    Ok(())
}

pub(crate) async fn one_can_be_removed(rig: Rig) -> Done {
    let job = rig.start_as(rig.spec().with_fact(&site()).with_fact(&Pages(1))).await?;
    job.set_facts(Facts::default().without::<Site>());
    assert_eq!(rig.operator.get(job.id()).await?.facts, Facts::of(&Pages(1)));
    job.set_facts(Facts::default().without::<Pages>());
    assert!(rig.operator.get(job.id()).await?.facts.is_empty());
    Ok(())
}

pub(crate) async fn those_of_the_outcome_join_them_in_one_step_with_the_ending(rig: Rig) -> Done {
    let job = rig.start_as(rig.spec().with_fact(&site()).with_fact(&Pages(1))).await?;
    let all = Facts::of(&site()).with(&Pages(2));
    assert_eq!(rig.finish(&job, Outcome::completed().with_fact(&Pages(2))).await?.facts, all);
    assert_eq!(rig.events.when(job.id(), Change::Settled).await.facts, all);
    assert_eq!(rig.notice(job.id()).await.job.facts, all);
    Ok(())
}

pub(crate) async fn none_changes_after_the_ending(rig: Rig) -> Done {
    let job = rig.start().await?;
    let ended = rig.finish(&job, Outcome::completed().with_fact(&Pages(1))).await?;
    job.set_fact(&Pages(2));
    rig.jobs.set_facts(rig.caller(), job.id(), Facts::of(&site())).await?;
    assert_eq!(rig.operator.get(job.id()).await?, ended);
    Ok(())
}
