//! Brings an owner's jobs back from the store, and keeps its spent wakes there.

use std::future::{pending, ready};
use std::sync::Arc;

use jobs::{BoxError, Hooks, JobHandle, JobView, Outcome, Placement, Reclaim};
use tokio::runtime::Handle;

use crate::job::Job;
use crate::keeper::Keeper;
use crate::lifecycle::Lifecycle;
use crate::lodging::Lodging;
use crate::output::Output;
use crate::owner::{Owner, Presence};
use crate::start::Begun;
use crate::store::Record;
use crate::unwind::{contain, contain_and_log};

impl Owner {
    /// When this returns, every job that ended with no host there has settled.
    pub(crate) fn restore(self: &Arc<Self>) -> Result<(), BoxError> {
        let Some(keeper) = self.keeper() else { return Ok(()) };
        let agent = self.state.lock().agent.clone();
        if let Some((agent, session)) = agent.zip(self.session()) {
            let wakes = keeper.read(|store| store.wakes_spent(session))?;
            let resumed = contain(|| {
                agent.resume(wakes);
                agent.wakes_spent()
            });
            self.state.lock().saved_wakes = resumed?;
        }
        let mut records = keeper.load(self.session())?;
        records.sort_by_cached_key(|Record { job, .. }| {
            (job.finished_at_ms.unwrap_or(u64::MAX), job.started_at_ms, job.id.number)
        });
        let runtime = Handle::try_current()?;
        records.into_iter().try_for_each(|record| self.restore_job(record, &keeper, &runtime))
    }

    fn restore_job(
        self: &Arc<Self>,
        mut record: Record,
        keeper: &Arc<Keeper>,
        runtime: &Handle,
    ) -> Result<(), BoxError> {
        if record.job.placement == Placement::Foreground && !record.reported {
            record.job.placement = Placement::Background;
        }
        let job = Arc::new(Job::from_view(&record.job, Arc::clone(self)));
        let mut owner = self.state.lock();
        if owner.presence != Presence::Live {
            return Ok(());
        }
        let mut state = job.state.lock();
        let lodging = state.lodging.insert(Lodging::new(Arc::clone(keeper), &job));
        (lodging.ticket, lodging.home) = (record.ticket.clone(), record.home);
        (lodging.is_saved, lodging.is_confirmed) = (true, record.reported);
        state.lifecycle =
            Lifecycle::restored(&record.job, record.reported, record.stop_cause.clone());
        let (offsets, storage) = (record.job.output, job.storage(&state));

        if record.job.status.is_finished() {
            state.output =
                Output::found(offsets, record.result_bytes, record.stored_bytes, storage);
            let settled = job.file_as_finished(&mut owner, &mut state);
            if record.reported && state.output.is_consumed() {
                job.mark_read(&mut owner, &mut state);
            }
            self.shared.jobs.insert(job.id, Arc::clone(&job));
            drop((state, owner));
            job.conclude(settled);
            return Ok(());
        }

        state.output = Output::resumed(offsets, storage)?;
        for alert in record.alerts.drain(..) {
            state.attention.get_or_insert_default().raise(alert, offsets.cursor);
        }
        owner.take_slot(state.placement);
        owner.starting += 1;
        let view = job.view_of(&state);
        drop((state, owner));
        let hooks = reclaim(&job, view, &record, keeper);
        let job = Begun { job, hooks, runtime: runtime.clone(), is_reclaimed: true }.enter();
        if let Some(cause) = record.stop_cause {
            // If this fails the job is running again, and can be killed again.
            job.stop(cause, false).ok();
        }
        Ok(())
    }

    pub(crate) fn save_wakes(&self) {
        let Some(keeper) = self.keeper() else { return };
        let Some(agent) = self.state.lock().agent.clone() else { return };
        contain_and_log("agent", || self.save_wakes_as(agent.wakes_spent(), &keeper));
    }

    pub(crate) fn save_wakes_as(&self, wakes: u32, keeper: &Keeper) {
        let mut owner = self.state.lock();
        if let Some(session) = self.session().filter(|_| wakes != owner.saved_wakes)
            && keeper.write(|store| store.save_wakes_spent(session, wakes)).is_ok()
        {
            owner.saved_wakes = wakes;
        }
    }
}

/// The hooks of work that was found again, or else ones that say why it was not.
fn reclaim(job: &Arc<Job>, view: JobView, record: &Record, keeper: &Keeper) -> Hooks {
    let failure = |cause| {
        let outcome = Outcome::failed(format!("it could not be recovered: {cause}"));
        Hooks::new(ready(outcome), |_cause| Ok(()))
    };
    let Some((ticket, home)) = record.ticket.as_ref().zip(record.home) else {
        return failure(format!("its host went away, and this {} job ended with it", view.kind));
    };
    let is_visit = keeper.recovery.is_visit;
    let reattach = || {
        let name = &ticket.reclaimer;
        let unknown = || format!("this program cannot reach {name} jobs as it is set up");
        let reclaimer = keeper.recovery.reclaimer(name).ok_or_else(unknown)?;
        let found = Reclaim::new(view, &ticket.text, keeper.home(home)?, is_visit);
        reclaimer.reclaim(found).run(JobHandle::new(Arc::<Job>::clone(job)))
    };
    match contain(reattach).flatten().map_err(|error| error.to_string()) {
        Ok(hooks) => hooks,
        // The next host may well reach it, so a visitor leaves the job as it was.
        Err(cause) if is_visit => Hooks::new(pending(), move |_reason| Err(cause.clone().into())),
        Err(cause) => failure(format!("{cause}, so its work may still be running")),
    }
}
