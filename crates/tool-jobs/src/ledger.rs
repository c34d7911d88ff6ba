//! Acknowledgements on their way to a backend that is far away.
//!
//! A call that awaited its acknowledgement could be dropped after that took effect, and the output
//! or the ending would then count as shown. So no call waits for one. Until it has landed, this
//! ledger answers for it: the notices that it withdraws read as withdrawn, and new calls wait.

use std::sync::Arc;

use futures_util::FutureExt;
use jobs::{CancellationToken, JobId, JobView, Receipt, Result, Seen};
use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct Ledger(Mutex<Vec<Entry>>);

struct Entry {
    job: JobId,
    seen: Seen,
    landed: CancellationToken,
}

impl Ledger {
    /// The result of `acknowledgement` if that is ready, as on a local backend. Otherwise it goes on
    /// by itself; should it then fail, something is shown twice and nothing is lost.
    pub(crate) fn enter(
        self: &Arc<Self>,
        job: JobId,
        seen: Seen,
        acknowledgement: impl Future<Output = Result<bool>> + Send + 'static,
    ) -> Result<bool> {
        let is_taken = |other: &Entry| other.job == job && !other.seen.output.is_empty();
        if !seen.output.is_empty() && self.0.lock().iter().any(is_taken) {
            return Ok(false);
        }
        let mut acknowledgement = Box::pin(acknowledgement);
        if let Some(result) = acknowledgement.as_mut().now_or_never() {
            return result;
        }
        let (ledger, landed) = (Arc::clone(self), CancellationToken::new());
        self.0.lock().push(Entry { job, seen, landed: landed.clone() });
        let strike = jobs::Guard::new(move || {
            landed.cancel();
            ledger.0.lock().retain(|entry| !entry.landed.is_cancelled());
        });
        tokio::spawn(async move {
            let _strike = strike;
            acknowledgement.await
        });
        Ok(true)
    }

    /// Waits until the backend knows what earlier replies have shown.
    pub(crate) async fn catch_up(&self) {
        let pending = Vec::from_iter(self.0.lock().iter().map(|entry| entry.landed.clone()));
        for landed in pending {
            landed.cancelled_owned().await;
        }
    }

    /// `receipt`, which is for the ending or the alert of `job`, as it stands with this ledger.
    pub(crate) fn receipt(
        self: &Arc<Self>,
        job: &JobView,
        receipt: Arc<dyn Receipt>,
    ) -> Arc<dyn Receipt> {
        let (ledger, news) = (Arc::clone(self), Seen::of(job, 0..0));
        Arc::new(Anticipated { ledger, job: job.id, news, receipt })
    }
}

struct Anticipated {
    ledger: Arc<Ledger>,
    job: JobId,
    news: Seen,
    receipt: Arc<dyn Receipt>,
}

impl Anticipated {
    fn was_shown(&self) -> bool {
        let shows =
            |seen: &Seen| seen.ending || (!self.news.ending && seen.alert == self.news.alert);
        self.ledger.0.lock().iter().any(|entry| entry.job == self.job && shows(&entry.seen))
    }
}

/// The ledger is asked first, because an entry leaves it only after the backend knows.
impl Receipt for Anticipated {
    fn is_reported(&self) -> bool {
        self.was_shown() || self.receipt.is_reported()
    }

    fn report(&self) -> bool {
        !self.was_shown() && self.receipt.report()
    }
}
