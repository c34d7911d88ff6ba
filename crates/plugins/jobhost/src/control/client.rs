//! A host in another process.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use jobs::{Chunk, Error, JobId, JobOperator, JobView, Kill, Result, Watch, async_trait};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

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

    /// `T` is the type that the request's variant names.
    pub(crate) async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        Ok(self.ask_with_bytes(request).await?.0)
    }

    async fn ask_with_bytes<T: DeserializeOwned>(&self, request: Request) -> Result<(T, Vec<u8>)> {
        let (answer, bytes) = self.exchange(&request).await.map_err(|error| {
            Error::Backend(match error.kind() {
                ErrorKind::NotFound
                | ErrorKind::ConnectionRefused
                | ErrorKind::ConnectionReset
                | ErrorKind::BrokenPipe
                | ErrorKind::UnexpectedEof => "the host has ended".into(),
                _ => error.into(),
            })
        })?;
        Ok((answer?, bytes))
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        request: &Request,
    ) -> io::Result<(Result<T, Refusal>, Vec<u8>)> {
        let mut stream = BufReader::new(sockets::connect(&self.socket).await?);
        stream.write_all(&wire::line(request)?).await?;
        let (mut line, mut bytes) = (Vec::new(), Vec::new());
        stream.read_until(b'\n', &mut line).await?;
        stream.read_to_end(&mut bytes).await?;
        Ok((serde_json::from_slice(&line)?, bytes))
    }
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
        let (ChunkHead { gap, offset, later_gaps }, bytes) =
            self.ask_with_bytes(Request::Read { id, offset, max_bytes }).await?;
        Ok(Chunk { gap, offset, bytes, later_gaps })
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
