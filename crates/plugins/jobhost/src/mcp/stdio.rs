//! The stdio transport, which also tells when the input has ended.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net;

use rmcp::RoleServer;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::{StdioReader, StdioWriter, Transport, stdio_pipes};
use tokio::net::UnixStream;
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;

use super::surrogates::{Mended, mend};

pub(super) struct Stdio {
    inner: AsyncRwTransport<
        RoleServer,
        Mended<Either<UnixStream, StdioReader>>,
        Either<UnixStream, StdioWriter>,
    >,
    end_of_input: CancellationToken,
}

impl Stdio {
    pub(super) fn new(end_of_input: CancellationToken) -> Self {
        let (reader, writer) = stdio_pipes();
        let reader = socket(io::stdin()).map_or(Either::Right(reader), Either::Left);
        let writer = socket(io::stdout()).map_or(Either::Right(writer), Either::Left);
        Self { inner: AsyncRwTransport::new(mend(reader), writer), end_of_input }
    }
}

/// Node gives its children sockets, for which rmcp would hand each message to another thread.
fn socket(stream: impl AsFd) -> Option<UnixStream> {
    let socket = net::UnixStream::from(stream.as_fd().try_clone_to_owned().ok()?);
    // This fails for anything but a Unix socket.
    socket.local_addr().ok()?;
    socket.set_nonblocking(true).ok()?;
    UnixStream::from_std(socket).ok()
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let message = self.inner.receive().await;
        if message.is_none() {
            self.end_of_input.cancel();
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}
