//! The Temporal server and the output store, as hosts and workers share them.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jobs::BoxError;
use temporalio_client::errors::{
    ActivityInteractionError, ActivityResultError, ClientConnectError, StartActivityError,
};
use temporalio_client::tonic::{Code, Status};
use temporalio_client::{
    ActivityIdReusePolicy, ActivityStartOptions, Client, ClientOptions, ConnectionOptions,
    RetryPolicy,
};
use temporalio_common::ActivityDefinition;
use temporalio_common::envconfig::{ConfigError, load_client_config_profile};
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};

use crate::config::Config;
use crate::output::Store;

/// The variables that the SDK takes its TLS settings and API key from. Withhold them from commands.
pub const SETTINGS_ENV: &str = "TEMPORAL_*";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// Temporal demands a limit on an activity's time, and jobs have none.
const NO_TIME_LIMIT: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// A Temporal server and an output store. Clones share one connection.
///
/// It is also the [`Reclaimer`](jobs::Reclaimer) of remote jobs, for a backend that survives restarts.
#[derive(Clone)]
pub struct Cluster {
    pub(crate) config: Arc<Config>,
    pub(crate) store: Store,
    server: Arc<Server>,
}

struct Server {
    address: String,
    connection: ConnectionOptions,
    options: ClientOptions,
    client: OnceCell<Client>,
}

impl Cluster {
    /// `address` is `host:port`. The namespace, TLS and API key come from the SDK's own
    /// [variables](SETTINGS_ENV) and profile file. The connection is made when it is first needed.
    pub fn new(address: &str, config: Config) -> Result<Self, BoxError> {
        config.validate()?;
        // S3's client needs a default for the process. An embedder's own choice stays.
        #[allow(deprecated, reason = "the SDK links ring, and a second library would buy little")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let place = config.output_store.as_deref().ok_or("output_store is not set")?;
        let store = Store::open(place)
            .map_err(|error| format!("cannot use output_store {place:?}: {error}"))?;

        let unusable = |error: ConfigError| format!("cannot use Temporal's settings: {error}");
        let mut profile = load_client_config_profile(Default::default(), None).map_err(unusable)?;
        profile.address = Some(address.to_owned());
        let namespace = profile.namespace.take().unwrap_or_else(|| "default".to_owned());
        let server = Server {
            address: address.to_owned(),
            connection: profile.try_into().map_err(unusable)?,
            options: ClientOptions::new(namespace).build(),
            client: OnceCell::new(),
        };
        Ok(Self { config: Arc::new(config), store, server: Arc::new(server) })
    }

    pub(crate) async fn client(&self) -> Result<Client, BoxError> {
        let Server { connection, options, client, .. } = &*self.server;
        let connect = || Client::connect(connection.clone(), options.clone());
        match timeout(CONNECT_TIMEOUT, client.get_or_try_init(connect)).await {
            Ok(Ok(client)) => Ok(client.clone()),
            Ok(Err(ClientConnectError::SystemInfoCallError(status))) => {
                Err(self.trouble(&status).into())
            }
            Ok(Err(error)) => Err(self.trouble(&error).into()),
            Err(elapsed) => Err(self.trouble(&elapsed).into()),
        }
    }

    /// Words an error of the SDK, whose own message buries the cause.
    pub(crate) fn trouble(&self, error: &(dyn Error + 'static)) -> String {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        let root = causes.last().unwrap_or(error);
        let status = root.downcast_ref::<Status>();
        let cause = status.map_or_else(|| root.to_string(), |status| status.message().to_owned());
        format!("cannot use Temporal at {}: {cause}", self.server.address)
    }

    /// Starts an activity that is never tried twice, and that fails after `max_silence` with no
    /// heartbeat. It may wait for a taker for `max_wait`. Both are extended to allow for an outage.
    pub(crate) async fn start<A: ActivityDefinition>(
        &self,
        (activity, input): (A, A::Input),
        (queue, id): (&str, &str),
        max_silence: Duration,
        max_wait: Option<Duration>,
    ) -> Result<(), BoxError> {
        let max_outage = Duration::from_millis(self.config.max_outage_ms);
        let options = ActivityStartOptions::with_start_to_close_timeout(queue, id, NO_TIME_LIMIT)
            .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
            .id_reuse_policy(ActivityIdReusePolicy::RejectDuplicate)
            .heartbeat_timeout(max_silence + max_outage)
            .maybe_schedule_to_start_timeout(max_wait.map(|wait| wait + max_outage));
        let client = self.client().await?;
        match client.start_activity(activity, input, options.build()).await {
            Ok(_) | Err(StartActivityError::AlreadyStarted { .. }) => Ok(()),
            Err(error) => Err(self.trouble(&error).into()),
        }
    }

    /// Awaits an activity's result, through any outage.
    pub(crate) async fn result<A: ActivityDefinition>(
        &self,
        activity: fn() -> A,
        id: &str,
    ) -> Result<A::Output, ActivityResultError> {
        persevere(|| async {
            let handle = self.client().await.ok()?.get_activity_handle(activity(), id, None);
            Some(handle.result().await)
                .filter(|result| !matches!(result, Err(ActivityResultError::Rpc(_))))
        })
        .await
    }

    /// Asks an activity to stop, through any outage.
    pub(crate) async fn cancel<A: ActivityDefinition>(&self, activity: fn() -> A, id: &str) {
        persevere(|| async {
            let handle = self.client().await.ok()?.get_activity_handle(activity(), id, None);
            is_answered(handle.cancel(Default::default()).await)
        })
        .await;
    }

    /// Ends an activity without asking, through any outage.
    pub(crate) async fn terminate<A: ActivityDefinition>(&self, activity: fn() -> A, id: &str) {
        persevere(|| async {
            let handle = self.client().await.ok()?.get_activity_handle(activity(), id, None);
            is_answered(handle.terminate(Default::default()).await)
        })
        .await;
    }
}

/// Whether asking again would be of no use: the request was granted, or the activity is over.
fn is_answered(result: Result<(), ActivityInteractionError>) -> Option<()> {
    match result {
        Err(ActivityInteractionError::Rpc(status)) if status.code() != Code::FailedPrecondition => {
            None
        }
        _ => Some(()),
    }
}

/// Repeats `attempt` until it yields something.
async fn persevere<T, F: Future<Output = Option<T>>>(attempt: impl Fn() -> F) -> T {
    loop {
        if let Some(answer) = attempt().await {
            return answer;
        }
        sleep(RETRY_PAUSE).await;
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("address", &self.server.address)
            .field("config", &self.config)
            .finish_non_exhaustive()
    }
}
