//! Turns endings and alerts into notices.

use std::sync::Arc;

use jobs::{Agent, Controller, JobView, Notice, NoticeKind, Placement, Receipt};

use crate::ledger::Ledger;
use crate::watch::NotifyOn;
use crate::{Config, text};

pub(crate) struct Notifier {
    wake_budget: u32,
    ledger: Arc<Ledger>,
}

impl Notifier {
    pub(crate) fn new(config: &Config, ledger: &Arc<Ledger>) -> Arc<Self> {
        Arc::new(Self { wake_budget: config.wake_budget(), ledger: Arc::clone(ledger) })
    }
}

impl Controller for Notifier {
    fn announce(&self, owner: &dyn Agent, job: &JobView, receipt: Arc<dyn Receipt>) {
        let (kind, budget) = if !job.status.is_finished() {
            (NoticeKind::Alert, self.wake_budget.saturating_sub(1))
        } else if job.placement == Placement::FollowOn && job.facts.get::<NotifyOn>().is_none() {
            (NoticeKind::Aside, 0)
        } else {
            (NoticeKind::Ending, self.wake_budget)
        };
        let receipt = self.ledger.receipt(job, receipt);
        let mut notice = Notice::new(job.id, text::notice(job), budget, receipt);
        notice.kind = kind;
        owner.deliver(notice);
    }
}
