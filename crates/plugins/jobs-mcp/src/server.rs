//! The public face of the crate.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use futures_util::FutureExt;
use jobs::SessionId;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;
use tool_jobs::Toolbox;

use crate::connection::Connection;
use crate::conversations::Conversations;
use crate::protocol::Identity;
use crate::service::Service;
use crate::transport::Transport;
use crate::wake::{Report, Route, WakeStatus};

/// How long a client that has closed the input has to read its last replies.
const LINGER: Duration = Duration::from_secs(1);

/// An MCP server for one client. It owns the jobs that its calls start, and dropping its last clone
/// begins to stop those that do not survive a restart.
///
/// ```
/// use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), jobs::BoxError> {
/// # let jobs = jobs_local::LocalRegistry::shared();
/// # let tools = tool_jobs::Toolbox::attach(jobs, Default::default())?;
///
/// let server = jobs_mcp::Server::builder(tools, "main").named("builds", "1.0").start().await?;
/// let (mut client, ours) = tokio::io::duplex(4096);
/// let (input, output) = tokio::io::split(ours);
///
/// let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"job_list"}}"#;
/// client.write_all(call.as_bytes()).await?;
/// client.shutdown().await?;
/// server.serve(jobs_mcp::Transport::new(input, output), async {}).await?;
///
/// let reply = BufReader::new(client).lines().next_line().await?;
/// assert!(reply.is_some_and(|reply| reply.contains("(no background jobs)")));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Server(Arc<Service>);

/// The settings of a [`Server`].
#[derive(Debug)]
#[must_use]
pub struct Builder {
    tools: Toolbox,
    session: SessionId,
    identity: Identity,
    route: Option<Arc<dyn Route>>,
    is_one_owner: bool,
}

impl Builder {
    /// What the server calls itself.
    pub fn named(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        (self.identity.name, self.identity.version) = (name.into(), version.into());
        self
    }

    /// Declares an experimental capability.
    pub fn experimental(mut self, name: impl Into<String>, settings: Value) -> Self {
        self.identity.experimental.insert(name.into(), settings);
        self
    }

    /// Wakes an idle agent this way, when no hook is waiting to.
    pub fn wake_by(mut self, route: impl Route) -> Self {
        self.route = Some(Arc::new(route));
        self
    }

    /// Gives all jobs to the one session. Otherwise each further conversation that the client names
    /// is an owner of its own, with the session `<session>-2` and so on.
    pub fn one_owner(mut self) -> Self {
        self.is_one_owner = true;
        self
    }

    /// Registers the session's owner.
    pub async fn start(self) -> jobs::Result<Server> {
        let Self { tools, session, identity, route, is_one_owner } = self;
        let conversations =
            Conversations::open(tools.clone(), session, route, is_one_owner).await?;
        Ok(Server(Arc::new(Service { identity, tools, conversations, client: Default::default() })))
    }
}

impl Server {
    /// A server whose jobs belong to `session`.
    pub fn builder(tools: Toolbox, session: impl Into<SessionId>) -> Builder {
        let identity = Identity {
            name: env!("CARGO_PKG_NAME").into(),
            version: env!("CARGO_PKG_VERSION").into(),
            experimental: Default::default(),
        };
        Builder { tools, session: session.into(), identity, route: None, is_one_owner: false }
    }

    /// Serves standard input and output until the client leaves, and then
    /// [detaches](jobs::JobRegistry::detach): all jobs stop but those that survive a restart.
    pub async fn serve_stdio(&self) -> io::Result<()> {
        self.serve_and_detach(Transport::stdio()).await
    }

    async fn serve_and_detach(&self, transport: Transport) -> io::Result<()> {
        let mut detached = Ok(());
        let wind_down = async { detached = self.0.tools.jobs().detach().await };
        self.serve(transport, wind_down).await?;
        detached.map_err(io::Error::other)
    }

    /// Serves until the input ends or the output closes, and then runs `wind_down`. Calls that are
    /// still under way are answered if they end with it, as they do when it stops their jobs.
    pub async fn serve(
        &self,
        transport: Transport,
        wind_down: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let mut connection = Connection::new(Arc::clone(&self.0), transport);
        // Between tasks a wake-up is a push on a queue. That of a `block_on` is a system call.
        let serving = tokio::spawn(async { connection.serve().await.map(|()| connection) });
        match AbortOnDropHandle::new(serving).await? {
            Ok(mut connection) => {
                let wind_down = wind_down.shared();
                let patience = pin!(wind_down.clone().then(|()| tokio::time::sleep(LINGER)));
                futures_util::future::select(pin!(connection.finish()), patience).await;
                wind_down.await;
                Ok(())
            }
            Err(error) => {
                wind_down.await;
                let has_left = [io::ErrorKind::BrokenPipe, io::ErrorKind::ConnectionReset];
                if has_left.contains(&error.kind()) { Ok(()) } else { Err(error) }
            }
        }
    }

    /// The client's name, once it has given one.
    pub async fn client(&self) -> &str {
        self.0.client.wait().await
    }

    /// Takes in what a hook of the client's reports, and returns what the hook should tell the model.
    /// For a hook that waits, that is the next wake. Dropping the future withdraws the hook.
    pub fn hear(&self, report: Report) -> impl Future<Output = Option<String>> + Send + use<> {
        let service = Arc::clone(&self.0);
        async move { service.conversations.hear(&report).await }
    }

    /// Whether and how the client can be woken.
    pub fn wake_status(&self) -> WakeStatus {
        let conversations = &self.0.conversations;
        let mut status = conversations.first().waker.status();
        for other in conversations.all().iter().skip(1) {
            status.held_back.extend(other.waker.status().held_back);
        }
        status
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Service { identity, tools, .. } = &*self.0;
        f.debug_struct("Server").field("name", &identity.name).field("tools", tools).finish()
    }
}

#[cfg(test)]
mod tests {
    use jobs::testing::ManualJob;
    use jobs::{BoxError, Caller, JobKind, JobRegistry, JobSpec, Outcome};
    use jobs_durable::DurableRegistry;

    use super::*;

    #[tokio::test]
    async fn a_client_that_leaves_does_not_take_stored_jobs_with_it() -> Result<(), BoxError> {
        let dir = tempfile::tempdir()?;
        let jobs = Arc::new(DurableRegistry::open(dir.path(), Default::default()).await?);
        let tools = Toolbox::attach(jobs.clone(), Default::default())?;
        let job = ManualJob::start(&*jobs, JobSpec::new(JobKind::BASH, "make")).await?;
        job.finish(Outcome::completed());

        let server = Server::builder(tools, "night").start().await?;
        server.serve_and_detach(Transport::new(tokio::io::empty(), tokio::io::sink())).await?;
        let id = job.id();
        drop((server, job, jobs));

        let next = DurableRegistry::open(dir.path(), Default::default()).await?;
        assert_eq!(&*next.get(Caller::Anonymous, id).await?.label, "make");
        Ok(())
    }
}
