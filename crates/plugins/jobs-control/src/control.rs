//! What a host holds in order to be reached.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use jobs::JobOperator;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::info::HostInfo;
use crate::link::Link;
use crate::places::Places;
use crate::server::{Handler, Server};
use crate::sockets::{self, SocketFile};
use crate::state_dir::state_dir;
use crate::wire::unreadable;

const MAX_LINGER: Duration = Duration::from_millis(500);

/// A host's control socket. It listens until it is dropped, on the Tokio runtime that made it.
pub struct Control {
    server: Arc<Server>,
    file: SocketFile,
}

impl Control {
    /// Shows an operator's jobs to this user's `jobhost`, under the heading `client`.
    pub fn open(operator: Arc<dyn JobOperator>, client: &str) -> io::Result<Self> {
        let control = Self::listen(&state_dir()?, operator, HostInfo::unnamed())?;
        control.name_client(client);
        Ok(control)
    }

    /// As [`open`](Self::open), in a directory that you choose and keep private.
    pub fn listen(dir: &Path, operator: Arc<dyn JobOperator>, info: HostInfo) -> io::Result<Self> {
        let (listener, file) = sockets::listen(dir)?;
        let (info, (topics, closed)) = (Mutex::new(info), Default::default());
        let server = Arc::new(Server { info, operator, topics, places: Places::new(), closed });
        let (accepting, dir) = (Arc::clone(&server).accept(listener), dir.to_owned());
        server.spawn(async move {
            // Or the files of killed hosts would pile up for someone who never lists jobs.
            sockets::live_sockets(&dir).await.ok();
            accepting.await;
        });
        Ok(Self { server, file })
    }

    /// Says who drives this host, unless that has been said.
    pub fn name_client(&self, name: &str) {
        self.server.info.lock().client.get_or_insert_with(|| name.into());
    }

    /// Answers what [`RemoteHost::ask`](crate::RemoteHost::ask) asks about `topic`, in place of any
    /// earlier handler. The handler may take as long as it likes, and is dropped if the asker leaves.
    ///
    /// ```
    /// # use jobs_control::{Control, HostInfo};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), jobs::BoxError> {
    /// # let dir = tempfile::tempdir()?;
    /// # let registry = jobs_local::LocalRegistry::new(Default::default())?;
    /// let control = Control::listen(dir.path(), registry.operator(), HostInfo::unnamed())?;
    /// control.answer("double", async |number: u32| number * 2);
    ///
    /// let hosts = jobs_control::hosts(dir.path()).await?;
    /// assert_eq!(hosts[0].ask::<u32>("double", &21).await?, 42);
    /// # Ok(()) }
    /// ```
    pub fn answer<Q, F>(
        &self,
        topic: &'static str,
        handler: impl Fn(Q) -> F + Send + Sync + 'static,
    ) where
        Q: DeserializeOwned,
        F: Future<Output: Serialize + Send + Sync> + Send + 'static,
    {
        self.converse(topic, move |question, mut link| {
            let answer = handler(question);
            async move {
                if let Ok(answer) = link.unless_left(answer).await {
                    link.send(&answer).await.ok();
                }
            }
        });
    }

    /// As [`answer`](Self::answer), for a topic on which messages go back and forth. The handler gets
    /// the opening message of [`RemoteHost::call`](crate::RemoteHost::call), and must return once
    /// the link fails.
    pub fn converse<Q, F>(
        &self,
        topic: &'static str,
        handler: impl Fn(Q, Link) -> F + Send + Sync + 'static,
    ) where
        Q: DeserializeOwned,
        F: Future<Output = ()> + Send + 'static,
    {
        let handler: Handler = Arc::new(move |body, link| match serde_json::from_value(body) {
            Ok(opening) => Box::pin(handler(opening, link)),
            Err(cause) => Box::pin(link.refuse(unreadable(cause))),
        });
        self.server.topics.lock().insert(topic, handler);
    }

    /// Gives those who follow a job that has just ended a moment to get the last of its output.
    /// Call it before you exit.
    pub async fn linger(&self) {
        tokio::time::timeout(MAX_LINGER, self.server.places.emptied()).await.ok();
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        self.server.closed.cancel();
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let info = self.server.info.lock().clone();
        f.debug_struct("Control").field("socket", &self.file).field("info", &info).finish()
    }
}
