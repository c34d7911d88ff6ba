//! Turns endings into notices.

use std::sync::Arc;

use jobs::{Agent, Controller, JobView, Notice, Receipt};

use crate::{Config, Delivery, text};

pub(crate) struct Notifier {
    max_consecutive_wakes: u32,
}

impl Notifier {
    pub(crate) fn new(config: &Config) -> Self {
        let max_consecutive_wakes = match config.completion_delivery {
            Delivery::Wakeup => config.max_consecutive_wakes,
            Delivery::Quiet => 0,
        };
        Self { max_consecutive_wakes }
    }
}

impl Controller for Notifier {
    fn announce(&self, owner: &dyn Agent, job: &JobView, receipt: Arc<dyn Receipt>) {
        owner.deliver(Notice::new(job.id, text::notice(job), self.max_consecutive_wakes, receipt));
    }
}
