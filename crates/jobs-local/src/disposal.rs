//! An owner's arrival and departure.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use dashmap::Entry;
use jobs::{Agent, Error, Result};
use parking_lot::MutexGuard;

use crate::owner::{Owner, OwnerState, Presence};
use crate::shared::Shared;

impl Owner {
    pub(crate) async fn register(shared: &Arc<Shared>, agent: Arc<dyn Agent>) -> Result<Arc<Self>> {
        let session = agent.id().session().clone();
        let owner = Self::new(shared, Some(agent));
        loop {
            let namesake = match shared.owners.entry(session.clone()) {
                Entry::Occupied(entry) => Arc::clone(entry.get()),
                Entry::Vacant(entry) => {
                    entry.insert(Arc::clone(&owner));
                    break;
                }
            };
            if namesake.is_live() {
                return Err(Error::SessionTaken(session));
            }
            namesake.disposed().await;
        }
        // Checked after the insertion, so that a racing shutdown either shows here or finds the owner.
        if shared.is_shut_down.load(Ordering::SeqCst) {
            owner.begin_disposal();
            return Err(Error::ShutDown);
        }
        Ok(owner)
    }

    /// Cancels the jobs. The rest happens as the last of them settles, whether anyone waits or not.
    pub(crate) fn begin_disposal(self: &Arc<Self>) {
        let mut owner = self.state.lock();
        if owner.presence != Presence::Live {
            return;
        }
        owner.presence = Presence::Disposing;
        let live: Vec<_> = owner.live.values().cloned().collect();
        self.advance_disposal(owner);
        for job in live {
            job.tear_down();
        }
    }

    /// Completes a disposal that has no job left to wait for.
    pub(crate) fn advance_disposal(self: &Arc<Self>, mut owner: MutexGuard<'_, OwnerState>) {
        if owner.presence != Presence::Disposing || owner.starting > 0 || !owner.live.is_empty() {
            return;
        }
        owner.presence = Presence::Clearing;
        let (mut finished, _agent) = (std::mem::take(&mut owner.finished), owner.agent.take());
        let mut attended = std::mem::take(&mut owner.attended);
        drop(owner);
        while let Some((_, job)) = finished.pop_victim().or_else(|| attended.pop_victim()) {
            job.unlist();
            job.forget();
        }
        if let Some(session) = self.session() {
            self.shared.owners.remove(session);
        }
        self.shared.unannounced.lock().retain(|job| !Arc::ptr_eq(&job.owner, self));
        self.state.lock().presence = Presence::Gone;
        self.gone.notify_waiters();
    }

    pub(crate) async fn disposed(&self) {
        let gone = pin!(self.gone.notified());
        let is_gone = self.state.lock().presence == Presence::Gone;
        if !is_gone {
            gone.await;
        }
    }
}
