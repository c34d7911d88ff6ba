//! Keeps a job's record in the store in step with the job.
//!
//! A job is saved under its own lock, which keeps its writes in order.

use std::sync::{Arc, Weak};

use jobs::{Alert, BoxError, Home, JobId, Placement};

use crate::job::{Job, JobState};
use crate::keeper::{Errand, Keeper};
use crate::store::{Record, Ticket};

/// A job's place in the store. Without one, nothing is written about it.
pub(crate) struct Lodging {
    keeper: Arc<Keeper>,
    job: Weak<Job>,
    pub(crate) ticket: Option<Ticket>,
    pub(crate) home: Option<JobId>,
    /// The store has some record of it.
    pub(crate) is_saved: bool,
    /// The store may say that the owner knows the ending.
    pub(crate) is_confirmed: bool,
    /// It is on the keeper's list to be saved.
    is_due: bool,
    /// A successor, until it has been saved in one step with this job's ending.
    pub(crate) heir: Option<Arc<Job>>,
    /// It is such a successor.
    pub(crate) is_heir: bool,
    /// The host is letting go of its work, which nothing may stop any more.
    pub(crate) is_leaving: bool,
}

impl Lodging {
    pub(crate) fn new(keeper: Arc<Keeper>, job: &Arc<Job>) -> Box<Self> {
        Box::new(Self {
            keeper,
            job: Arc::downgrade(job),
            ticket: None,
            home: None,
            is_saved: false,
            is_confirmed: false,
            is_due: false,
            heir: None,
            is_heir: false,
            is_leaving: false,
        })
    }
}

impl JobState {
    /// Whether a later host need not tell the ending. No caller of a foreground job outlasts a restart.
    pub(crate) fn is_told(&self) -> bool {
        if self.placement == Placement::Foreground {
            self.is_read
        } else {
            self.lifecycle.is_reported()
        }
    }

    pub(crate) fn is_persisted(&self) -> bool {
        !self.lifecycle.is_finished() && self.lodging.as_ref().is_some_and(|it| it.ticket.is_some())
    }

    pub(crate) fn save_later(&mut self) {
        if let Some(lodging) = &mut self.lodging
            && !std::mem::replace(&mut lodging.is_due, true)
        {
            lodging.keeper.save_later(lodging.job.clone());
        }
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.lodging.as_ref().is_some_and(|lodging| lodging.is_leaving)
    }
}

impl Job {
    /// Writes the job as it is now. What cannot or must not be written yet, is later.
    pub(crate) fn save(&self, state: &mut JobState) {
        let Some(lodging) = &state.lodging else { return };
        let (is_visit, is_heir) = (lodging.keeper.recovery.is_visit, lodging.is_heir);
        let flushed = state.output.flush(self.storage(state));
        if flushed.is_err() && is_visit {
            return Self::leave(state);
        }
        let is_done = !is_heir && self.write_with(state, Vec::new()).is_ok() && flushed.is_ok();
        let is_confirmed = state.lodging.as_ref().is_some_and(|lodging| lodging.is_confirmed);
        if !is_done || (state.is_told() && !is_confirmed) {
            state.save_later();
        }
    }

    /// Does a save that is due. `was_told` is what held a second ago.
    pub(crate) fn catch_up(&self, state: &mut JobState, was_told: bool) {
        if let Some(lodging) = state.lodging.as_mut().filter(|lodging| lodging.is_due) {
            (lodging.is_due, lodging.is_confirmed) = (false, was_told);
            self.save(state);
        }
    }

    /// Output has failed to reach the store.
    pub(crate) fn miss_output(state: &mut JobState) {
        match &state.lodging {
            Some(lodging) if lodging.keeper.recovery.is_visit => Self::leave(state),
            _ => state.save_later(),
        }
    }

    /// Saves `records`, this job, and its successors in one step. If only one of a job and its
    /// successor were saved, a later host would find their work twice, or not at all.
    fn write_with(&self, state: &mut JobState, mut records: Vec<Record>) -> Result<(), BoxError> {
        records.extend(self.record_of(state));
        let is_finished = state.lifecycle.is_finished();
        let Some(lodging) = &mut state.lodging else { return Ok(()) };
        match &lodging.heir {
            Some(heir)
                if let heir_state = &mut *heir.state.lock()
                    && heir_state.lodging.is_some() =>
            {
                heir.write_with(heir_state, records)?;
            }
            _ => {
                lodging.keeper.write(|store| store.save(&records))?;
                if let Some(home) = lodging.home.take_if(|_| is_finished) {
                    lodging.keeper.write(|store| store.remove_home(home)).ok();
                }
            }
        }
        lodging.home.take_if(|_| is_finished);
        (lodging.is_saved, lodging.is_heir, lodging.heir) = (true, false, None);
        Ok(())
    }

    fn record_of(&self, state: &mut JobState) -> Option<Record> {
        let (is_told, is_live) = (state.is_told(), !state.lifecycle.is_finished());
        state.lodging.as_mut()?.is_confirmed &= is_told;
        let (lodging, mut job) = (state.lodging.as_ref()?, self.view_of(state));
        (job.progress, job.alert) = (None, None);
        Some(Record {
            job,
            result_bytes: state.output.result_bytes(),
            stored_bytes: state.output.stored_bytes(),
            reported: lodging.is_confirmed,
            stop_cause: state.lifecycle.stop_cause().cloned(),
            alerts: state.attention.iter().flat_map(|it| it.untold()).cloned().collect(),
            ticket: lodging.ticket.clone().filter(|_| is_live),
            home: lodging.home.filter(|_| is_live),
        })
    }

    /// If the store fails, the work is better run with its host than not at all.
    pub(crate) fn lodge(self: &Arc<Self>, ticket: Ticket) -> Option<Home> {
        let keeper = Arc::clone(&self.state.lock().lodging.as_ref()?.keeper);
        // A reclaimer is a plugin's code, so it is asked its name with no lock held.
        keeper.recovery.reclaimer(&ticket.reclaimer)?;
        let mut state = self.state.lock();
        let is_finished = state.lifecycle.is_finished();
        let lodging = state.lodging.as_mut().filter(|_| !is_finished)?;
        let (before, is_heir) = (lodging.ticket.replace(ticket), lodging.is_heir);
        let lodged = keeper.home(*lodging.home.get_or_insert(self.id)).and_then(|home| {
            if is_heir { Ok(home) } else { self.write_with(&mut state, Vec::new()).map(|()| home) }
        });
        let error = match lodged {
            Ok(home) => return Some(home),
            Err(error) => error,
        };
        state.lodging.as_mut()?.ticket = before;
        let why =
            format!("it runs, but would not survive a restart, as it could not be saved: {error}");
        self.attend(&mut state, |attention| attention.raise(Alert::new(why), 0));
        self.publish(state);
        None
    }

    /// Brings the store up to date, and stops answering for the job there.
    pub(crate) fn release(&self, state: &mut JobState) {
        if state.lodging.is_some() {
            self.catch_up(state, state.is_told());
            Self::leave(state);
        }
    }

    /// Whatever happens to the job in memory from now on is not its true story.
    fn leave(state: &mut JobState) {
        state.output.leave();
        (state.lodging, state.is_released) = (None, true);
    }

    /// Deletes what the store has of a job that is gone, or that never began.
    pub(crate) fn dislodge(&self, state: &mut JobState) {
        let Some(lodging) = state.lodging.take() else { return };
        if lodging.is_saved {
            lodging.keeper.run(Errand::Remove(self.id));
        }
        match (lodging.heir, lodging.home) {
            (Some(heir), _) => {
                heir.state.lock().lodging.iter_mut().for_each(|it| it.is_heir = false)
            }
            (None, Some(home)) if home == self.id || !lodging.is_heir => {
                lodging.keeper.write(|store| store.remove_home(home)).ok();
            }
            _ => {}
        }
    }
}
