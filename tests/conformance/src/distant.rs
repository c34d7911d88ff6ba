//! A backend at a distance, for tests of whatever calls one.

use std::future::poll_fn;
use std::net::Ipv4Addr;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;
use std::{fmt, io};

use jobs::{
    Agent, AgentId, Alert, Caller, Chunk, Controller, Error, Facts, Guard, JobId, JobOperator,
    JobRegistry, JobSpec, JobView, Kill, Listener, Listing, Result, Scope, Seen, Starter, Vitals,
    Watch, async_trait,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::task::yield_now;

/// What a call crosses on its way to a backend, and again on its way back.
///
/// So each call suspends before it takes effect and after, and one that is dropped may have done
/// all of its work unseen.
///
/// ```
/// use jobs::{Caller, JobRegistry};
/// use jobs_conformance::{Link, drop_at};
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
///
/// let jobs = Link::yielding().to(jobs_local::LocalRegistry::shared());
/// let list = || jobs.list(Caller::Anonymous, 10);
/// assert!(drop_at(0, list()).await.is_none(), "dropped on its way there");
/// assert!(drop_at(1, list()).await.is_none(), "dropped on its way back");
/// assert!(drop_at(2, list()).await.is_some());
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Link {
    socket: Option<mpsc::UnboundedSender<oneshot::Sender<()>>>,
}

impl Link {
    /// A link that yields once each way. It takes no time, so it also suits a paused clock.
    pub fn yielding() -> Self {
        Self { socket: None }
    }

    /// A link that makes a TCP round trip each way, served by tasks of the current runtime.
    pub async fn loopback() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let mut near = TcpStream::connect(listener.local_addr()?).await?;
        let (mut far, _) = listener.accept().await?;
        tokio::spawn(async move {
            let (mut requests, mut replies) = far.split();
            tokio::io::copy(&mut requests, &mut replies).await
        });
        let (socket, mut crossings) = mpsc::unbounded_channel::<oneshot::Sender<()>>();
        tokio::spawn(async move {
            while let Some(crossed) = crossings.recv().await {
                near.write_u8(0).await?;
                near.read_u8().await?;
                crossed.send(()).ok();
            }
            io::Result::Ok(())
        });
        Ok(Self { socket: Some(socket) })
    }

    /// Puts a [`JobRegistry`] or a [`JobOperator`] at the far end.
    pub fn to<T: ?Sized>(&self, backend: Arc<T>) -> Distant<T> {
        Distant { link: self.clone(), backend }
    }

    async fn cross(&self) -> Result<()> {
        // Even a reply that is already there must not save the caller from suspending.
        yield_now().await;
        let Some(socket) = &self.socket else { return Ok(()) };
        let (crossed, reply) = oneshot::channel();
        socket.send(crossed).ok();
        reply.await.map_err(|_| Error::Backend("the loopback connection is closed".into()))
    }

    async fn carry<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.cross().await?;
        let result = call.await;
        self.cross().await?;
        result
    }
}

/// Runs `call`, and drops it at its suspension number `index`, counted from zero. Yields its result
/// if it finished before that, which ends a loop over every `index`.
pub async fn drop_at<T>(index: usize, call: impl Future<Output = T>) -> Option<T> {
    let (mut call, mut suspensions) = (pin!(call), 0);
    poll_fn(|context| match call.as_mut().poll(context) {
        Poll::Ready(result) => Poll::Ready(Some(result)),
        Poll::Pending if suspensions == index => Poll::Ready(None),
        Poll::Pending => {
            suspensions += 1;
            Poll::Pending
        }
    })
    .await
}

/// A backend behind a [`Link`]. Handles, guards and callbacks do not cross it.
pub struct Distant<T: ?Sized> {
    link: Link,
    backend: Arc<T>,
}

impl<T: ?Sized> fmt::Debug for Distant<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Distant").field("link", &self.link).finish_non_exhaustive()
    }
}

#[async_trait]
impl<T: JobRegistry + ?Sized> JobRegistry for Distant<T> {
    async fn start(&self, spec: JobSpec, starter: Starter) -> Result<JobId> {
        self.link.carry(self.backend.start(spec, starter)).await
    }

    async fn promote(&self, caller: Caller<'_>, id: JobId) -> Result<bool> {
        self.link.carry(self.backend.promote(caller, id)).await
    }

    async fn list(&self, caller: Caller<'_>, max_finished: usize) -> Result<Listing> {
        self.link.carry(self.backend.list(caller, max_finished)).await
    }

    async fn get(&self, caller: Caller<'_>, id: JobId) -> Result<JobView> {
        self.link.carry(self.backend.get(caller, id)).await
    }

    async fn read_at(
        &self,
        caller: Caller<'_>,
        id: JobId,
        offset: u64,
        max_bytes: usize,
    ) -> Result<Chunk> {
        self.link.carry(self.backend.read_at(caller, id, offset, max_bytes)).await
    }

    async fn watch(&self, caller: Caller<'_>, id: JobId, until: Watch) -> Result<JobView> {
        self.link.carry(self.backend.watch(caller, id, until)).await
    }

    async fn vitals(
        &self,
        caller: Caller<'_>,
        id: JobId,
        min_silence: Duration,
    ) -> Result<Option<Vitals>> {
        self.link.carry(self.backend.vitals(caller, id, min_silence)).await
    }

    async fn set_facts(&self, caller: Caller<'_>, id: JobId, facts: Facts) -> Result<()> {
        self.link.carry(self.backend.set_facts(caller, id, facts)).await
    }

    async fn alert(&self, caller: Caller<'_>, id: JobId, alert: Alert) -> Result<()> {
        self.link.carry(self.backend.alert(caller, id, alert)).await
    }

    async fn claim(&self, caller: Caller<'_>, id: JobId) -> Result<Guard> {
        self.link.carry(self.backend.claim(caller, id)).await
    }

    async fn acknowledge(&self, caller: Caller<'_>, id: JobId, seen: Seen) -> Result<bool> {
        self.link.carry(self.backend.acknowledge(caller, id, seen)).await
    }

    async fn kill(&self, caller: Caller<'_>, id: JobId, reason: Option<&str>) -> Result<Kill> {
        self.link.carry(self.backend.kill(caller, id, reason)).await
    }

    async fn remove(&self, caller: Caller<'_>, id: JobId) -> Result<()> {
        self.link.carry(self.backend.remove(caller, id)).await
    }

    fn subscribe(&self, scope: Option<Scope>, listener: Arc<dyn Listener>) -> Guard {
        self.backend.subscribe(scope, listener)
    }

    fn attach_controller(&self, scope: Option<Scope>, controller: Arc<dyn Controller>) -> Guard {
        self.backend.attach_controller(scope, controller)
    }

    async fn register_owner(&self, agent: Arc<dyn Agent>) -> Result<Guard> {
        self.link.carry(self.backend.register_owner(agent)).await
    }

    async fn dispose_owner(&self, owner: &AgentId) -> Result<()> {
        self.link.carry(self.backend.dispose_owner(owner)).await
    }

    async fn shutdown(&self) -> Result<()> {
        self.link.carry(self.backend.shutdown()).await
    }

    async fn detach(&self) -> Result<()> {
        self.link.carry(self.backend.detach()).await
    }
}

#[async_trait]
impl<T: JobOperator + ?Sized> JobOperator for Distant<T> {
    async fn list(&self) -> Result<Vec<JobView>> {
        self.link.carry(self.backend.list()).await
    }

    async fn get(&self, id: JobId) -> Result<JobView> {
        self.link.carry(self.backend.get(id)).await
    }

    async fn read_at(&self, id: JobId, offset: u64, max_bytes: usize) -> Result<Chunk> {
        self.link.carry(self.backend.read_at(id, offset, max_bytes)).await
    }

    async fn watch(&self, id: JobId, until: Watch) -> Result<JobView> {
        self.link.carry(self.backend.watch(id, until)).await
    }

    async fn vitals(&self, id: JobId, min_silence: Duration) -> Result<Option<Vitals>> {
        self.link.carry(self.backend.vitals(id, min_silence)).await
    }

    async fn kill(&self, id: JobId, reason: Option<&str>) -> Result<Kill> {
        self.link.carry(self.backend.kill(id, reason)).await
    }
}
