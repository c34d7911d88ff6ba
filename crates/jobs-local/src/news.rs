//! How a job's changes get out: events to listeners, then an ending or an alert to a controller.

use std::sync::Arc;

use jobs::{Change, JobView, Placement, Receipt, Status};
use parking_lot::MutexGuard;

use crate::attention::Attention;
use crate::job::{Job, JobState};
use crate::owner::Presence;
use crate::unwind::contain_and_log;

/// What an owner can be told. Each replaces all that sort before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum News {
    Alert { round: u64 },
    Ending,
}

#[derive(Default)]
pub(crate) struct Outbox {
    events: Vec<(Change, JobView)>,
    is_being_delivered: bool,
}

impl Job {
    /// Queues an event. [`publish`](Self::publish) must follow, once no other lock is held.
    pub(crate) fn record(&self, state: &mut JobState, change: Change) {
        // Before registration there is no job to speak of, and `Started` will carry the change.
        if state.ticket != 0 && !self.shared().listeners.is_empty() {
            let view = self.view_of(state);
            let events = &mut state.outbox.get_or_insert_default().events;
            // Only the latest of these matters, and a slow listener must not make a backlog.
            if matches!(change, Change::Progress | Change::Updated) {
                events.retain(|(earlier, _)| *earlier != change);
            }
            events.push((change, view));
        }
    }

    /// Changes the alerts of a running job. [`publish`](Self::publish) must follow.
    pub(crate) fn attend<T>(
        &self,
        state: &mut JobState,
        change: impl FnOnce(&mut Attention) -> T,
    ) -> Option<T> {
        if state.lifecycle.status() != Status::Running {
            return None;
        }
        let attention = state.attention.get_or_insert_default();
        let before = attention.pending().cloned();
        let result = change(attention);
        if attention.pending() != before.as_ref() {
            self.record(state, Change::Updated);
            state.save_later();
            self.changed.notify_waiters();
        }
        Some(result)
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

    /// Delivers the queued events, and then announces the ending or the alert if that is due.
    pub(crate) fn publish(self: &Arc<Self>, state: MutexGuard<'_, JobState>) {
        let Some(mut state) = self.deliver_events(state) else { return };
        let can_alert = state.work.is_some() && state.placement != Placement::Foreground;
        if state.lifecycle.take_announcement() {
            self.announce(News::Ending, state);
        } else if can_alert
            && let Some(round) = state.attention.as_mut().and_then(|it| it.take_announcement())
        {
            self.announce(News::Alert { round }, state);
        }
    }

    /// Hands the news to the nearest controller, or leaves it for the next one to attach.
    pub(crate) fn announce(self: &Arc<Self>, news: News, state: MutexGuard<'_, JobState>) {
        if state.is_released || !state.is_untold(news) {
            return;
        }
        let view = self.view_of(&state);
        drop(state);
        // Held until the job is filed, or a disposal could miss it there.
        let owner = self.owner.state.lock();
        let Some(agent) = owner.agent.clone().filter(|_| owner.presence == Presence::Live) else {
            return;
        };
        let (shared, scopes) = (self.shared(), self.owner.scopes());
        let controller = shared.controllers.nearest(scopes).or_else(|| {
            // Attaching takes this lock after adding itself, so it either shows here or finds the job.
            let mut unannounced = shared.unannounced.lock();
            let attached_since = shared.controllers.nearest(scopes);
            if attached_since.is_none() {
                if news != News::Ending {
                    unannounced.retain(|(job, other)| job.id != self.id || *other > news);
                }
                unannounced.push((Arc::clone(self), news));
            }
            attached_since
        });
        drop(owner);
        let Some(controller) = controller else { return };
        let receipt: Arc<dyn Receipt> = match news {
            News::Alert { round } => Arc::new(AlertReceipt { job: Arc::clone(self), round }),
            News::Ending => Arc::<Self>::clone(self),
        };
        contain_and_log("controller", || controller.announce(&*agent, &view, receipt));
        self.owner.save_wakes();
    }

    /// A notice can outlive the job's record, where a disposal does not find it. So this and the
    /// next ask the owner.
    fn is_told(&self, news: News) -> bool {
        !self.owner.is_live() || !self.state.lock().is_untold(news)
    }

    /// Agents call this under their own locks, so no listener may run here.
    fn tell(&self, news: News) -> bool {
        if !self.owner.is_live() {
            return false;
        }
        let mut state = self.state.lock();
        state.save_later();
        match news {
            News::Alert { round } => state.attention.as_mut().is_some_and(|it| it.report(round)),
            News::Ending => state.lifecycle.report(),
        }
    }
}

impl JobState {
    fn is_untold(&self, news: News) -> bool {
        match news {
            News::Alert { round } => self.attention.as_ref().is_some_and(|it| it.is_pending(round)),
            News::Ending => !self.lifecycle.is_reported(),
        }
    }
}

impl Receipt for Job {
    fn is_reported(&self) -> bool {
        self.is_told(News::Ending)
    }

    fn report(&self) -> bool {
        self.tell(News::Ending)
    }
}

struct AlertReceipt {
    job: Arc<Job>,
    round: u64,
}

impl Receipt for AlertReceipt {
    fn is_reported(&self) -> bool {
        self.job.is_told(News::Alert { round: self.round })
    }

    fn report(&self) -> bool {
        self.job.tell(News::Alert { round: self.round })
    }
}
