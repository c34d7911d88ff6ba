//! One host gives way to the next.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jobs::testing::ManualJob;
use jobs::{JobRegistry, Reclaim, Reclaimer, Result, Starter};
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::{Real, index};
use crate::model::Model;
use crate::step::PAUSE_MS;

/// Finds persisted work again, as jobs to drive by hand.
#[derive(Clone, Default)]
pub(super) struct Found(Arc<Mutex<Vec<oneshot::Receiver<ManualJob>>>>);

impl Reclaimer for Found {
    fn name(&self) -> &str {
        "model"
    }

    fn reclaim(&self, _: Reclaim) -> Starter {
        let (starter, job) = ManualJob::starter();
        self.0.lock().unwrap().push(job);
        starter
    }
}

impl Found {
    pub(super) fn take(&self) -> Vec<ManualJob> {
        self.0.lock().unwrap().drain(..).map(|mut job| job.try_recv().unwrap()).collect()
    }
}

impl Real {
    /// The store works again, and then the host detaches or, once it is at rest, dies.
    pub(super) async fn restart(&mut self, is_crash: bool, model: &Model) -> Result<()> {
        let store = self.store.take().unwrap();
        store.contents().refusals = 0;
        if is_crash {
            sleep(Duration::from_millis(PAUSE_MS)).await;
        } else {
            tokio::time::timeout(Duration::from_millis(1), self.jobs.detach()).await.ok();
        }
        let store = store.copy();
        for record in store.contents().records.values_mut() {
            // Many jobs here end within one millisecond of the wall clock.
            let place = model.endings.iter().position(|&job| job == index(record.job.id));
            record.job.finished_at_ms = record.job.finished_at_ms.and(place.map(|at| at as u64));
        }
        let jobs_so_far = self.producers.len();
        *self = Self::new(model, Some(store.clone()), jobs_so_far).await?;

        let (contents, kept) = (store.contents(), model.kept());
        assert_eq!(Vec::from_iter(contents.records.keys().copied().map(index)), kept);
        let homes = contents.records.values().filter_map(|record| record.home).collect();
        assert!(contents.homes.is_superset(&homes), "a home was lost");
        if !contents.has_litter {
            assert_eq!(contents.homes, homes, "a home was left behind");
            let is_orphan = |(job, _): &&(_, u64)| !contents.records.contains_key(job);
            assert_eq!(contents.segments.keys().find(is_orphan), None, "output was left behind");
        }
        Ok(())
    }
}
