//! Stands between a producer and `jobs-local`, to store what passes.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use jobs::{
    AgentId, BoxError, Error, Guard, Home, Hooks, JobHandle, JobId, JobSink, JobSpec, JobView,
    Outcome, Result, Source, Starter,
};
use jobs_local::{Snapshot, drain_sources};
use jobs_spool::{Writer, create_private_dir};

use crate::keeper::{Entry, Keeper};
use crate::output::Log;
use crate::store::Lodging;

pub(crate) struct Sink {
    pub(crate) keeper: Arc<Keeper>,
    pub(crate) entry: Arc<Entry>,
    pub(crate) inner: JobHandle,
    /// The row of a job that `jobs-local` has not registered yet. A successor has none until then.
    pub(crate) draft: Option<Snapshot>,
}

impl Keeper {
    /// Wraps the starter of a new job, whose pull sources this takes over.
    pub(crate) fn wrap(
        self: &Arc<Self>,
        spec: &mut JobSpec,
        starter: Starter,
        predecessor: Option<Arc<Entry>>,
    ) -> Starter {
        let keeper = Arc::clone(self);
        let owner = predecessor.as_ref().map_or(&spec.owner, |entry| &entry.owner).clone();
        let (label, limit) = (Arc::clone(&spec.label), spec.output_limit_bytes);
        let sources = std::mem::take(&mut spec.sources);
        Starter::new(move |inner| {
            let id = inner.id();
            let max_stored_bytes = keeper.options.max_stored_bytes();
            let home = predecessor.as_ref().and_then(|entry| entry.state.lock().lodging.home);
            let lodging = Lodging { reclaim: None, home, max_stored_bytes };
            let draft = predecessor.is_none().then(|| draft(id, label, owner.as_ref(), limit));
            keeper.with_store(|store| {
                store.spend(id)?;
                draft.iter().try_for_each(|draft| store.save(draft, &lodging))
            })?;

            let log = Log::new(Writer::new(keeper.directory.output(id), max_stored_bytes), 0);
            let entry = Entry::new(owner, lodging, Some(log));
            keeper.entries.insert(id, Arc::clone(&entry));
            // Also covers a starter that panics.
            let unstarted = Guard::new({
                let keeper = Arc::clone(&keeper);
                move || keeper.forget(id)
            });
            let hooks = Sink { keeper, entry, inner, draft }.run(starter, sources)?;
            unstarted.keep();
            if let Some(predecessor) = predecessor {
                predecessor.state.lock().heir = Some(id);
            }
            Ok(hooks)
        })
    }

    pub(crate) fn home(&self, name: JobId, lodging: &Lodging) -> Home {
        Home {
            dir: self.directory.home(name),
            max_output_bytes: lodging.max_stored_bytes,
            max_unclaimed: Duration::from_millis(self.options.config.max_unclaimed_ms),
        }
    }
}

fn draft(id: JobId, label: Arc<str>, owner: Option<&AgentId>, limit: Option<usize>) -> Snapshot {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
    let mut job = JobView::new(id, label, now);
    (job.owner, job.output_limit_bytes) = (owner.map(|owner| owner.session().clone()), limit);
    Snapshot { job, result_bytes: 0, reported: false, stop_cause: None }
}

impl Sink {
    /// Runs the producer's starter against this sink, and makes its hooks ones that can be released.
    pub(crate) fn run(self, starter: Starter, sources: Vec<Source>) -> Result<Hooks, BoxError> {
        let entry = Arc::clone(&self.entry);
        let handle = JobHandle::new(Arc::new(self));
        let mut hooks = starter.run(handle.clone())?;
        hooks.sources.extend(sources);
        let Hooks { mut done, cancel, .. } = drain_sources(hooks, handle);

        let released = entry.released.clone();
        let mut on_release = Box::pin(released.clone().cancelled_owned());
        let done = poll_fn(move |cx| {
            let _step = entry.stepping.lock();
            if on_release.as_mut().poll(cx).is_ready() {
                return Outcome::failed("this host has let go of it; it is still running").into();
            }
            done.as_mut().poll(cx)
        });
        Ok(Hooks::new(
            done,
            move |cause| if released.is_cancelled() { Ok(()) } else { cancel(cause) },
        ))
    }
}

impl JobSink for Sink {
    fn id(&self) -> JobId {
        self.inner.id()
    }

    fn append(&self, bytes: &[u8]) {
        let has_room = self.keeper.make_room(bytes.len());
        let mut state = self.entry.state.lock();
        match &mut state.log {
            Some(log) if has_room => self.keeper.write_log(log, bytes),
            Some(log) => log.end += bytes.len() as u64,
            None => {}
        }
        self.inner.append_bytes(bytes);
    }

    fn skip(&self, len: u64) {
        let mut state = self.entry.state.lock();
        if let Some(log) = &mut state.log {
            log.end = log.end.saturating_add(len);
        }
        self.inner.skip(len);
    }

    fn update_progress(self: Arc<Self>, line: &str) {
        self.inner.update_progress(line);
    }

    fn set_facts(self: Arc<Self>, facts: jobs::Facts) {
        self.inner.set_facts(facts);
    }

    fn alert(self: Arc<Self>, alert: jobs::Alert) {
        self.inner.alert(alert);
    }

    fn withdraw_alert(self: Arc<Self>, topic: &str) {
        self.inner.withdraw_alert(topic);
    }

    fn persist(self: Arc<Self>, reclaimer: &str, ticket: &str) -> Result<Option<Home>> {
        let (keeper, id) = (&self.keeper, self.id());
        if keeper.options.reclaimer(reclaimer).is_none() {
            return Ok(None);
        }
        let home = keeper.with_store(|store| {
            let lodging = &mut self.entry.state.lock().lodging;
            lodging.reclaim = Some((reclaimer.to_owned(), ticket.to_owned()));
            let name = *lodging.home.get_or_insert(id);
            if let Some(row) = keeper.memory.snapshot(id).as_ref().or(self.draft.as_ref()) {
                store.save(row, lodging)?;
            }
            Ok(keeper.home(name, lodging))
        })?;
        create_private_dir(&home.dir).map_err(|error| Error::Backend(error.into()))?;
        Ok(Some(home))
    }

    fn hand_over(
        self: Arc<Self>,
        outcome: Outcome,
        mut spec: JobSpec,
        starter: Starter,
    ) -> Result<JobId> {
        let starter = self.keeper.wrap(&mut spec, starter, Some(Arc::clone(&self.entry)));
        let heir = self.inner.hand_over(outcome, spec, starter)?;
        self.keeper.save(self.id());
        Ok(heir)
    }
}
