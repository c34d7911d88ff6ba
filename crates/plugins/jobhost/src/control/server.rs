//! The host's end. Each connection has a task of its own, so a stalled one holds up nothing.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jobs::{Chunk, JobOperator, Kill, Watch};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::sockets::{self, SocketFile};
use super::wire::{self, ChunkHead, HostInfo, Refusal, Request};

/// More wait in the kernel's queue, so observers cannot use up the descriptors that jobs need.
const MAX_CONNECTIONS: usize = 256;
const MAX_REQUEST_BYTES: u64 = 64 * 1024;
const MAX_READ_BYTES: usize = 256 * 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// What requests act on.
pub(crate) struct Service {
    pub(crate) info: Mutex<HostInfo>,
    pub(crate) operator: Arc<dyn JobOperator>,
}

impl Service {
    /// Says who drives this host, unless that is known.
    pub(crate) fn name_client(&self, name: impl FnOnce() -> Option<String>) {
        let mut info = self.info.lock();
        info.client = info.client.take().or_else(name);
    }

    async fn answer(&self, request: Request) -> jobs::Result<Vec<u8>> {
        match request {
            Request::Describe => encode(&*self.info.lock()),
            Request::List => encode(self.operator.list().await?),
            Request::Get { id } => encode(self.operator.get(id).await?),
            Request::Read { id, offset, max_bytes } => {
                let Chunk { gap, offset, bytes, later_gaps } =
                    self.operator.read_at(id, offset, max_bytes.min(MAX_READ_BYTES)).await?;
                Ok([encode(ChunkHead { gap, offset, later_gaps })?, bytes].concat())
            }
            Request::Watch { id, output_past } => {
                let until = output_past.map_or(Watch::Ending, Watch::OutputPast);
                encode(self.operator.watch(id, until).await?)
            }
            Request::Kill { id, reason } => {
                encode(self.operator.kill(id, reason.as_deref()).await? == Kill::Requested)
            }
        }
    }
}

fn encode(answer: impl Serialize) -> jobs::Result<Vec<u8>> {
    wire::line(&Ok::<_, Refusal>(answer)).map_err(|error| jobs::Error::Backend(error.into()))
}

/// Listens until it is dropped.
pub(crate) struct Control {
    _file: SocketFile,
    _accepting: AbortOnDropHandle<()>,
}

impl Control {
    pub(crate) fn listen(state_dir: &Path, service: Arc<Service>) -> io::Result<Self> {
        let (listener, file) = sockets::listen(state_dir)?;
        let accepting = tokio::spawn(accept(listener, service, state_dir.to_owned()));
        Ok(Self { _file: file, _accepting: AbortOnDropHandle::new(accepting) })
    }
}

async fn accept(listener: UnixListener, service: Arc<Service>, state_dir: PathBuf) {
    // Or the files of killed hosts would pile up for someone who never lists jobs.
    sockets::live_sockets(&state_dir).await.ok();
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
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
    let mut line = Vec::new();
    BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).read_until(b'\n', &mut line).await?;
    let answer = match serde_json::from_slice(&line) {
        Ok(request) => tokio::select! {
            biased;
            _hung_up = stream.read_u8() => return Ok(()),
            answer = service.answer(request) => answer.map_err(Refusal::from),
        },
        Err(error) => Err(Refusal::Other(format!(
            "this host (jobhost {}) cannot read the request: {error}",
            env!("CARGO_PKG_VERSION")
        ))),
    };
    stream.write_all(&answer.or_else(|refusal| wire::line(&Err::<(), _>(refusal)))?).await
}
