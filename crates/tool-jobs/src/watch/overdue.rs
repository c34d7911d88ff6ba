//! The alert for a background job that outlasts its `timeout_ms`.

use std::time::Duration;

use jobs::{Alert, Fact, Facts, JobRegistry, JobView, Result};
use serde::{Deserialize, Serialize};

use super::owner_of;
use crate::text;

/// The age at which a job that is still running raises an alert. It goes once that is decided.
#[derive(Serialize, Deserialize)]
pub(crate) struct DueAfterMs(pub(crate) u64);

impl Fact for DueAfterMs {
    const NAME: &'static str = "due_after_ms";
}

impl DueAfterMs {
    pub(super) async fn watch(self, jobs: &dyn JobRegistry, job: &JobView) -> Result<()> {
        let (caller, due) = (owner_of(job), Duration::from_millis(self.0));
        tokio::time::sleep(due.saturating_sub(text::age(job))).await;
        let vitals = jobs.vitals(caller, job.id, Duration::ZERO).await?;
        if vitals.is_none_or(|vitals| vitals.ports.is_empty()) {
            let why = format!("it is still running after its timeout of {}", text::duration(due));
            jobs.alert(caller, job.id, Alert::new(why)).await?;
        }
        jobs.set_facts(caller, job.id, Facts::default().without::<Self>()).await
    }
}
