//! One job's record, and what its producer does to it.

use std::num::NonZeroUsize;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures_util::FutureExt;
use jobs::{
    Alert, CancelHook, Change, Chunk, Error, Facts, Guard, Home, JobId, JobSink, JobSpec, JobView,
    Outcome, Placement, Result, Starter, Vitals, VitalsHook, Watch,
};
use parking_lot::{Mutex, MutexGuard};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use crate::attention::Attention;
use crate::lifecycle::Lifecycle;
use crate::lodging::Lodging;
use crate::news::Outbox;
use crate::output::{Output, Storage};
use crate::owner::Owner;
use crate::shared::Shared;
use crate::store::Ticket;

pub(crate) struct Job {
    pub(crate) id: JobId,
    pub(crate) owner: Arc<Owner>,
    label: Arc<str>,
    output_limit_bytes: Option<NonZeroUsize>,
    started_at_ms: u64,
    pub(crate) state: Mutex<JobState>,
    /// Fires on settlement and alerts, and on output while `is_output_watched`.
    pub(crate) changed: Notify,
}

pub(crate) struct JobState {
    pub(crate) lifecycle: Lifecycle,
    pub(crate) output: Output,
    pub(crate) progress: Option<Arc<str>>,
    pub(crate) facts: Facts,
    /// Present from a running job's first alert.
    pub(crate) attention: Option<Box<Attention>>,
    /// Present from registration to settlement.
    pub(crate) work: Option<Box<Work>>,
    /// The key in the owner's `live` map, and later in its history. Zero until registration.
    pub(crate) ticket: u64,
    /// The key in the memory ledger, or zero.
    pub(crate) memory_ticket: u64,
    pub(crate) placement: Placement,
    /// The ending and all of the output have been shown.
    pub(crate) is_read: bool,
    /// Nobody waits for its work any more, so its driver must be aborted.
    pub(crate) is_given_up: bool,
    pub(crate) lodging: Option<Box<Lodging>>,
    /// The store's record of it is left to another host, and what happens here is not its story.
    pub(crate) is_released: bool,
    is_output_watched: bool,
    /// Present only while there are events to deliver, which keeps finished records small.
    pub(crate) outbox: Option<Box<Outbox>>,
}

/// What it takes to measure or stop a job.
pub(crate) struct Work {
    pub(crate) cancel: CancelHook,
    pub(crate) vitals: Option<VitalsHook>,
    /// Kept because a stop can come from outside any runtime, as when the registry is dropped.
    pub(crate) runtime: Handle,
    pub(crate) driver: Option<AbortHandle>,
}

pub(crate) fn now_ms() -> u64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    since_epoch.as_secs() * 1000 + u64::from(since_epoch.subsec_millis())
}

impl Job {
    pub(crate) fn new(id: JobId, owner: Arc<Owner>, spec: &JobSpec, placement: Placement) -> Self {
        Self {
            id,
            owner,
            label: Arc::clone(&spec.label),
            output_limit_bytes: spec.output_limit_bytes.and_then(NonZeroUsize::new),
            started_at_ms: now_ms(),
            state: Mutex::new(JobState {
                lifecycle: Lifecycle::new(placement == Placement::Foreground),
                output: Output::default(),
                progress: None,
                facts: spec.facts.clone(),
                attention: None,
                work: None,
                ticket: 0,
                memory_ticket: 0,
                placement,
                is_read: false,
                is_given_up: false,
                lodging: None,
                is_released: false,
                is_output_watched: false,
                outbox: None,
            }),
            changed: Notify::new(),
        }
    }

    pub(crate) fn from_view(view: &JobView, owner: Arc<Owner>) -> Self {
        let mut spec = JobSpec::new(view.kind, Arc::clone(&view.label));
        spec.output_limit_bytes = view.output_limit_bytes;
        spec.facts.clone_from(&view.facts);
        Self {
            started_at_ms: view.started_at_ms,
            ..Self::new(view.id, owner, &spec, view.placement)
        }
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.owner.shared
    }

    pub(crate) fn storage(&self, state: &JobState) -> Storage<'_> {
        let shared = self.shared();
        Storage {
            job: self.id,
            ring_bytes: shared.config.retain_bytes,
            archive: shared.archive.as_ref().filter(|_| !state.is_released),
            is_eager: state.lodging.is_some(),
        }
    }

    pub(crate) fn view(&self) -> JobView {
        self.view_of(&self.state.lock())
    }

    pub(crate) fn view_of(&self, state: &JobState) -> JobView {
        let mut view = JobView::new(self.id, Arc::clone(&self.label), self.started_at_ms);
        view.owner = self.owner.session().cloned();
        view.status = state.lifecycle.status();
        view.progress.clone_from(&state.progress);
        (view.detail, view.finished_at_ms) = state.lifecycle.ending();
        view.output = state.output.offsets();
        view.output_limit_bytes = self.output_limit_bytes.map(NonZeroUsize::get);
        view.placement = state.placement;
        view.alert = state.attention.as_ref().and_then(|attention| attention.pending().cloned());
        view.facts.clone_from(&state.facts);
        view
    }

    pub(crate) fn read_at(&self, offset: u64, max_bytes: usize) -> Chunk {
        self.state.lock().output.read_at(offset, max_bytes)
    }

    pub(crate) async fn watch(&self, until: Watch) -> Result<JobView> {
        loop {
            // Made before the check, so that a change just after the check still wakes it.
            let changed = pin!(self.changed.notified());
            {
                let mut state = self.state.lock();
                let view = self.view_of(&state);
                if until.is_met_by(&view) {
                    // What becomes of a released job here is not what becomes of its work.
                    return if state.is_released { Err(Error::ShutDown) } else { Ok(view) };
                }
                state.is_output_watched |= matches!(until, Watch::OutputPast(_));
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

    pub(crate) async fn vitals(&self, min_silence: Duration) -> Option<Vitals> {
        let measure = self.state.lock().work.as_ref()?.vitals.clone()?;
        AssertUnwindSafe(async { measure(min_silence).await }).catch_unwind().await.ok()?
    }

    fn write(&self, change: impl FnOnce(&mut JobState)) {
        let Some(mut state) = self.lock_for_write() else { return };
        change(&mut state);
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
        self.write(|state| {
            if state.output.append(bytes, self.storage(state)).is_err() {
                Self::miss_output(state);
            }
        });
    }

    fn skip(&self, len: u64) {
        self.write(|state| state.output.skip(len));
    }

    fn update_progress(self: Arc<Self>, line: &str) {
        let Some(mut state) = self.lock_for_write() else { return };
        state.progress = (!line.is_empty()).then(|| line.into());
        self.record(&mut state, Change::Progress);
        self.publish(state);
    }

    fn set_facts(self: Arc<Self>, facts: Facts) {
        let Some(mut state) = self.lock_for_write() else { return };
        state.facts.merge(facts);
        if state.lodging.as_ref().is_some_and(|lodging| lodging.is_saved) {
            self.save(&mut state);
        }
        self.record(&mut state, Change::Updated);
        self.publish(state);
    }

    fn alert(self: Arc<Self>, alert: Alert) {
        let mut state = self.state.lock();
        let cursor = state.output.offsets().cursor;
        self.attend(&mut state, |attention| attention.raise(alert, cursor));
        self.publish(state);
    }

    fn withdraw_alert(self: Arc<Self>, topic: &str) {
        let mut state = self.state.lock();
        self.attend(&mut state, |attention| attention.withdraw(topic));
        self.publish(state);
    }

    fn persist(self: Arc<Self>, reclaimer: &str, ticket: &str) -> Result<Option<Home>> {
        Ok(self.lodge(Ticket { reclaimer: reclaimer.to_owned(), text: ticket.to_owned() }))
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
