//! How a worker learns that a command's host is gone.
//!
//! Temporal watches whoever runs an activity, but not whoever started it. So the host runs one too.
//! Heartbeats go by id, so a later host can carry on with them.

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use jobs::BoxError;
use temporalio_client::errors::{ActivityResultError, AsyncActivityError};
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{ActivityIdentifier, Client, NamespacedClient};
use temporalio_common::ActivityDefinition;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::PollActivityTaskQueueRequest;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::cluster::{Cluster, RETRY_PAUSE};
use crate::liveness::{self, MAX_TRY};
use crate::protocol::TETHER_QUEUE;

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
    command_id: String,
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
        let id = format!("{command_id}.tether");
        Self { cluster: cluster.clone(), id, command_id: command_id.to_owned() }
    }

    pub(crate) async fn tie(&self, max_silence: Duration) -> Result<(), BoxError> {
        self.cluster
            .start((Hold, ()), (TETHER_QUEUE, &self.id), max_silence, Some(max_silence))
            .await
    }

    /// Heartbeats, and tells `observe` each time what is wrong with the server, if anything.
    pub(crate) async fn hold(
        &self,
        max_silence: Duration,
        observe: impl Fn(Option<String>),
    ) -> Infallible {
        let pulse = liveness::pulse(max_silence);
        loop {
            let sent = Instant::now();
            let trouble = self.heartbeat(pulse.min(MAX_TRY)).await.err();
            let next = sent + if trouble.is_some() { RETRY_PAUSE } else { pulse };
            observe(trouble.map(|trouble| trouble.to_string()));
            sleep_until(next).await;
        }
    }

    async fn heartbeat(&self, taking: Duration) -> Result<(), BoxError> {
        let client = self.cluster.client().await?;
        let handle =
            client.get_async_activity_handle(ActivityIdentifier::by_id_standalone(&self.id, ""));
        let heartbeat = || timeout(MAX_TRY, handle.heartbeat(None::<()>, Default::default()));
        match heartbeat().await {
            Ok(Ok(_)) => Ok(()),
            // Only an activity that has been taken from its queue has a heartbeat.
            Ok(Err(AsyncActivityError::NotFound(_))) => {
                timeout(taking, take_all(client.clone())).await.ok();
                Ok(())
            }
            Ok(Err(error)) => Err(self.cluster.trouble(&error).into()),
            Err(elapsed) => Err(self.cluster.trouble(&elapsed).into()),
        }
    }

    pub(crate) async fn release(&self) {
        self.cluster.terminate(Hold::default, &self.id).await;
    }

    /// Whether it holds. If the host had been silent for too long when the command was taken, this
    /// waits to hear of it: the host may be gone, or only the server may have been.
    pub(crate) async fn is_held(&self, max_silence: Option<Duration>) -> Result<bool, BoxError> {
        // Both times are the server's, so no machine's clock matters.
        let taken = self.cluster.life(&self.command_id).await?.and_then(|life| life.taken);
        let since = taken.zip(max_silence).and_then(|(taken, limit)| taken.checked_sub(limit));
        while let Some(life) = self.cluster.life(&self.id).await? {
            if life.last_sign >= since {
                return Ok(true);
            }
            sleep(RETRY_PAUSE).await;
        }
        Ok(false)
    }

    pub(crate) async fn parted(&self, max_silence: Option<Duration>) -> Parting {
        let silence = async {
            match max_silence {
                Some(limit) => self.cluster.silence(&self.id, limit, |_| true).await,
                None => pending().await,
            }
        };
        tokio::select! {
            result = self.cluster.result(Hold::default, &self.id) => match result {
                Err(ActivityResultError::Terminated) => Parting::Released,
                _ => Parting::Lost,
            },
            () = silence => Parting::Lost,
        }
    }
}

/// Takes tethers from their queue. It does not matter whose they are.
async fn take_all(mut client: Client) {
    let request = PollActivityTaskQueueRequest {
        namespace: client.namespace(),
        task_queue: Some(TaskQueue { name: TETHER_QUEUE.to_owned(), ..Default::default() }),
        ..Default::default()
    };
    while client.poll_activity_task_queue(request.clone().into_request()).await.is_ok() {}
}
