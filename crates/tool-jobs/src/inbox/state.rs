//! The queue and the wake budget as a plain state machine.

use jobs::{Activity, Lane, Notice, NoticeKind};

use super::outlook::Outlook;

/// Something for the model to see in its next step.
#[derive(Clone, Debug)]
pub enum Input {
    /// What a person said.
    Human(String),
    /// A job's ending or alert.
    Notice(Notice),
}

impl Input {
    /// The text to put in the model's context.
    pub fn text(&self) -> &str {
        match self {
            Self::Human(text) => text,
            Self::Notice(notice) => &notice.text,
        }
    }

    fn as_notice(&self) -> Option<&Notice> {
        match self {
            Self::Human(_) => None,
            Self::Notice(notice) => Some(notice),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) activity: Activity,
    pub(super) queue: Vec<Input>,
    /// A wake was spent on a turn that the loop has not taken up yet.
    is_woken: bool,
    /// Notices that were shown by a route that may have dropped them. They wake nobody again.
    pushed: Vec<Notice>,
}

impl State {
    fn notices(&self) -> impl Iterator<Item = &Notice> {
        self.queue.iter().filter_map(Input::as_notice).filter(|notice| !notice.is_withdrawn())
    }

    fn route(&mut self, max_consecutive_wakes: u32) -> Lane {
        let lane = self.activity.route(max_consecutive_wakes);
        self.is_woken |= lane == Lane::Followup;
        lane
    }

    /// Goes idle, unless there is cause for another turn. Returns whether there is.
    fn end_turn(&mut self) -> bool {
        if std::mem::take(&mut self.is_woken) {
            // Decided afresh below, as the notice that spent it may have been withdrawn since.
            self.activity.refund();
        }
        self.activity.go_idle();
        if self.queue.iter().any(|input| matches!(input, Input::Human(_))) {
            self.activity.go_busy();
            return true;
        }
        let budget = self.notices().map(|notice| notice.max_consecutive_wakes).max();
        budget.is_some_and(|budget| self.route(budget) == Lane::Followup)
    }

    pub(super) fn take(&mut self) -> Vec<Input> {
        let mut inputs = std::mem::take(&mut self.queue);
        inputs.splice(..0, self.pushed.drain(..).map(Input::Notice));
        inputs.retain(|input| match input {
            Input::Human(_) => {
                self.activity.refill();
                true
            }
            Input::Notice(notice) => notice.report(),
        });
        if std::mem::take(&mut self.is_woken) && inputs.is_empty() {
            self.activity.refund();
        }
        self.activity.go_busy();
        inputs
    }

    /// Leaves out a wake that the loop has not taken up, since that may yet be refunded.
    pub(super) fn wakes_taken(&self) -> u32 {
        self.activity.wakes_spent().saturating_sub(self.is_woken.into())
    }

    /// Queues a notice, and chooses its lane.
    pub(super) fn receive(&mut self, notice: Notice) -> Lane {
        if notice.kind == NoticeKind::Alert {
            // Announcements from two threads can cross, and the stale one must replace nothing.
            if notice.is_withdrawn() {
                return Lane::Inject;
            }
            let precedes = |other: &Notice| other.job == notice.job && other.kind == notice.kind;
            // The agent was woken for this job's alert, and has not come to take it.
            if let Some(earlier) = self.pushed.iter_mut().find(|other| precedes(other)) {
                *earlier = notice;
                return Lane::Inject;
            }
            let is_stale = |other: &Notice| precedes(other) && other.is_withdrawn();
            self.queue.retain(|input| !input.as_notice().is_some_and(is_stale));
        }
        let lane = self.route(notice.max_consecutive_wakes);
        self.queue.push(Input::Notice(notice));
        lane
    }

    /// Tells a woken model, below its last notice, if it is running out of wakes.
    fn advise(&self, inputs: &mut [Input]) {
        let budget = |notice: &Notice| {
            notice.max_consecutive_wakes.saturating_add((notice.kind == NoticeKind::Alert).into())
        };
        let budget = inputs.iter().filter_map(Input::as_notice).map(budget).max().unwrap_or(0);
        if let spent @ 1.. = self.activity.wakes_spent()
            && let Some(advice) = Outlook::new(budget, spent).advice()
            && let Some(Input::Notice(last)) = inputs.last_mut()
        {
            last.text.extend(["\n", advice]);
        }
    }

    pub(super) fn try_next_turn(&mut self) -> Option<Vec<Input>> {
        // Another thread can read a job between the two calls, and so leave nothing to take.
        while self.end_turn() {
            let mut inputs = self.take();
            if !inputs.is_empty() {
                self.advise(&mut inputs);
                return Some(inputs);
            }
        }
        None
    }

    /// Moves the queued notices to `pushed`, and returns them.
    pub(super) fn push(&mut self) -> Vec<Notice> {
        let notices = Vec::from_iter(self.notices().cloned());
        self.queue.retain(|input| input.as_notice().is_none());
        self.pushed.extend_from_slice(&notices);
        notices
    }

    pub(super) fn try_next_wake(&mut self) -> Option<Vec<Notice>> {
        // As above, the notice that spent the wake can be withdrawn before it is pushed.
        while self.end_turn() && self.is_woken {
            let notices = self.push();
            if !notices.is_empty() {
                self.is_woken = false;
                return Some(notices);
            }
        }
        None
    }

    pub(super) fn held_back(&self) -> impl Iterator<Item = &Notice> {
        self.notices().filter(|notice| self.activity.is_idle() && notice.kind != NoticeKind::Aside)
    }

    pub(super) fn is_stalled(&self) -> bool {
        self.held_back().any(|notice| notice.kind == NoticeKind::Ending)
    }

    pub(super) fn take_notices(&mut self, mut max_bytes: usize) -> Vec<Notice> {
        let mut taken = Vec::new();
        let mut stays = |notice: &Notice| match max_bytes.checked_sub(notice.text.len()) {
            None => !notice.is_withdrawn(),
            Some(rest) => {
                if notice.report() {
                    max_bytes = rest;
                    taken.push(notice.clone());
                }
                false
            }
        };
        self.pushed.retain(&mut stays);
        self.queue.retain(|input| input.as_notice().is_none_or(&mut stays));
        taken
    }
}
