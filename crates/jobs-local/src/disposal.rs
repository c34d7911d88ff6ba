//! An owner's arrival and departure.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use dashmap::Entry;
use jobs::{Agent, Error, Result};
use parking_lot::MutexGuard;

use crate::job::Job;
use crate::owner::{Departure, Owner, OwnerState, Presence};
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
            namesake.departed().await;
        }
        // Checked after the insertion, so that a racing shutdown either shows here or finds the owner.
        let is_shut_down = shared.is_shut_down.load(Ordering::SeqCst);
        let arrived = if is_shut_down {
            Err(Error::ShutDown)
        } else {
            owner.restore().map_err(Error::Backend)
        };
        arrived.inspect_err(|_| owner.depart(Departure::Detachment))?;
        Ok(owner)
    }

    /// Lets go of the jobs. The rest happens as the last of them settles, whether anyone waits or not.
    pub(crate) fn depart(self: &Arc<Self>, departure: Departure) {
        match (self.keeper(), departure) {
            (Some(keeper), Departure::Disposal) if self.is_live() => self.save_wakes_as(0, &keeper),
            (Some(_), Departure::Detachment) if self.is_live() => self.save_wakes(),
            _ => {}
        }
        let mut owner = self.state.lock();
        if owner.presence != Presence::Live {
            return;
        }
        owner.presence = Presence::Leaving(departure);
        if departure == Departure::Detachment {
            let finished = || owner.finished.newest_first().chain(owner.attended.newest_first());
            // None is released before all are saved, as a successor is saved with its predecessor.
            for job in finished() {
                let state = &mut *job.state.lock();
                job.catch_up(state, state.is_told());
            }
            finished().for_each(|job| job.release(&mut job.state.lock()));
        }
        let live: Vec<_> = owner.live.values().cloned().collect();
        self.advance_departure(owner);
        live.iter().for_each(|job| job.depart(departure));
    }

    /// Completes a departure that has no job left to wait for.
    pub(crate) fn advance_departure(self: &Arc<Self>, mut owner: MutexGuard<'_, OwnerState>) {
        let Presence::Leaving(departure) = owner.presence else { return };
        if owner.starting > 0 || !owner.live.is_empty() {
            return;
        }
        owner.presence = Presence::Clearing;
        let (mut finished, _agent) = (std::mem::take(&mut owner.finished), owner.agent.take());
        let mut attended = std::mem::take(&mut owner.attended);
        drop(owner);
        while let Some((_, job)) = finished.pop_victim().or_else(|| attended.pop_victim()) {
            if departure == Departure::Detachment {
                job.release(&mut job.state.lock());
            }
            job.unlist();
            job.forget();
        }
        if let Some(session) = self.session() {
            self.shared.owners.remove(session);
        }
        self.shared.unannounced.lock().retain(|(job, _)| !Arc::ptr_eq(&job.owner, self));
        self.state.lock().presence = Presence::Gone;
        self.gone.notify_waiters();
    }

    pub(crate) async fn departed(&self) {
        let gone = pin!(self.gone.notified());
        let is_gone = self.state.lock().presence == Presence::Gone;
        if !is_gone {
            gone.await;
        }
    }
}

impl Job {
    pub(crate) fn depart(self: &Arc<Self>, departure: Departure) {
        let mut state = self.state.lock();
        if departure == Departure::Detachment && state.is_persisted() {
            state.lodging.iter_mut().for_each(|lodging| lodging.is_leaving = true);
            // Its task ends between two steps, so all that it did is stored, and then releases it.
            let driver = state.work.as_mut().and_then(|work| work.driver.take());
            drop(state);
            return driver.iter().for_each(|driver| driver.abort());
        }
        if departure == Departure::Detachment {
            self.release(&mut state);
        }
        drop(state);
        self.tear_down();
    }
}
