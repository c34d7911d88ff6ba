//! A live job's alerts as a plain state machine: no locks, clocks or I/O.

use std::sync::Arc;

use jobs::{Alert, Seen};

/// Beyond this many, the oldest reason gives way.
const MAX_REASONS: usize = 5;

#[derive(Debug, Default)]
pub(crate) struct Attention {
    reasons: Vec<Reason>,
    /// The reasons that are untold, joined.
    pending: Option<Arc<str>>,
    /// Rises whenever `pending` changes, which withdraws the receipts of earlier rounds.
    round: u64,
    is_announced: bool,
}

#[derive(Debug)]
struct Reason {
    alert: Alert,
    /// Only one for output stays after that, to keep it from being told again while it is unread.
    is_told: bool,
}

impl Attention {
    pub(crate) fn pending(&self) -> Option<&Arc<str>> {
        self.pending.as_ref()
    }

    pub(crate) fn untold(&self) -> impl Iterator<Item = &Alert> {
        self.reasons.iter().filter(|reason| !reason.is_told).map(|reason| &reason.alert)
    }

    pub(crate) fn raise(&mut self, alert: Alert, cursor: u64) {
        if is_read(&alert, cursor) {
            return;
        }
        match self.reasons.iter_mut().find(|reason| reason.alert.topic == alert.topic) {
            Some(reason) => {
                reason.is_told &= reason.alert.output_at == alert.output_at;
                reason.alert = alert;
            }
            None => self.reasons.push(Reason { alert, is_told: false }),
        }
        if self.reasons.len() > MAX_REASONS {
            let earlier = &self.reasons[..MAX_REASONS];
            let oldest = earlier.iter().position(|reason| reason.alert.output_at.is_none());
            self.reasons.remove(oldest.unwrap_or(0));
        }
        self.refresh();
    }

    pub(crate) fn withdraw(&mut self, topic: &str) {
        self.reasons.retain(|reason| &*reason.alert.topic != topic);
        self.refresh();
    }

    /// The owner has read up to `cursor`, and was shown `seen`.
    pub(crate) fn read(&mut self, cursor: u64, seen: &Seen) {
        let is_shown = seen.alert.as_ref() == self.pending();
        if is_shown && seen.output.is_empty() {
            self.report(self.round);
        } else if is_shown {
            // The same words may since have been raised for later output, so the cursor decides.
            self.reasons.retain(|reason| reason.alert.output_at.is_some());
        }
        self.reasons.retain(|reason| !is_read(&reason.alert, cursor));
        self.refresh();
    }

    pub(crate) fn is_pending(&self, round: u64) -> bool {
        round == self.round && self.pending.is_some()
    }

    /// Returns whether this is the first telling of that round.
    pub(crate) fn report(&mut self, round: u64) -> bool {
        let is_first = self.is_pending(round);
        if is_first {
            self.reasons.retain(|reason| reason.alert.output_at.is_some());
            self.reasons.iter_mut().for_each(|reason| reason.is_told = true);
            self.refresh();
        }
        is_first
    }

    /// The round that must go to a controller now, if any. Each is returned at most once.
    pub(crate) fn take_announcement(&mut self) -> Option<u64> {
        let is_due = self.pending.is_some() && !std::mem::replace(&mut self.is_announced, true);
        is_due.then_some(self.round)
    }

    fn refresh(&mut self) {
        let whys = Vec::from_iter(self.untold().map(|alert| &*alert.why));
        let pending = (!whys.is_empty()).then(|| whys.join("; ").into());
        if pending != self.pending {
            (self.pending, self.round, self.is_announced) = (pending, self.round + 1, false);
        }
    }
}

fn is_read(alert: &Alert, cursor: u64) -> bool {
    alert.output_at.is_some_and(|offset| offset < cursor)
}
