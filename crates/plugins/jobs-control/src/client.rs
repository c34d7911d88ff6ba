//! A host in another process.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::{TryFutureExt, stream};
use jobs::{
    Chunk, ChunkStream, Error, JobId, JobOperator, JobView, Kill, Result, Vitals, Watch,
    async_trait,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::info::HostInfo;
use crate::link::{self, Link, explain};
use crate::sockets;
use crate::wire::{MAX_ANSWER_BYTES, MAX_REQUEST_BYTES, Request};

/// The hosts that listen in `dir`, which is usually [`state_dir`](crate::state_dir()). The sockets
/// of dead ones are removed on the way.
pub async fn hosts(dir: &Path) -> io::Result<Vec<RemoteHost>> {
    Ok(sockets::live_sockets(dir).await?.into_iter().map(|socket| RemoteHost { socket }).collect())
}

/// A host, as a [`JobOperator`].
///
/// No call has a deadline, and a suspended host answers none: callers set their own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RemoteHost {
    socket: PathBuf,
}

impl RemoteHost {
    /// Its socket, or on Windows the file that names its pipe. The file goes when the host ends.
    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// The host's process. The host is not asked, so this works for a suspended host too.
    pub async fn pid(&self) -> Option<u32> {
        sockets::pid(&self.socket).await
    }

    /// Who it is.
    pub async fn info(&self) -> Result<HostInfo> {
        self.fetch(Request::Describe).await
    }

    /// Puts a question to the handler that [`Control::answer`](crate::Control::answer) set.
    pub async fn ask<A: DeserializeOwned>(
        &self,
        topic: &str,
        question: &impl Serialize,
    ) -> Result<A> {
        self.call(topic, question).await?.receive().await
    }

    /// Opens a conversation with the handler that [`Control::converse`](crate::Control::converse)
    /// set. If there is none, the first [`Link::receive`] says so.
    pub async fn call(&self, topic: &str, opening: &impl Serialize) -> Result<Link> {
        let body = serde_json::to_value(opening).map_err(explain)?;
        self.send(Request::Topic { name: topic.into(), body }).await
    }

    async fn fetch<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.send(request).await?.receive().await
    }

    async fn send(&self, request: Request) -> Result<Link> {
        let line = link::line(&request)?;
        if line.len() > MAX_REQUEST_BYTES {
            let excess =
                format!("a request can hold {MAX_REQUEST_BYTES} bytes, not {}", line.len());
            return Err(Error::Backend(excess.into()));
        }
        let stream = sockets::connect(&self.socket).await.map_err(explain)?;
        let mut link = Link::new(stream, MAX_ANSWER_BYTES);
        link.write(&line).await?;
        Ok(link)
    }
}

#[async_trait]
impl JobOperator for RemoteHost {
    async fn list(&self) -> Result<Vec<JobView>> {
        self.fetch(Request::List).await
    }

    async fn get(&self, id: JobId) -> Result<JobView> {
        self.fetch(Request::Get { id }).await
    }

    /// The host caps each read, so a chunk can be shorter than the contract says.
    async fn read_at(&self, id: JobId, offset: u64, max_bytes: usize) -> Result<Chunk> {
        let mut link = self.send(Request::Read { id, offset, max_bytes }).await?;
        link.receive_chunk().await?.ok_or_else(|| explain(io::ErrorKind::InvalidData))
    }

    fn follow(&self, id: JobId, offset: u64) -> ChunkStream<'_> {
        let chunks = |link| {
            stream::try_unfold(link, async |mut link: Link| {
                Ok(link.receive_chunk().await?.map(|chunk| (chunk, link)))
            })
        };
        Box::pin(self.send(Request::Follow { id, offset }).map_ok(chunks).try_flatten_stream())
    }

    async fn watch(&self, id: JobId, until: Watch) -> Result<JobView> {
        self.fetch(Request::Watch { id, until }).await
    }

    async fn vitals(&self, id: JobId, min_silence: Duration) -> Result<Option<Vitals>> {
        self.fetch(Request::Vitals { id, min_silence }).await
    }

    async fn kill(&self, id: JobId, reason: Option<&str>) -> Result<Kill> {
        self.fetch(Request::Kill { id, reason: reason.map(str::to_owned) }).await
    }
}
