//! What the next host makes of the store.

use jobs::{Placement, Status};

use super::{Model, Owner};
use crate::step::*;

impl Model {
    pub(super) fn restart(&mut self) {
        let kept = self.kept();
        (self.is_store_failing, self.is_mounted) = (false, true);
        self.owners = <[Owner; OWNERS]>::default();
        for (index, job) in self.jobs.iter_mut().enumerate() {
            (job.claims, job.refuses_cancel, job.alert_in_inbox) = (0, false, None);
            (job.is_announced, job.is_in_inbox) = (false, false);
            job.has_lost_producer = job.ending.is_some() || !job.is_persisted;
            job.reasons.retain(|reason| !reason.is_told);
            if job.placement == Placement::Foreground && !job.is_read {
                (job.placement, job.is_reported) = (Placement::Background, false);
            }
            job.is_read = job.ending.is_some() && job.is_reported && job.cursor == job.output.len();
            job.is_reported |= job.ending.is_some() && !kept.contains(&index);
            job.deadline_ms = job.deadline_ms.and(Some(self.now_ms + STOP_DEADLINE_MS));
        }
        for job in self.endings.clone().into_iter().filter(|job| kept.contains(job)) {
            self.file(job);
        }
        for job in self.select(|job| job.has_lost_producer) {
            self.end(job, Status::Failed);
        }
    }

    /// The jobs that have a record.
    pub(crate) fn kept(&self) -> Vec<usize> {
        let finished = self.owners.iter().flat_map(|owner| [&owner.history, &owner.attended]);
        let mut kept = self.select(|job| job.ending.is_none());
        kept.extend(finished.flatten());
        kept.sort_unstable();
        kept
    }
}
