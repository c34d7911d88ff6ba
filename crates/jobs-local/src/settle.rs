//! A job's ending, and what becomes of its record afterwards.

use std::sync::Arc;

use jobs::{Change, Error, Outcome, Placement, Result, Seen};

use crate::job::{Job, JobState, Work, now_ms};
use crate::owner::OwnerState;
use crate::unwind::contain_and_log;

/// Output up to this size counts as part of the record, which keeps the many tiny jobs clear of
/// the registry-wide ledger and its lock.
const UNLEDGERED_BYTES: usize = 128;
/// How many foreground jobs keep their records after their callers have shown them.
const ATTENDED_KEPT: usize = 20;

/// What is left to do after [`Job::commit`], once the owner is unlocked.
pub(crate) struct Settled {
    pub(crate) stop_cause: Option<Arc<str>>,
    pub(crate) work: Option<Box<Work>>,
    /// Pushed out of the owner's history.
    evicted: Vec<Arc<Job>>,
    /// Pushed out of memory.
    displaced: Vec<Arc<Job>>,
}

impl Job {
    /// Ends the job, unless it has ended already.
    pub(crate) fn settle(self: &Arc<Self>, outcome: Outcome) {
        let settled = self.commit(&mut self.owner.state.lock(), outcome, None);
        if let Some(settled) = settled {
            self.conclude(settled);
        }
    }

    /// The part of settlement that others must see as one step.
    pub(crate) fn commit(
        self: &Arc<Self>,
        owner: &mut OwnerState,
        mut outcome: Outcome,
        heir: Option<&Arc<Self>>,
    ) -> Option<Settled> {
        let mut state = self.state.lock();
        if state.lifecycle.is_finished() {
            return None;
        }
        let stop_cause = state.lifecycle.stop_cause().cloned();
        state.facts.merge(std::mem::take(&mut outcome.facts));
        let at_ms = outcome.ended_at_ms.unwrap_or_else(now_ms);
        let result = state.lifecycle.settle(outcome, at_ms);
        let storage = self.storage(&state);
        state.output.finish(result, storage);
        (state.progress, state.attention) = (None, None);
        self.record(&mut state, Change::Settled);
        state.lodging.iter_mut().for_each(|lodging| lodging.heir = heir.cloned());
        self.save(&mut state);

        owner.free_slot(state.placement);
        owner.live.remove(&state.ticket);
        Some(Settled { stop_cause, ..self.file_as_finished(owner, &mut state) })
    }

    pub(crate) fn file_as_finished(
        self: &Arc<Self>,
        owner: &mut OwnerState,
        state: &mut JobState,
    ) -> Settled {
        let shared = self.shared();
        let evicted = self.enter_history(owner, state);
        let mut displaced = Vec::new();
        let bytes = state.output.memory_bytes();
        if bytes > UNLEDGERED_BYTES {
            let cap = shared.config.finished_memory_bytes;
            (state.memory_ticket, displaced) =
                shared.memory.lock().admit(Arc::clone(self), bytes, cap);
        }
        Settled { stop_cause: None, work: state.work.take(), evicted, displaced }
    }

    /// Returns the jobs that this pushes out, which must be [forgotten](Self::forget).
    pub(crate) fn enter_history(
        self: &Arc<Self>,
        owner: &mut OwnerState,
        state: &mut JobState,
    ) -> Vec<Arc<Job>> {
        let config = &self.shared().config;
        // An unread foreground job has a caller that is about to show it.
        let (max_read, max_all) = match state.placement {
            Placement::Foreground => {
                (ATTENDED_KEPT, config.max_live().saturating_add(ATTENDED_KEPT))
            }
            _ => (usize::MAX, config.max_finished_jobs_per_owner),
        };
        state.ticket = owner.next_ticket();
        let (history, mut evicted) = (owner.history(state.placement), Vec::new());
        while (history.read_len() >= max_read || history.len() >= max_all)
            && let Some((_, job)) = history.pop_victim()
        {
            job.unlist();
            evicted.push(job);
        }
        history.insert(state.ticket, Arc::clone(self));
        if state.is_read {
            history.mark_read(state.ticket);
        }
        evicted
    }

    pub(crate) fn conclude(self: &Arc<Self>, settled: Settled) {
        settled.evicted.iter().for_each(Job::forget);
        for job in settled.displaced {
            job.free_memory();
        }
        self.changed.notify_waiters();
        self.publish(self.state.lock());
        contain_and_log("cancel hook's destructor", || drop(settled.work));
        self.owner.advance_departure(self.owner.state.lock());
    }

    pub(crate) fn acknowledge(self: &Arc<Self>, seen: Seen) -> Result<bool> {
        // Only the read of an ending can reorder the owner's history.
        let owner = seen.ending.then(|| self.owner.state.lock());
        let mut state = self.state.lock();
        if state.is_released {
            return Err(Error::ShutDown);
        }
        let is_final_read = seen.output.end == state.output.offsets().end;
        let has_output = !seen.output.is_empty();
        if !state.output.consume(seen.output.clone()) {
            return Ok(false);
        }
        if let Some(mut owner) = owner.filter(|_| state.lifecycle.is_finished()) {
            state.lifecycle.report();
            if is_final_read {
                self.mark_read(&mut owner, &mut state);
            }
        }
        if has_output {
            self.save(&mut state)
        } else {
            state.save_later()
        }
        if state.attention.is_some() {
            let cursor = state.output.offsets().cursor;
            self.attend(&mut state, |attention| attention.read(cursor, &seen));
            self.publish(state);
        }
        Ok(true)
    }

    pub(crate) fn mark_read(&self, owner: &mut OwnerState, state: &mut JobState) {
        state.is_read = true;
        owner.history(state.placement).mark_read(state.ticket);
        state.output.mark_read();
        if state.memory_ticket != 0 {
            self.shared().memory.lock().mark_read(state.memory_ticket);
        }
    }

    /// Output that is unread or in a store leaves memory if it can. Otherwise the job expires.
    fn free_memory(self: &Arc<Self>) {
        let mut state = self.state.lock();
        let storage = self.storage(&state);
        let moved = (storage.is_eager || !state.is_read) && state.output.move_to_archive(storage);
        drop(state);
        if !moved {
            self.expire();
        }
    }

    pub(crate) fn remove(self: &Arc<Self>) -> Result<()> {
        let mut state = self.state.lock();
        if !state.lifecycle.is_finished() {
            return Err(Error::StillLive(self.id));
        }
        // A notice would point to a job that its owner has chosen to forget.
        state.lifecycle.report();
        drop(state);
        self.expire();
        Ok(())
    }

    fn expire(self: &Arc<Self>) {
        let mut owner = self.owner.state.lock();
        let state = self.state.lock();
        let removed = owner.history(state.placement).remove(state.ticket);
        drop(state);
        if removed.is_some() {
            self.unlist();
            drop(owner);
            self.forget();
        }
    }

    /// Makes the id expire. This is one step with leaving the owner's history, or a disposal could
    /// miss the job and return while it can still be found.
    pub(crate) fn unlist(&self) {
        self.shared().jobs.remove(&self.id);
    }

    /// Frees what an unlisted job holds, and says that it is gone.
    pub(crate) fn forget(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if state.memory_ticket != 0 {
            self.shared().memory.lock().remove(state.memory_ticket);
        }
        self.dislodge(&mut state);
        // A notice or a producer's handle can outlive the record, and must not hold its output.
        state.output.discard();
        self.record(&mut state, Change::Removed);
        self.publish(state);
    }
}
