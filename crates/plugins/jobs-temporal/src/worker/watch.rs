//! The reasons for which a worker stops a command.

use std::convert::Infallible;
use std::sync::OnceLock;
use std::time::Duration;

use jobs::{CancellationToken, Ending, Outcome};
use temporalio_client::ActivityIdentifier;
use temporalio_client::errors::AsyncActivityError;
use temporalio_sdk::activities::ActivityContext;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::tether::Tether;

/// A cancellation comes as the answer to a heartbeat, so this is how long a kill can take to arrive.
const PULSE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub(super) enum Cause {
    Cancelled,
    HostGone,
    CutOff,
    Shutdown,
}

/// The first cause counts.
#[derive(Default)]
pub(super) struct Stop {
    pub(super) token: CancellationToken,
    /// Fires when Temporal has first answered a heartbeat.
    pub(super) answered: CancellationToken,
    cause: OnceLock<Cause>,
}

impl Stop {
    pub(super) fn request(&self, cause: Cause) {
        self.cause.get_or_init(|| cause);
        self.token.cancel();
    }

    /// Adds to the outcome of a stopped command what its host cannot know.
    pub(super) fn explain(&self, outcome: Outcome) -> Outcome {
        let failed =
            |cause| outcome.detail.iter().fold(Outcome::failed(cause), Outcome::with_detail);
        match self.cause.get().filter(|_| outcome.ending == Ending::Killed) {
            None | Some(Cause::Cancelled) => outcome,
            Some(Cause::HostGone) => {
                outcome.with_detail("stopped because its host was away too long")
            }
            Some(Cause::CutOff) => failed("its worker was cut off from Temporal, and stopped it"),
            Some(Cause::Shutdown) => failed("its worker was shut down"),
        }
    }

    pub(super) async fn watch(
        &self,
        context: &ActivityContext,
        tether: &Tether,
        shutdown: &CancellationToken,
    ) -> Infallible {
        let others = async {
            self.request(tokio::select! {
                _ = tether.parted() => Cause::HostGone,
                () = shutdown.cancelled() => Cause::Shutdown,
            });
        };
        tokio::join!(self.heartbeat(context), others).0
    }

    /// Goes on while the command stops. The SDK's own heartbeats do not say whether they arrived, so
    /// with those alone a worker would never learn that it is cut off.
    async fn heartbeat(&self, context: &ActivityContext) -> Infallible {
        let info = context.info();
        let max_silence = info.heartbeat_timeout.unwrap_or_default();
        let token = ActivityIdentifier::from_task_token(info.task_token.clone().into());
        let activity = context.client().get_async_activity_handle(token);
        let mut deadline = Instant::now() + max_silence;
        loop {
            let sent = Instant::now();
            let next = sent + PULSE;
            // Without these, which it throttles, the SDK takes the activity for timed out.
            context.record_heartbeat(()).await.ok();
            let heartbeat = activity.heartbeat(None::<()>, Default::default());
            // The SDK's retries back off for too long, so each try is a short one.
            let limit = (sent + max_silence / 4).min(deadline).max(next);
            match timeout_at(limit, heartbeat).await {
                Ok(Ok(answer)) => {
                    deadline = sent + max_silence;
                    if answer.cancel_requested {
                        self.request(Cause::Cancelled);
                    }
                    self.answered.cancel();
                }
                Ok(Err(AsyncActivityError::NotFound(_))) => self.request(Cause::CutOff),
                _ if Instant::now() >= deadline => self.request(Cause::CutOff),
                _ => {}
            }
            sleep_until(next).await;
        }
    }
}
