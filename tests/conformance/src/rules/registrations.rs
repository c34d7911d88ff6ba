//! Controllers and listeners, and their scopes.

use jobs::{AgentId, Change, Error, Outcome, Scope, Status};

use crate::rig::{Done, Rig, refused, unowned};

pub(crate) async fn a_scoped_controller_serves_only_owners_under_it(mut rig: Rig) -> Done {
    rig.attachment = None;
    let (controller, _attachment) = rig.attach(Some(rig.owner.scope()));
    let child = rig.register(AgentId::within("child", rig.owner.scopes())).await?;
    let outsider = rig.register(AgentId::new("outsider")).await?;
    let served = [rig.run(rig.spec(), "").await?, rig.run(unowned().owned_by(&child), "").await?];
    rig.assert_told(&controller, &served).await;
    refused!(rig.start_as(unowned().owned_by(&outsider)).await, Error::NoController);
    refused!(rig.start_as(unowned()).await, Error::NoController);
    Ok(())
}

pub(crate) async fn the_nearest_controller_announces_and_of_those_the_latest(rig: Rig) -> Done {
    let child = rig.register(AgentId::within("child", rig.owner.scopes())).await?;
    let (earlier, latest) = (rig.attach(Some(child.scope())), rig.attach(Some(child.scope())));
    let parents = rig.attach(Some(rig.owner.scope()));
    for (controller, _detached_after_this_round) in [latest, earlier, parents] {
        let id = rig.run(unowned().owned_by(&child), "").await?;
        rig.assert_told(&controller, &[id]).await;
    }
    let id = rig.run(unowned().owned_by(&child), "").await?;
    rig.assert_announced(&[id]).await;
    Ok(())
}

pub(crate) async fn jobs_outlive_their_controller_and_endings_await_the_next(mut rig: Rig) -> Done {
    let [first, read, last] = [rig.start().await?, rig.start().await?, rig.start().await?];
    rig.attachment = None;
    for job in [&first, &read, &last] {
        assert_eq!(rig.status(job.id()).await?, Status::Running);
        rig.finish(job, Outcome::completed()).await?;
    }
    rig.read(read.id()).await?;
    let (unrelated, _elsewhere) = rig.attach(Some(Scope::unique()));
    let (next, _attachment) = rig.attach(None);
    rig.assert_told(&next, &[first.id(), last.id()]).await;
    rig.assert_told(&unrelated, &[]).await;
    rig.assert_announced(&[]).await;
    Ok(())
}

pub(crate) async fn an_ending_that_awaits_a_controller_goes_with_its_owner(mut rig: Rig) -> Done {
    let job = rig.start().await?;
    rig.attachment = None;
    rig.finish(&job, Outcome::completed()).await?;
    rig.jobs.dispose_owner(&rig.owner).await?;
    rig.register(AgentId::new(rig.owner.session().clone())).await?;
    let (next, _attachment) = rig.attach(None);
    rig.assert_told(&next, &[]).await;
    Ok(())
}

pub(crate) async fn a_scoped_listener_hears_only_of_owners_under_it(rig: Rig) -> Done {
    let child = rig.register(AgentId::within("child", rig.owner.scopes())).await?;
    let listeners =
        [None, Some(rig.owner.scope()), Some(child.scope())].map(|at| rig.subscribe(at));
    let audiences = [
        (unowned(), [true, false, false]),
        (rig.spec(), [true, true, false]),
        (unowned().owned_by(&child), [true, true, true]),
    ];
    for (spec, audience) in audiences {
        let id = rig.run(spec, "").await?;
        for ((events, _), hears) in listeners.iter().zip(audience) {
            if hears {
                events.when(id, Change::Settled).await;
            } else {
                assert_eq!(events.of(id), []);
            }
        }
    }
    Ok(())
}

pub(crate) async fn a_listener_hears_nothing_once_its_guard_is_dropped(rig: Rig) -> Done {
    let (events, subscription) = rig.subscribe(None);
    let job = rig.start().await?;
    events.when(job.id(), Change::Started).await;
    drop(subscription);
    rig.finish(&job, Outcome::completed()).await?;
    assert_eq!(events.of(job.id()), [Change::Started]);
    Ok(())
}
