//! One owner's jobs and slots. The unowned jobs have such a record too.

use std::collections::BTreeMap;
use std::sync::Arc;

use jobs::{Agent, AgentId, Error, Listing, Result, Scope, SessionId};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::job::Job;
use crate::retention::EvictionQueue;
use crate::shared::Shared;

pub(crate) struct Owner {
    pub(crate) shared: Arc<Shared>,
    pub(crate) id: Option<AgentId>,
    pub(crate) state: Mutex<OwnerState>,
    /// Fires on reaching [`Presence::Gone`].
    pub(crate) gone: Notify,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Presence {
    #[default]
    Live,
    /// Waiting for its jobs to settle.
    Disposing,
    /// One thread is removing the records.
    Clearing,
    Gone,
}

#[derive(Default)]
pub(crate) struct OwnerState {
    pub(crate) presence: Presence,
    pub(crate) agent: Option<Arc<dyn Agent>>,
    /// Held by live jobs and by starts under way.
    pub(crate) slots_taken: usize,
    /// Starts whose starter is running, and which are therefore not in `live` yet.
    pub(crate) starting: usize,
    pub(crate) live: BTreeMap<u64, Arc<Job>>,
    pub(crate) finished: EvictionQueue<Arc<Job>>,
    last_ticket: u64,
}

impl OwnerState {
    /// A key for `live` or `finished` that sorts after all others.
    pub(crate) fn next_ticket(&mut self) -> u64 {
        self.last_ticket += 1;
        self.last_ticket
    }

    pub(crate) fn take_slot(&mut self, shared: &Shared) -> Result<()> {
        let limit = shared.config.max_concurrent_jobs_per_owner;
        if self.slots_taken >= limit {
            return Err(Error::LimitReached(limit));
        }
        self.slots_taken += 1;
        Ok(())
    }
}

impl Owner {
    pub(crate) fn new(shared: &Arc<Shared>, agent: Option<Arc<dyn Agent>>) -> Arc<Self> {
        Arc::new(Self {
            shared: Arc::clone(shared),
            id: agent.as_ref().map(|agent| agent.id().clone()),
            state: Mutex::new(OwnerState { agent, ..OwnerState::default() }),
            gone: Notify::new(),
        })
    }

    pub(crate) fn session(&self) -> Option<&SessionId> {
        self.id.as_ref().map(AgentId::session)
    }

    pub(crate) fn scopes(&self) -> &[Scope] {
        self.id.as_ref().map_or(&[], AgentId::scopes)
    }

    pub(crate) fn is_live(&self) -> bool {
        self.state.lock().presence == Presence::Live
    }

    pub(crate) fn list(&self, max_finished: usize) -> Listing {
        let owner = self.state.lock();
        let shown = owner.finished.len().min(max_finished);
        let mut listing = Listing {
            jobs: Vec::with_capacity(shown + owner.live.len()),
            omitted: owner.finished.len() - shown,
            has_untold_ending: false,
        };
        for job in owner.finished.newest_first().take(shown) {
            let state = job.state.lock();
            listing.has_untold_ending |= self.id.is_some() && !state.lifecycle.is_reported();
            listing.jobs.push(job.view_of(&state));
        }
        listing.jobs.reverse();
        for job in owner.live.values() {
            let state = job.state.lock();
            if !state.foreground {
                listing.jobs.push(job.view_of(&state));
            }
        }
        listing
    }
}
