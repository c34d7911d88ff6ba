//! A host in another process.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use futures_util::{TryFutureExt, stream};
use jobs::{
    Chunk, ChunkStream, Error, JobId, JobOperator, JobView, Kill, Result, Watch, async_trait,
};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use super::sockets;
use super::wire::{self, ChunkHead, Refusal, Request};

/// No call has a deadline, and a suspended host answers none: callers set their own.
pub(crate) struct Remote {
    socket: PathBuf,
}

impl Remote {
    pub(crate) fn new(socket: PathBuf) -> Self {
        Self { socket }
    }

    /// The host's process. The kernel answers this, so it works for a suspended host too.
    pub(crate) async fn pid(&self) -> Option<u32> {
        sockets::connect(&self.socket).await.ok()?.peer_cred().ok()?.pid()?.try_into().ok()
    }

    /// `T` is the type that the request's variant names.
    pub(crate) async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.send(request).await?.next().await
    }

    async fn send(&self, request: Request) -> Result<Answers> {
        let mut stream = sockets::connect(&self.socket).await.map_err(explain)?;
        stream.write_all(&wire::line(&request).map_err(explain)?).await.map_err(explain)?;
        Ok(Answers(BufReader::new(stream)))
    }
}

struct Answers(BufReader<UnixStream>);

impl Answers {
    async fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = Vec::new();
        self.0.read_until(b'\n', &mut line).await.map_err(explain)?;
        let answer: Result<T, Refusal> = serde_json::from_slice(&line).map_err(explain)?;
        Ok(answer?)
    }

    async fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let Some(ChunkHead { gap, offset, len, later_gaps }) = self.next().await? else {
            return Ok(None);
        };
        let mut bytes = vec![0; len];
        self.0.read_exact(&mut bytes).await.map_err(explain)?;
        Ok(Some(Chunk { gap, offset, bytes, later_gaps }))
    }
}

fn explain(error: impl Into<io::Error>) -> Error {
    let error = error.into();
    Error::Backend(match error.kind() {
        ErrorKind::NotFound
        | ErrorKind::ConnectionRefused
        | ErrorKind::ConnectionReset
        | ErrorKind::BrokenPipe
        | ErrorKind::UnexpectedEof => "the host has ended".into(),
        _ => error.into(),
    })
}

#[async_trait]
impl JobOperator for Remote {
    async fn list(&self) -> Result<Vec<JobView>> {
        self.ask(Request::List).await
    }

    async fn get(&self, id: JobId) -> Result<JobView> {
        self.ask(Request::Get { id }).await
    }

    /// The host caps each read, so a chunk can be shorter than the contract says.
    async fn read_at(&self, id: JobId, offset: u64, max_bytes: usize) -> Result<Chunk> {
        let mut answers = self.send(Request::Read { id, offset, max_bytes }).await?;
        answers.next_chunk().await?.ok_or_else(|| explain(ErrorKind::InvalidData))
    }

    fn follow(&self, id: JobId, offset: u64) -> ChunkStream<'_> {
        let chunks = |answers| {
            stream::try_unfold(answers, async |mut answers: Answers| {
                Ok(answers.next_chunk().await?.map(|chunk| (chunk, answers)))
            })
        };
        Box::pin(self.send(Request::Follow { id, offset }).map_ok(chunks).try_flatten_stream())
    }

    async fn watch(&self, id: JobId, until: Watch) -> Result<JobView> {
        let output_past = match until {
            Watch::Ending => None,
            Watch::OutputPast(offset) => Some(offset),
        };
        self.ask(Request::Watch { id, output_past }).await
    }

    async fn kill(&self, id: JobId, reason: Option<&str>) -> Result<Kill> {
        let was_live = self.ask(Request::Kill { id, reason: reason.map(str::to_owned) }).await?;
        Ok(if was_live { Kill::Requested } else { Kill::AlreadyFinished })
    }
}
