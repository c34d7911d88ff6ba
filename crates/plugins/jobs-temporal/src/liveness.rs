//! How each side tells that the other is gone from Temporal being gone.
//!
//! A server that comes back from an outage times out every activity whose heartbeat is overdue. So
//! its own limits are long enough for an outage, and each side judges the other by a shorter one,
//! which counts only the time in which the server answers.

use std::time::{Duration, SystemTime};

use jobs::BoxError;
use temporalio_client::NamespacedClient;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, IntoRequest};
use temporalio_common::protos::temporal::api::enums::v1::PendingActivityState;
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    DescribeActivityExecutionRequest, DescribeActivityExecutionResponse,
};
use tokio::time::{Instant, sleep, timeout};

use crate::cluster::{Cluster, RETRY_PAUSE};

/// The SDK's retries back off for too long, so each try is a short one.
pub(crate) const MAX_TRY: Duration = Duration::from_secs(5);
const MAX_PULSE: Duration = Duration::from_secs(15);
const MAX_LOOK_PAUSE: Duration = Duration::from_secs(60);

/// How often to heartbeat, for a side that is given up after `max_silence`.
pub(crate) fn pulse(max_silence: Duration) -> Duration {
    MAX_PULSE.min(max_silence / 4)
}

/// An activity that has not ended. The times are the server's.
pub(crate) struct Life {
    pub(crate) taken: Option<SystemTime>,
    /// Its last heartbeat, or else its creation. Being taken is no sign, as any host takes tethers.
    pub(crate) last_sign: Option<SystemTime>,
}

impl Cluster {
    /// `None` if the activity is over.
    pub(crate) async fn life(&self, id: &str) -> Result<Option<Life>, BoxError> {
        let info = self.describe(id, Default::default()).await?.info.unwrap_or_default();
        let last_sign = info.last_heartbeat_time.or(info.schedule_time);
        Ok((info.run_state() != PendingActivityState::Unspecified).then(|| Life {
            taken: info.last_started_time.and_then(|time| time.try_into().ok()),
            last_sign: last_sign.and_then(|time| time.try_into().ok()),
        }))
    }

    /// Returns once the activity has given no sign for `limit`, while the server has answered and
    /// `is_due` has said that one was to be expected.
    pub(crate) async fn silence(&self, id: &str, limit: Duration, is_due: fn(&Life) -> bool) {
        let mut unchanged: Option<(Option<SystemTime>, Instant)> = None;
        loop {
            sleep(MAX_LOOK_PAUSE.min(limit / 2)).await;
            let life = timeout(MAX_TRY, self.life(id)).await.ok().and_then(|life| life.ok()?);
            let sign = life.filter(is_due).map(|life| life.last_sign);
            match unchanged {
                Some((last, since)) if Some(last) == sign => {
                    if since.elapsed() >= limit {
                        return;
                    }
                }
                _ => unchanged = sign.map(|sign| (sign, Instant::now())),
            }
        }
    }

    /// Returns as soon as someone asks to cancel the activity, so a kill waits for no heartbeat.
    pub(crate) async fn cancellation(&self, id: &str) {
        let mut seen = DescribeActivityExecutionResponse::default();
        while seen.info.as_ref().map(|info| info.run_state())
            != Some(PendingActivityState::CancelRequested)
        {
            let token = seen.long_poll_token.clone();
            seen = self.describe(id, seen).await.unwrap_or_default();
            if seen.long_poll_token.is_empty() || seen.long_poll_token == token {
                sleep(RETRY_PAUSE).await;
            }
        }
    }

    /// Waits for a change from `seen`, unless that is empty. An unknown activity gives an empty
    /// answer, and so does a wait that the server ends.
    async fn describe(
        &self,
        id: &str,
        seen: DescribeActivityExecutionResponse,
    ) -> Result<DescribeActivityExecutionResponse, BoxError> {
        let mut client = self.client().await?;
        let request = DescribeActivityExecutionRequest {
            namespace: client.namespace(),
            activity_id: id.to_owned(),
            run_id: seen.run_id,
            long_poll_token: seen.long_poll_token,
            ..Default::default()
        };
        match client.describe_activity_execution(request.into_request()).await {
            Ok(answer) => Ok(answer.into_inner()),
            Err(status) if status.code() == Code::NotFound => Ok(Default::default()),
            Err(status) => Err(self.trouble(&status).into()),
        }
    }
}
