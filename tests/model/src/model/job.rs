//! One job, and the steps that concern no other.

use jobs::{Kill, Placement, Status};

use super::refuse_if;
use crate::step::*;

/// Stands in the output for each byte that was skipped.
pub(super) const SKIPPED: &str = "_";

#[derive(Clone, Debug, Default)]
pub(super) struct Job {
    pub(super) owner: usize,
    pub(super) placement: Placement,
    pub(super) ending: Option<Status>,
    pub(super) deadline_ms: Option<u64>,
    pub(super) output: String,
    pub(super) cursor: usize,
    pub(super) score: Option<u8>,
    pub(super) reasons: Vec<Reason>,
    /// The alert that the owner's inbox was last given.
    pub(super) alert_in_inbox: Option<String>,
    pub(super) claims: usize,
    pub(super) refuses_cancel: bool,
    pub(super) is_persisted: bool,
    pub(super) has_lost_producer: bool,
    pub(super) is_disposed: bool,
    pub(super) is_reported: bool,
    pub(super) is_announced: bool,
    pub(super) is_in_inbox: bool,
    pub(super) is_read: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Reason {
    raised: Raise,
    pub(super) is_told: bool,
}

impl Job {
    pub(super) fn status(&self) -> Status {
        let live = if self.deadline_ms.is_some() { Status::Stopping } else { Status::Running };
        self.ending.unwrap_or(live)
    }

    pub(super) fn is_untold(&self) -> bool {
        self.ending.is_some() && !self.is_reported && !self.is_disposed
    }

    pub(super) fn alert(&self) -> Option<String> {
        let untold = self.reasons.iter().filter(|reason| !reason.is_told);
        let whys = Vec::from_iter(untold.map(|reason| reason.raised.why));
        (self.status() == Status::Running && !whys.is_empty()).then(|| whys.join("; "))
    }

    pub(super) fn row(&self, job: usize) -> Row {
        Row {
            job,
            status: self.status(),
            placement: self.placement,
            unread: self.cursor..self.output.len(),
            alert: self.alert(),
            score: self.score,
        }
    }

    /// The wakes that its queued notice may use, if it has one.
    pub(super) fn notice_budget(&self) -> Option<u32> {
        if self.is_in_inbox && self.is_untold() {
            return Some(if self.placement == Placement::FollowOn { 0 } else { WAKE_BUDGET });
        }
        self.alert_in_inbox.as_ref().map(|_| WAKE_BUDGET - 1)
    }

    /// Passes its news to a controller, if there is one.
    pub(super) fn announce(&mut self, is_mounted: bool) {
        self.is_announced |= self.is_untold() && self.claims == 0;
        self.is_in_inbox |= self.is_announced && is_mounted;
        if self.alert_in_inbox != self.alert() {
            let is_heard = is_mounted && self.placement != Placement::Foreground;
            self.alert_in_inbox = self.alert().filter(|_| is_heard);
        }
    }

    pub(super) fn take_notice(&mut self) {
        self.is_reported |= self.ending.is_some();
        self.reasons.retain(|reason| reason.raised.output_at.is_some());
        self.reasons.iter_mut().for_each(|reason| reason.is_told = true);
    }

    pub(super) fn raise(&mut self, raised: Raise) {
        if raised.output_at.is_some_and(|offset| offset < self.cursor) {
            return;
        }
        match self.reasons.iter_mut().find(|reason| reason.raised.topic == raised.topic) {
            Some(old) => {
                let is_told = old.is_told && old.raised.output_at == raised.output_at;
                *old = Reason { raised, is_told };
            }
            None => self.reasons.push(Reason { raised, is_told: false }),
        }
    }

    pub(super) fn withdraw(&mut self, topic: &str) {
        self.reasons.retain(|reason| reason.raised.topic != topic);
    }

    pub(super) fn move_cursor(&mut self, to: usize) {
        self.cursor = to;
        self.reasons.retain(|reason| reason.raised.output_at.is_none_or(|offset| offset >= to));
    }

    pub(super) fn read(&mut self, ring_bytes: usize) -> Reply {
        let unread = &self.output[self.cursor..];
        let printed = unread.replace(SKIPPED, "");
        let text = printed[printed.len().saturating_sub(ring_bytes)..].to_owned();
        let gap = unread.len() - text.len();
        if unread.is_empty() {
            self.take_notice();
        }
        self.move_cursor(self.output.len());
        self.reasons.retain(|reason| reason.raised.output_at.is_some());
        self.is_read = self.ending.is_some();
        self.is_reported |= self.is_read;
        Reply::Read { text, gap, status: self.status() }
    }

    pub(super) fn kill(&mut self, now_ms: u64) -> Result<Kill, Refusal> {
        if self.ending.is_some() {
            return Ok(Kill::AlreadyFinished);
        }
        refuse_if(self.refuses_cancel, Refusal::CancelFailed)?;
        self.deadline_ms.get_or_insert(now_ms + STOP_DEADLINE_MS);
        Ok(Kill::Requested)
    }
}
