//! How a worker learns that a command's host is gone.
//!
//! Temporal watches whoever runs an activity, but not whoever started it. So the host runs one too.
//! Heartbeats go by id, so a later host can carry on with them.

use std::convert::Infallible;
use std::time::Duration;

use jobs::BoxError;
use temporalio_client::errors::{
    ActivityInteractionError, ActivityResultError, AsyncActivityError,
};
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, IntoRequest};
use temporalio_client::{
    ActivityExecutionInfoLike, ActivityExecutionStatus, ActivityIdentifier, Client,
    NamespacedClient,
};
use temporalio_common::ActivityDefinition;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::PollActivityTaskQueueRequest;
use tokio::time::{sleep, timeout};

use crate::Cluster;
use crate::cluster::persevere;

pub(crate) const QUEUE: &str = "jobhost.tethers";
const MAX_PULSE: Duration = Duration::from_secs(5);
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Hold;

impl ActivityDefinition for Hold {
    type Input = ();
    type Output = ();

    fn name(&self) -> &str {
        "jobhost.tether.v1"
    }
}

#[derive(Clone)]
pub(crate) struct Tether {
    cluster: Cluster,
    id: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parting {
    /// The host is done with the command and its output.
    Released,
    /// The host fell silent.
    Lost,
}

impl Tether {
    pub(crate) fn of(cluster: &Cluster, command_id: &str) -> Self {
        Self { cluster: cluster.clone(), id: format!("{command_id}.tether") }
    }

    pub(crate) async fn tie(&self, max_silence: Duration) -> Result<(), BoxError> {
        self.cluster.start((Hold, ()), (QUEUE, &self.id), max_silence, Some(max_silence)).await
    }

    /// Heartbeats, and tells `observe` each time what is wrong with the server, if anything.
    pub(crate) async fn hold(
        &self,
        max_silence: Duration,
        observe: impl Fn(Option<String>),
    ) -> Infallible {
        let pulse = MAX_PULSE.min(max_silence / 6);
        loop {
            let (result, ()) = tokio::join!(self.heartbeat(pulse), sleep(pulse));
            observe(result.err().map(|trouble| trouble.to_string()));
        }
    }

    async fn heartbeat(&self, pulse: Duration) -> Result<(), BoxError> {
        let client = self.cluster.client().await?;
        let handle =
            client.get_async_activity_handle(ActivityIdentifier::by_id_standalone(&self.id, ""));
        let heartbeat =
            || timeout(HEARTBEAT_TIMEOUT, handle.heartbeat(None::<()>, Default::default()));
        match heartbeat().await {
            Ok(Ok(_)) => Ok(()),
            // Only an activity that has been taken from its queue has a heartbeat.
            Ok(Err(AsyncActivityError::NotFound(_))) => {
                timeout(pulse, take_all(client.clone())).await.ok();
                Ok(())
            }
            Ok(Err(error)) => Err(self.cluster.trouble(&error).into()),
            Err(elapsed) => Err(self.cluster.trouble(&elapsed).into()),
        }
    }

    /// Ends it, through any outage.
    pub(crate) async fn release(&self) {
        persevere(|| async {
            let handle =
                self.cluster.client().await.ok()?.get_activity_handle(Hold, &self.id, None);
            is_answered(handle.terminate(Default::default()).await)
        })
        .await;
    }

    pub(crate) async fn is_held(&self) -> Result<bool, BoxError> {
        let handle = self.cluster.client().await?.get_activity_handle(Hold, &self.id, None);
        match handle.describe(Default::default()).await {
            Ok(tether) => Ok(tether.status() == ActivityExecutionStatus::Running),
            Err(ActivityInteractionError::NotFound(_)) => Ok(false),
            Err(error) => Err(self.cluster.trouble(&error).into()),
        }
    }

    pub(crate) async fn parted(&self) -> Parting {
        match self.cluster.result(Hold::default, &self.id).await {
            Err(ActivityResultError::Terminated) => Parting::Released,
            _ => Parting::Lost,
        }
    }
}

/// Whether asking again would be of no use: the request was granted, or the activity is over.
pub(crate) fn is_answered(result: Result<(), ActivityInteractionError>) -> Option<()> {
    match result {
        Err(ActivityInteractionError::Rpc(status)) if status.code() != Code::FailedPrecondition => {
            None
        }
        _ => Some(()),
    }
}

/// Takes tethers from their queue. It does not matter whose they are.
async fn take_all(mut client: Client) {
    let request = PollActivityTaskQueueRequest {
        namespace: client.namespace(),
        task_queue: Some(TaskQueue { name: QUEUE.to_owned(), ..Default::default() }),
        ..Default::default()
    };
    while client.poll_activity_task_queue(request.clone().into_request()).await.is_ok() {}
}
