//! One connection, at either end.

use std::io::{self, ErrorKind};

use jobs::{Chunk, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::sockets::{self, Stream};
use crate::wire::{MAX_CHUNK_BYTES, Refusal};

/// A conversation between a host and a client, in messages of any serde type.
///
/// See [`Control::converse`](crate::Control::converse). A message to a host holds at most 64 KiB
/// of JSON.
#[derive(Debug)]
pub struct Link {
    stream: BufReader<Stream>,
    /// What has come of the next line. It is kept here so that a read can be dropped.
    line: Vec<u8>,
    max_line_bytes: usize,
}

impl Link {
    pub(crate) fn new(stream: Stream, max_line_bytes: usize) -> Self {
        Self { stream: BufReader::new(stream), line: Vec::new(), max_line_bytes }
    }

    /// Sends a message. It waits while the other end is not reading.
    pub async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        self.write(&encode(message)?).await
    }

    /// Ends the conversation with an error, which the other end's [`receive`](Self::receive) returns.
    pub async fn refuse(mut self, error: Error) {
        if let Ok(line) = line(&Err::<(), Refusal>(error.into())) {
            self.write(&line).await.ok();
        }
    }

    /// The next message. It fails once the other end has left. Dropping the call loses nothing.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let message = self.read::<Result<T, Refusal>>().await;
        Ok(message.map_err(|error| match error.kind() {
            ErrorKind::InvalidData => Error::Backend(
                format!("cannot read the answer ({error}); restart a host of another version")
                    .into(),
            ),
            _ => explain(error),
        })??)
    }

    pub(crate) async fn read<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let room = self.max_line_bytes - self.line.len();
        (&mut self.stream).take(room as u64).read_until(b'\n', &mut self.line).await?;
        let line = std::mem::take(&mut self.line);
        match line.last() {
            Some(b'\n') => serde_json::from_slice(&line)
                .map_err(|error| io::Error::new(ErrorKind::InvalidData, error)),
            _ if line.len() < self.max_line_bytes => Err(ErrorKind::UnexpectedEof.into()),
            _ => Err(io::Error::other(format!("it is over {} bytes long", self.max_line_bytes))),
        }
    }

    pub(crate) async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.stream.write_all(bytes).await.map_err(explain)
    }

    /// `None` follows a job's last chunk.
    pub(crate) async fn receive_chunk(&mut self) -> Result<Option<Chunk>> {
        let Some((mut chunk, len)) = self.receive::<Option<(Chunk, usize)>>().await? else {
            return Ok(None);
        };
        let Chunk { gap, offset, .. } = chunk;
        if len > MAX_CHUNK_BYTES || gap > offset || offset.checked_add(len as u64).is_none() {
            return Err(Error::Backend("the host sent output that cannot exist".into()));
        }
        chunk.bytes = vec![0; len];
        self.stream.read_exact(&mut chunk.bytes).await.map_err(explain)?;
        Ok(Some(chunk))
    }

    /// Does `work`, unless the other end leaves or speaks first.
    pub(crate) async fn unless_left<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            _left = self.stream.read_u8() => Err(explain(ErrorKind::UnexpectedEof)),
            done = work => Ok(done),
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        sockets::hang_up(self.stream.get_ref());
    }
}

pub(crate) fn line(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message).map_err(explain)?;
    line.push(b'\n');
    Ok(line)
}

pub(crate) fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    line(&Ok::<_, Refusal>(message))
}

pub(crate) fn encode_chunk(mut chunk: Chunk) -> Result<Vec<u8>> {
    let bytes = std::mem::take(&mut chunk.bytes);
    Ok([encode(&(chunk, bytes.len()))?, bytes].concat())
}

/// Worded for the client, since a host has nobody to tell that its client has left.
pub(crate) fn explain(error: impl Into<io::Error>) -> Error {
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
