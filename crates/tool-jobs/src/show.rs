//! A read as a model gets it: the output, with the first watched line and the vitals.

use std::time::Duration;

use jobs::{JobId, JobView, Result};
use tokio::time::timeout;

use crate::output::{self, Read};
use crate::{Context, Reply, text};

/// A job that has printed within this time is plainly alive.
const MIN_SILENCE: Duration = Duration::from_secs(2);
/// How long a read waits for a watch to catch up with the output.
const CATCH_UP_TIME: Duration = Duration::from_secs(2);

impl Context<'_> {
    /// Consumes the unread output. Await nothing after it.
    pub(crate) async fn show(self, id: JobId, how: Read<'_>) -> Result<Reply> {
        let (jobs, caller) = (self.jobs(), self.caller());
        // First, since measuring can take a moment in which the job prints or ends.
        let vitals = jobs.vitals(caller, id, MIN_SILENCE).await.unwrap_or_default();
        let job = jobs.get(caller, id).await?;
        let (mut notes, mut matches) = (String::new(), how.matches.to_vec());
        if !job.facts.is_empty() && job.output.cursor < job.output.end {
            // Boxed, to keep the future of a plain read small.
            match Box::pin(self.first_watched(&job)).await {
                Some(found) => matches.extend(found?),
                None => notes += "[notify_on is too slow to cover all of this; use grep]\n",
            }
        }
        if let Some(vitals) = vitals.filter(|_| !job.status.is_finished()) {
            notes += &text::vitals(&vitals, text::age(&job));
        }
        output::read(self, job, Read { notes: &notes, matches: &matches, ..how }).await
    }

    async fn first_watched(self, job: &JobView) -> Option<Result<Option<output::Match>>> {
        timeout(CATCH_UP_TIME, self.tools.watches.first_match(self, job)).await.ok()
    }
}
