//! One owner's jobs and slots. The unowned jobs have such a record too.

use std::collections::BTreeMap;
use std::sync::Arc;

use jobs::{Agent, AgentId, Error, Listing, Placement, Result, Scope, SessionId};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::job::Job;
use crate::keeper::Keeper;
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
    Leaving(Departure),
    /// One thread is removing the records.
    Clearing,
    Gone,
}

/// Without a store, the two are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Departure {
    /// The jobs end, and their records go.
    Disposal,
    /// Persisted jobs go on, and every record stays for the next host.
    Detachment,
}

#[derive(Default)]
pub(crate) struct OwnerState {
    pub(crate) presence: Presence,
    pub(crate) agent: Option<Arc<dyn Agent>>,
    /// Held by live background jobs, and by their starts under way.
    pub(crate) slots_taken: usize,
    /// Starts whose starter is running, and which are therefore not in `live` yet.
    pub(crate) starting: usize,
    pub(crate) live: BTreeMap<u64, Arc<Job>>,
    pub(crate) finished: EvictionQueue<Arc<Job>>,
    /// The finished foreground jobs, which are not listed.
    pub(crate) attended: EvictionQueue<Arc<Job>>,
    /// What the store has of the agent's spent wakes.
    pub(crate) saved_wakes: u32,
    last_ticket: u64,
}

impl OwnerState {
    /// A key for `live` or `finished` that sorts after all others.
    pub(crate) fn next_ticket(&mut self) -> u64 {
        self.last_ticket += 1;
        self.last_ticket
    }

    pub(crate) fn history(&mut self, placement: Placement) -> &mut EvictionQueue<Arc<Job>> {
        if placement == Placement::Foreground { &mut self.attended } else { &mut self.finished }
    }

    pub(crate) fn check_room(&self, placement: Placement, shared: &Shared) -> Result<()> {
        let (slots, live) = (shared.config.max_concurrent_jobs_per_owner, shared.config.max_live());
        if placement == Placement::Background && self.slots_taken >= slots {
            return Err(Error::LimitReached(slots));
        }
        if self.live.len() + self.starting >= live {
            return Err(Error::TooManyLive(live));
        }
        Ok(())
    }

    pub(crate) fn take_slot(&mut self, placement: Placement) {
        self.slots_taken += usize::from(placement == Placement::Background);
    }

    pub(crate) fn free_slot(&mut self, placement: Placement) {
        self.slots_taken -= usize::from(placement == Placement::Background);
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

    /// The store, if there is one and this owner's jobs belong in it.
    pub(crate) fn keeper(&self) -> Option<Arc<Keeper>> {
        self.shared
            .keeper
            .upgrade()
            .filter(|_| !self.id.as_ref().is_some_and(AgentId::is_transient))
    }

    pub(crate) fn is_live(&self) -> bool {
        self.state.lock().presence == Presence::Live
    }

    pub(crate) fn list(&self, max_finished: usize) -> Listing {
        let owner = self.state.lock();
        let shown = owner.finished.len().min(max_finished);
        let can_be_told = self.id.is_some() && owner.presence == Presence::Live;
        let mut listing = Listing::default();
        listing.jobs.reserve(shown + owner.live.len());
        listing.omitted = owner.finished.len() - shown;
        for job in owner.finished.newest_first().take(shown) {
            let state = job.state.lock();
            if can_be_told && !state.lifecycle.is_reported() {
                listing.untold.push(job.id);
            }
            listing.jobs.push(job.view_of(&state));
        }
        listing.jobs.reverse();
        listing.untold.reverse();
        for job in owner.live.values() {
            let state = job.state.lock();
            if state.placement != Placement::Foreground {
                listing.jobs.push(job.view_of(&state));
            }
        }
        listing
    }
}
