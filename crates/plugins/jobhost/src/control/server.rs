//! The host's end. Each connection has a task of its own, so a stalled one holds up nothing.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::TryStreamExt;
use jobs::{Chunk, JobOperator, Kill, Watch};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::WriteHalf;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::sockets::{self, SocketFile};
use super::wire::{self, ChunkHead, HostInfo, Refusal, Request};
use crate::wake::Waker;

/// More wait in the kernel's queue, so observers cannot use up the descriptors that jobs need.
const MAX_CONNECTIONS: u32 = 256;
const MAX_REQUEST_BYTES: u64 = 64 * 1024;
const MAX_READ_BYTES: usize = 256 * 1024;
const MAX_LINGER: Duration = Duration::from_millis(500);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// What requests act on.
pub(crate) struct Service {
    pub(crate) info: Mutex<HostInfo>,
    pub(crate) operator: Arc<dyn JobOperator>,
    /// Set where an MCP client drives the host.
    pub(crate) waker: OnceLock<Arc<Waker>>,
}

impl Service {
    /// Says who drives this host, unless that is known.
    pub(crate) fn name_client(&self, name: impl FnOnce() -> Option<String>) {
        let mut info = self.info.lock();
        info.client = info.client.take().or_else(name);
    }

    /// Returns the answer, or the last one if earlier ones went to `peer`.
    async fn answer(&self, request: Request, peer: &mut WriteHalf<'_>) -> jobs::Result<Vec<u8>> {
        match request {
            Request::Describe => encode(&*self.info.lock()),
            Request::List => encode(self.operator.list().await?),
            Request::Get { id } => encode(self.operator.get(id).await?),
            Request::Read { id, offset, max_bytes } => {
                let max_bytes = max_bytes.min(MAX_READ_BYTES);
                encode_chunk(self.operator.read_at(id, offset, max_bytes).await?)
            }
            Request::Follow { id, offset } => {
                let mut chunks = self.operator.follow(id, offset);
                while let Some(chunk) = chunks.try_next().await? {
                    peer.write_all(&encode_chunk(chunk)?).await.map_err(backend)?;
                    // A fast observer of a flood must not hold up tool calls.
                    tokio::task::yield_now().await;
                }
                encode(None::<ChunkHead>)
            }
            Request::Watch { id, output_past } => {
                let until = output_past.map_or(Watch::Ending, Watch::OutputPast);
                encode(self.operator.watch(id, until).await?)
            }
            Request::Kill { id, reason } => {
                encode(self.operator.kill(id, reason.as_deref()).await? == Kill::Requested)
            }
            Request::Hook(report) => match self.waker.get() {
                Some(waker) => encode(waker.hear(report).await),
                None => encode(None::<String>),
            },
        }
    }
}

fn encode(answer: impl Serialize) -> jobs::Result<Vec<u8>> {
    wire::line(&Ok::<_, Refusal>(answer)).map_err(backend)
}

fn encode_chunk(Chunk { gap, offset, bytes, later_gaps }: Chunk) -> jobs::Result<Vec<u8>> {
    Ok([encode(ChunkHead { gap, offset, len: bytes.len(), later_gaps })?, bytes].concat())
}

fn backend(error: io::Error) -> jobs::Error {
    jobs::Error::Backend(error.into())
}

/// Listens until it is dropped.
pub(crate) struct Control {
    places: Arc<Semaphore>,
    _file: SocketFile,
    _accepting: AbortOnDropHandle<()>,
}

impl Control {
    pub(crate) fn listen(state_dir: &Path, service: Arc<Service>) -> io::Result<Self> {
        let (listener, file) = sockets::listen(state_dir)?;
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
        let accepting =
            tokio::spawn(accept(listener, Arc::clone(&places), service, state_dir.to_owned()));
        Ok(Self { places, _file: file, _accepting: AbortOnDropHandle::new(accepting) })
    }

    /// Gives those who follow a job that has just ended a moment to get the last of its output.
    pub(crate) async fn linger(&self) {
        // The listener holds one place for the next connection.
        let all_left = self.places.acquire_many(MAX_CONNECTIONS - 1);
        tokio::time::timeout(MAX_LINGER, all_left).await.ok();
    }
}

async fn accept(
    listener: UnixListener,
    places: Arc<Semaphore>,
    service: Arc<Service>,
    state_dir: PathBuf,
) {
    // Or the files of killed hosts would pile up for someone who never lists jobs.
    sockets::live_sockets(&state_dir).await.ok();
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) if sockets::is_from_this_user(&stream) => {
                let service = Arc::clone(&service);
                tokio::spawn(async move {
                    converse(stream, &service).await.ok();
                    drop(place);
                });
            }
            Ok(_) => tracing::info!("refused another user's connection to the control socket"),
            Err(_out_of_descriptors) => tokio::time::sleep(ACCEPT_RETRY).await,
        }
    }
}

async fn converse(mut stream: UnixStream, service: &Service) -> io::Result<()> {
    let (mut reader, mut writer) = stream.split();
    let mut line = Vec::new();
    BufReader::new((&mut reader).take(MAX_REQUEST_BYTES)).read_until(b'\n', &mut line).await?;
    let answer = match serde_json::from_slice(&line) {
        Ok(request) => tokio::select! {
            biased;
            _hung_up = reader.read_u8() => return Ok(()),
            answer = service.answer(request, &mut writer) => answer.map_err(Refusal::from),
        },
        Err(error) => Err(Refusal::Other(format!(
            "this host (jobhost {}) cannot read the request: {error}",
            env!("CARGO_PKG_VERSION")
        ))),
    };
    writer.write_all(&answer.or_else(|refusal| wire::line(&Err::<(), _>(refusal)))?).await
}
