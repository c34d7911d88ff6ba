//! How a job ends, and who hears of it in what order.

use std::future::pending;
use std::sync::Arc;

use jobs::{Caller, Change, Hooks, JobRegistryExt, JobView, Outcome, Starter, Status, Watch};
use tokio::sync::oneshot;

use crate::heard::{Heard, OnAnnounce};
use crate::rig::{Done, FOREVER, Rig, assert_detail, unowned};
use crate::waiting::{call_back, race, within_patience};

pub(crate) async fn commits_the_status_detail_and_finish_time(rig: Rig) -> Done {
    let outcomes = [
        (Outcome::completed().with_detail("why"), Status::Completed),
        (Outcome::killed().with_detail("why"), Status::Killed),
        (Outcome::failed("why"), Status::Failed),
    ];
    for (outcome, status) in outcomes {
        let job = rig.finish(&rig.start().await?, outcome).await?;
        assert_eq!((job.status, job.detail.as_deref()), (status, Some("why")));
        assert!(job.finished_at_ms >= Some(job.started_at_ms));
        assert_eq!(rig.notice(job.id).await.job, job);
    }
    Ok(())
}

pub(crate) async fn an_ending_that_was_found_late_keeps_its_own_time(rig: Rig) -> Done {
    let job = rig.start().await?;
    let at_ms = rig.operator.get(job.id()).await?.started_at_ms;
    tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    let ended = rig.finish(&job, Outcome::completed().ended_at_ms(at_ms)).await?;
    assert_eq!(ended.finished_at_ms, Some(at_ms));
    Ok(())
}

pub(crate) async fn the_first_ending_wins(rig: Rig) -> Done {
    let rig = rig.with_short_deadline().await?;
    let job = rig.start().await?;
    rig.operator.kill(job.id(), None).await?;
    let at_the_deadline = rig.ending(job.id()).await?;
    job.finish(Outcome::completed().with_result("late"));
    rig.assert_announced(&[job.id()]).await;
    assert_eq!(rig.operator.get(job.id()).await?, at_the_deadline);
    assert_eq!(rig.events.of(job.id()), [Change::Started, Change::Stopping, Change::Settled]);
    Ok(())
}

pub(crate) async fn releases_every_waiter(rig: Rig) -> Done {
    let job = rig.start().await?;
    let (first, second, observer, ()) = tokio::join!(
        rig.jobs.wait(rig.caller(), job.id(), FOREVER),
        rig.jobs.wait(rig.caller(), job.id(), FOREVER),
        rig.jobs.watch(rig.caller(), job.id(), Watch::OutputPast(100)),
        async {
            rig.probe().await;
            job.finish(Outcome::completed());
        },
    );
    assert_eq!([first?.status, second?.status, observer?.status], [Status::Completed; 3]);
    Ok(())
}

pub(crate) async fn commits_then_tells_listeners_and_the_controller_last(rig: Rig) -> Done {
    let (job, steps) = (rig.start().await?, Arc::<Heard<_>>::default());
    rig.events.when(job.id(), Change::Started).await;
    let note = |party: &'static str| {
        let (operator, steps) = (rig.operator.clone(), steps.clone());
        move |job: &JobView| {
            let ended = call_back(operator.watch(job.id, Watch::Ending));
            steps.push((party, ended.ok().map(|job| job.status)));
        }
    };
    let _controller = rig.jobs.attach_controller(None, Arc::new(OnAnnounce(note("controller"))));
    let listener = note("listener");
    let listener = Arc::new(move |_, job: &JobView| listener(job));
    let _listener = rig.jobs.subscribe(Some(rig.owner.scope()), listener);
    rig.finish(&job, Outcome::completed()).await?;
    let completed = Some(Status::Completed);
    assert_eq!(steps.at_least(2).await, [("listener", completed), ("controller", completed)]);
    Ok(())
}

pub(crate) async fn a_controller_can_start_a_job_in_the_slot_just_freed(rig: Rig) -> Done {
    let full = rig.fill(|| rig.spec()).await?;
    let (jobs, owner) = (rig.jobs.clone(), rig.owner.clone());
    let starts = Arc::<Heard<bool>>::default();
    let outcomes = starts.clone();
    let restart = OnAnnounce(move |_: &JobView| {
        starts.push(call_back(jobs.spawn(unowned().owned_by(&owner), |_, _| pending())).is_ok());
    });
    let _controller = rig.jobs.attach_controller(None, Arc::new(restart));
    full[0].finish(Outcome::completed());
    assert_eq!(outcomes.at_least(1).await, [true]);
    Ok(())
}

pub(crate) async fn a_producer_can_call_the_registry_from_every_hook(rig: Rig) -> Done {
    let (jobs, owner) = (rig.jobs.clone(), rig.owner.clone());
    let starter = Starter::new(move |job| {
        let look = move |place: &str| {
            call_back(jobs.list(owner.caller(), 1))?;
            job.append(place);
            job.update_progress(place);
            Ok(())
        };
        look("run ")?;
        let (stop, look_again) = (jobs::CancellationToken::new(), look.clone());
        let stopped = stop.clone().cancelled_owned();
        let done = async move {
            stopped.await;
            look_again("done").map_or_else(Outcome::failed, |()| Outcome::killed())
        };
        Ok(Hooks::new(done, move |_| look("cancel ").inspect(|()| stop.cancel())))
    });
    let id = rig.jobs.start(rig.spec(), starter).await?;
    rig.jobs.kill(rig.caller(), id, None).await?;
    assert_eq!(rig.ending(id).await?.status, Status::Killed);
    assert_eq!(rig.read(id).await?, "run cancel done");
    Ok(())
}

pub(crate) async fn events_keep_their_order_when_a_listener_calls_back(rig: Rig) -> Done {
    let (before, _first) = rig.subscribe(None);
    let jobs = rig.jobs.clone();
    let meddler = move |change, job: &JobView| match change {
        Change::Started => drop(call_back(jobs.kill(Caller::Anonymous, job.id, None))),
        Change::Settled => drop(call_back(jobs.remove(Caller::Anonymous, job.id))),
        _ => {}
    };
    let _meddler = rig.jobs.subscribe(None, Arc::new(meddler));
    let (after, _last) = rig.subscribe(None);

    let job = rig.start_as(unowned()).await?;
    after.when(job.id(), Change::Stopping).await;
    job.finish(Outcome::killed());
    let life = [Change::Started, Change::Stopping, Change::Settled, Change::Removed];
    for events in [before, after] {
        assert_eq!(events.up_to(job.id(), Change::Removed).await, life);
    }
    Ok(())
}

pub(crate) async fn each_event_shows_the_job_just_after_its_change(rig: Rig) -> Done {
    let (events, _subscription) = rig.subscribe(Some(rig.owner.scope()));
    let job = rig.start().await?;
    job.append("output is no event");
    job.update_progress("half");
    rig.jobs.kill(rig.caller(), job.id(), None).await?;
    rig.finish(&job, Outcome::killed()).await?;
    let events = events.at_least(4).await;
    let seen = events.iter().map(|(change, job)| (*change, job.status, job.progress.as_deref()));
    let expected = [
        (Change::Started, Status::Running, None),
        (Change::Progress, Status::Running, Some("half")),
        (Change::Stopping, Status::Stopping, Some("half")),
        (Change::Settled, Status::Killed, None),
    ];
    assert_eq!(Vec::from_iter(seen), expected);
    Ok(())
}

pub(crate) async fn events_keep_their_order_across_threads(rig: Rig) -> Done {
    let (events, _subscription) = rig.subscribe(Some(rig.owner.scope()));
    let (job, operator) = (rig.start().await?, &*rig.operator);
    race(3, async |racer| match racer {
        0 => (0..200).for_each(|step| job.update_progress(format!("{step:03}"))),
        _ => drop(operator.kill(job.id(), None).await),
    });
    rig.finish(&job, Outcome::killed()).await?;
    let changes = events.up_to(job.id(), Change::Settled).await;
    assert_eq!(changes.iter().filter(|&&change| change == Change::Stopping).count(), 1);
    let events = events.all();
    let live = events.iter().map(|(_, job)| job).filter(|job| !job.status.is_finished());
    assert!(live.clone().is_sorted_by_key(|job| &job.progress));
    assert!(live.is_sorted_by_key(|job| job.status == Status::Stopping));
    Ok(())
}

pub(crate) async fn a_panicking_listener_is_contained(rig: Rig) -> Done {
    let (before, _first) = rig.subscribe(None);
    let _broken = rig.jobs.subscribe(None, Arc::new(|_, _: &JobView| panic!("a broken listener")));
    let (after, _last) = rig.subscribe(None);
    let id = rig.run(rig.spec(), "").await?;
    rig.assert_announced(&[id]).await;
    assert_eq!([before.of(id), after.of(id)], [[Change::Started, Change::Settled]; 2]);
    Ok(())
}

pub(crate) async fn a_panicking_controller_is_contained(rig: Rig) -> Done {
    let broken = OnAnnounce(|_: &JobView| panic!("a broken controller"));
    let attachment = rig.jobs.attach_controller(None, Arc::new(broken));
    let job = rig.start().await?;
    let claim = rig.jobs.claim(rig.caller(), job.id()).await?;
    rig.finish(&job, Outcome::completed()).await?;
    drop(claim);
    assert_eq!(rig.jobs.list(rig.caller(), 1).await?.untold, [job.id()]);
    drop(attachment);
    rig.notice(rig.run(rig.spec(), "").await?).await;
    Ok(())
}

pub(crate) async fn a_done_that_panics_settles_failed(rig: Rig) -> Done {
    let id = rig.jobs.spawn(rig.spec(), |_, _| async { panic!("out of cheese") }).await?;
    let job = rig.ending(id).await?;
    assert_eq!(job.status, Status::Failed);
    assert_detail(&job, &["out of cheese"]);
    rig.assert_announced(&[id]).await;
    Ok(())
}

pub(crate) async fn a_done_that_is_dropped_with_its_runtime_settles_failed(rig: Rig) -> Done {
    let start = rig.jobs.spawn(rig.spec(), |_, _| pending());
    let short_lived = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let started =
        std::thread::scope(|threads| threads.spawn(move || short_lived.block_on(start)).join());
    let id = started.map_err(|_| "the start panicked")??;
    assert_eq!(rig.ending(id).await?.status, Status::Failed);
    rig.assert_announced(&[id]).await;
    Ok(())
}

pub(crate) async fn a_job_is_live_until_done_yields_and_its_hooks_go_then(rig: Rig) -> Done {
    let (release, released) = oneshot::channel();
    let (held_by_hook, hook_dropped) = oneshot::channel::<()>();
    let done = async { released.await.unwrap_or_else(Outcome::failed) };
    let hooks = Hooks::new(done, move |_| {
        let _captured = &held_by_hook;
        Ok(())
    });
    let id = rig.jobs.start(rig.spec(), Starter::new(|_| Ok(hooks))).await?;
    rig.probe().await;
    assert_eq!(rig.status(id).await?, Status::Running);
    release.send(Outcome::completed()).ok();
    assert_eq!(rig.ending(id).await?.status, Status::Completed);
    within_patience("the drop of the cancel hook", hook_dropped).await.ok();
    Ok(())
}
