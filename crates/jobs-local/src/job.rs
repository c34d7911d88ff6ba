//! One job's record, and how its changes get out.

use std::num::NonZeroUsize;
use std::pin::pin;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use jobs::{
    CancelHook, Change, Chunk, Guard, JobId, JobSink, JobSpec, JobView, Outcome, Receipt, Result,
    Starter, Watch,
};
use parking_lot::{Mutex, MutexGuard};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use crate::lifecycle::Lifecycle;
use crate::output::Output;
use crate::owner::Owner;
use crate::shared::Shared;
use crate::unwind::contain_and_log;

pub(crate) struct Job {
    pub(crate) id: JobId,
    pub(crate) owner: Arc<Owner>,
    label: Arc<str>,
    output_limit_bytes: Option<NonZeroUsize>,
    started_at_ms: u64,
    pub(crate) state: Mutex<JobState>,
    /// Fires on settlement, and on output while `is_output_watched`.
    pub(crate) changed: Notify,
}

pub(crate) struct JobState {
    pub(crate) lifecycle: Lifecycle,
    pub(crate) output: Output,
    pub(crate) progress: Option<Arc<str>>,
    /// Present from registration to settlement.
    pub(crate) work: Option<Box<Work>>,
    /// The key in the owner's `live` map, and later in its `finished` queue.
    pub(crate) ticket: u64,
    /// The key in the memory ledger, or zero.
    pub(crate) memory_ticket: u64,
    pub(crate) foreground: bool,
    pub(crate) holds_slot: bool,
    /// The ending and all of the output have been shown.
    pub(crate) is_read: bool,
    /// Nobody waits for its work any more, so its driver must be aborted.
    pub(crate) is_given_up: bool,
    is_output_watched: bool,
    /// Present only while there are events to deliver, which keeps finished records small.
    outbox: Option<Box<Outbox>>,
}

#[derive(Default)]
struct Outbox {
    events: Vec<(Change, JobView)>,
    is_being_delivered: bool,
}

/// What it takes to stop a job.
pub(crate) struct Work {
    pub(crate) cancel: CancelHook,
    /// Kept because a stop can come from outside any runtime, as when the registry is dropped.
    pub(crate) runtime: Handle,
    pub(crate) driver: Option<AbortHandle>,
}

pub(crate) fn now_ms() -> u64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    since_epoch.as_secs() * 1000 + u64::from(since_epoch.subsec_millis())
}

impl Job {
    pub(crate) fn new(id: JobId, owner: Arc<Owner>, spec: &JobSpec) -> Self {
        Self {
            id,
            owner,
            label: Arc::clone(&spec.label),
            output_limit_bytes: spec.output_limit_bytes.and_then(NonZeroUsize::new),
            started_at_ms: now_ms(),
            state: Mutex::new(JobState {
                lifecycle: Lifecycle::new(spec.foreground),
                output: Output::default(),
                progress: None,
                work: None,
                ticket: 0,
                memory_ticket: 0,
                foreground: spec.foreground,
                holds_slot: !spec.foreground,
                is_read: false,
                is_given_up: false,
                is_output_watched: false,
                outbox: None,
            }),
            changed: Notify::new(),
        }
    }

    pub(crate) fn from_view(view: &JobView, owner: Arc<Owner>) -> Self {
        let mut spec = JobSpec::new(view.kind, Arc::clone(&view.label));
        spec.output_limit_bytes = view.output_limit_bytes;
        Self { started_at_ms: view.started_at_ms, ..Self::new(view.id, owner, &spec) }
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.owner.shared
    }

    pub(crate) fn view(&self) -> JobView {
        self.view_of(&self.state.lock())
    }

    pub(crate) fn view_of(&self, state: &JobState) -> JobView {
        let (detail, finished_at_ms) = state.lifecycle.ending();
        JobView {
            id: self.id,
            kind: self.id.kind,
            label: Arc::clone(&self.label),
            owner: self.owner.session().cloned(),
            status: state.lifecycle.status(),
            progress: state.progress.clone(),
            detail,
            started_at_ms: self.started_at_ms,
            finished_at_ms,
            output: state.output.offsets(),
            output_limit_bytes: self.output_limit_bytes.map(NonZeroUsize::get),
        }
    }

    pub(crate) fn read_at(&self, offset: u64, max_bytes: usize) -> Chunk {
        self.state.lock().output.read_at(offset, max_bytes)
    }

    pub(crate) async fn watch(&self, until: Watch) -> JobView {
        loop {
            // Made before the check, so that a change just after the check still wakes it.
            let changed = pin!(self.changed.notified());
            {
                let mut state = self.state.lock();
                if until.is_met_by(state.lifecycle.status(), state.output.offsets()) {
                    return self.view_of(&state);
                }
                state.is_output_watched |= until != Watch::Ending;
            }
            changed.await;
        }
    }

    pub(crate) fn claim(self: Arc<Self>) -> Guard {
        self.state.lock().lifecycle.claim();
        Guard::new(move || {
            let mut state = self.state.lock();
            state.lifecycle.release_claim();
            self.publish(state);
        })
    }

    /// Queues an event. [`publish`](Self::publish) must follow, once no other lock is held.
    pub(crate) fn record(&self, state: &mut JobState, change: Change) {
        if !self.shared().listeners.is_empty() {
            let view = self.view_of(state);
            let events = &mut state.outbox.get_or_insert_default().events;
            // Only the latest progress matters, and a slow listener must not make a backlog.
            events.pop_if(|(last, _)| (*last, change) == (Change::Progress, Change::Progress));
            events.push((change, view));
        }
    }

    /// Delivers the queued events. Returns the lock, unless a call further up some stack is
    /// already delivering them.
    fn deliver_events<'a>(
        &self,
        mut state: MutexGuard<'a, JobState>,
    ) -> Option<MutexGuard<'a, JobState>> {
        if state.outbox.as_ref().is_some_and(|outbox| outbox.is_being_delivered) {
            return None;
        }
        while let Some(outbox) = state.outbox.as_mut().filter(|outbox| !outbox.events.is_empty()) {
            outbox.is_being_delivered = true;
            let events = std::mem::take(&mut outbox.events);
            MutexGuard::unlocked(&mut state, || {
                for (change, view) in events {
                    for listener in self.shared().listeners.all(self.owner.scopes()) {
                        contain_and_log("listener", || listener.on_change(change, &view));
                    }
                }
            });
        }
        state.outbox = None;
        Some(state)
    }

    /// Delivers the queued events, and then announces the ending if that is due.
    pub(crate) fn publish(self: &Arc<Self>, state: MutexGuard<'_, JobState>) {
        let delivered = self.deliver_events(state);
        if delivered.is_some_and(|mut state| state.lifecycle.take_announcement()) {
            self.announce();
        }
    }

    /// Hands the ending to the nearest controller, or leaves it for the next one to attach.
    pub(crate) fn announce(self: &Arc<Self>) {
        // Held until the job is filed, or a disposal could miss it there.
        let owner = self.owner.state.lock();
        let Some(agent) = owner.agent.clone() else { return };
        let (shared, scopes) = (self.shared(), self.owner.scopes());
        let controller = shared.controllers.nearest(scopes).or_else(|| {
            // Attaching takes this lock after adding itself, so it either shows here or finds the job.
            let mut unannounced = shared.unannounced.lock();
            let attached_since = shared.controllers.nearest(scopes);
            if attached_since.is_none() {
                unannounced.push(Arc::clone(self));
            }
            attached_since
        });
        drop(owner);
        if let Some(controller) = controller {
            let (view, receipt) = (self.view(), Arc::clone(self));
            contain_and_log("controller", || controller.announce(&*agent, &view, receipt));
        }
    }

    fn write(&self, change: impl FnOnce(&mut Output)) {
        let Some(mut state) = self.lock_for_write() else { return };
        change(&mut state.output);
        if std::mem::take(&mut state.is_output_watched) {
            drop(state);
            self.changed.notify_waiters();
        }
    }

    fn lock_for_write(&self) -> Option<MutexGuard<'_, JobState>> {
        let state = Some(self.state.lock()).filter(|state| !state.lifecycle.is_finished());
        if state.is_none() {
            tracing::debug!(job = %self.id, "dropped a write made after settlement");
        }
        state
    }
}

impl JobSink for Job {
    fn id(&self) -> JobId {
        self.id
    }

    fn append(&self, bytes: &[u8]) {
        self.write(|output| output.append(bytes, &self.shared().storage));
    }

    fn skip(&self, len: u64) {
        self.write(|output| output.skip(len, &self.shared().storage));
    }

    fn update_progress(self: Arc<Self>, line: &str) {
        let Some(mut state) = self.lock_for_write() else { return };
        state.progress = (!line.is_empty()).then(|| line.into());
        // Before registration there is no job to speak of, and `Started` will carry the line.
        if state.work.is_some() {
            self.record(&mut state, Change::Progress);
            self.publish(state);
        }
    }

    fn hand_over(
        self: Arc<Self>,
        outcome: Outcome,
        spec: JobSpec,
        starter: Starter,
    ) -> Result<JobId> {
        self.start_successor(outcome, spec, starter)
    }
}

/// A notice can outlive the job's record, where a disposal does not find it. So these ask the owner.
impl Receipt for Job {
    fn is_reported(&self) -> bool {
        !self.owner.is_live() || self.state.lock().lifecycle.is_reported()
    }

    fn report(&self) -> bool {
        self.owner.is_live() && self.state.lock().lifecycle.report()
    }
}
