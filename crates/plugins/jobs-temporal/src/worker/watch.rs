//! The reasons for which a worker stops a command.

use std::convert::Infallible;
use std::sync::OnceLock;

use jobs::{CancellationToken, Ending, Outcome};
use temporalio_client::ActivityIdentifier;
use temporalio_client::errors::AsyncActivityError;
use temporalio_sdk::activities::ActivityContext;
use tokio::time::{Instant, sleep_until, timeout};

use crate::cluster::{Cluster, RETRY_PAUSE};
use crate::liveness::{self, MAX_TRY};
use crate::protocol::MaxSilence;
use crate::tether::Tether;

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
        let failed = |cause| {
            let mut failed = Outcome::failed(cause);
            failed.facts = outcome.facts.clone();
            outcome.detail.iter().fold(failed, Outcome::with_detail)
        };
        match self.cause.get().filter(|_| outcome.ending == Ending::Killed) {
            None | Some(Cause::Cancelled) => outcome,
            Some(Cause::HostGone) => {
                outcome.with_detail("stopped because its host was away too long")
            }
            Some(Cause::CutOff) => failed("its worker was cut off from Temporal, and stopped it"),
            Some(Cause::Shutdown) => failed("its worker was shut down"),
        }
    }

    pub(super) fn is_host_gone(&self) -> bool {
        matches!(self.cause.get(), Some(Cause::HostGone))
    }

    pub(super) async fn watch(
        &self,
        cluster: &Cluster,
        context: &ActivityContext,
        max_silence: Option<MaxSilence>,
        shutdown: &CancellationToken,
    ) -> Infallible {
        let id = &context.info().activity_id;
        let tether = Tether::of(cluster, id);
        let others = async {
            self.request(tokio::select! {
                () = cluster.cancellation(id) => Cause::Cancelled,
                _ = tether.parted(max_silence.map(|limits| limits.host)) => Cause::HostGone,
                () = shutdown.cancelled() => Cause::Shutdown,
            });
        };
        tokio::join!(self.heartbeat(cluster, context, max_silence), others).0
    }

    /// Goes on while the command stops. The SDK's own heartbeats do not say whether they arrived, so
    /// with those alone a worker would never learn that it is cut off.
    async fn heartbeat(
        &self,
        cluster: &Cluster,
        context: &ActivityContext,
        max_silence: Option<MaxSilence>,
    ) -> Infallible {
        let info = context.info();
        let max_outage = info.heartbeat_timeout.unwrap_or_default();
        let pulse = liveness::pulse(max_silence.map_or(max_outage, |limits| limits.worker));
        let max_try = pulse.min(MAX_TRY);
        let token = ActivityIdentifier::from_task_token(info.task_token.clone().into());
        let activity = context.client().get_async_activity_handle(token);
        let (store, mut is_marked) = (cluster.store.of(&info.activity_id), false);
        let mut deadline = Instant::now() + max_outage;
        loop {
            let sent = Instant::now();
            let mut pause = pulse;
            // Without these, which it throttles, the SDK takes the activity for timed out.
            context.record_heartbeat(()).await.ok();
            match timeout(max_try, activity.heartbeat(None::<()>, Default::default())).await {
                Ok(Ok(answer)) => {
                    deadline = sent + max_outage;
                    if answer.cancel_requested {
                        self.request(Cause::Cancelled);
                    }
                    self.answered.cancel();
                }
                Ok(Err(AsyncActivityError::NotFound(_))) => self.request(Cause::CutOff),
                _ if Instant::now() >= deadline => self.request(Cause::CutOff),
                // Temporal may be down for all, or for us alone. Then the host gives up on the
                // command, and clears the store.
                _ => {
                    pause = pulse.min(RETRY_PAUSE);
                    if !is_marked {
                        is_marked = matches!(timeout(max_try, store.mark()).await, Ok(Ok(())));
                    } else if let Ok(Ok(false)) = timeout(max_try, store.is_marked()).await {
                        self.request(Cause::CutOff);
                    }
                }
            }
            sleep_until(sent + pause).await;
        }
    }
}
