//! The host's end of a supervisor's socket.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::wire::{self, Order, Report};

#[derive(Debug)]
pub(crate) struct Link {
    /// Watched as a pipe's reading end is, or the host would wake each time that its order is read.
    socket: Receiver,
    received: Vec<u8>,
    /// The other end has closed without reading all that was sent.
    is_reset: bool,
}

impl Link {
    /// `socket` must not block.
    pub(crate) fn new(socket: UnixStream) -> io::Result<Self> {
        let socket = Receiver::from_owned_fd_unchecked(socket.into())?;
        Ok(Self { socket, received: Vec::new(), is_reset: false })
    }

    /// Takes the socket out of its runtime, which the next command may not share.
    pub(crate) fn into_socket(self) -> io::Result<UnixStream> {
        self.socket.into_nonblocking_fd().map(UnixStream::from)
    }

    /// It is no error if the other end has closed: the next report says why.
    pub(crate) async fn send(&mut self, frame: &[u8], fds: &[BorrowedFd<'_>]) -> io::Result<()> {
        self.send_all(frame, fds).await.or_else(|error| self.note_reset(error))
    }

    fn note_reset(&mut self, error: io::Error) -> io::Result<()> {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, NotConnected};
        if !matches!(error.kind(), BrokenPipe | ConnectionReset | NotConnected) {
            return Err(error);
        }
        self.is_reset = true;
        Ok(())
    }

    async fn send_all(&self, mut frame: &[u8], fds: &[BorrowedFd<'_>]) -> io::Result<()> {
        // The socket is empty, so this takes at least the first byte, and usually all.
        frame = &frame[wire::send_some(&self.socket, frame, fds)?..];
        if frame.is_empty() {
            return Ok(());
        }
        let socket = Sender::from_owned_fd_unchecked(self.socket.as_fd().try_clone_to_owned()?)?;
        while !frame.is_empty() {
            socket.writable().await?;
            match socket.try_io(|| wire::send_some(&socket, frame, &[])) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                sent => frame = &frame[sent?..],
            }
        }
        Ok(())
    }

    /// A failure means that the supervisor is gone, which the next report will show.
    pub(crate) fn order(&self, order: Order) {
        wire::encode(&[order]).and_then(|frame| wire::send_some(&self.socket, &frame, &[])).ok();
    }

    /// The next report, or `None` once the other end has closed. Cancel safe.
    pub(crate) async fn receive(&mut self) -> Option<Report> {
        loop {
            if let Some(report) = wire::decode(&mut self.received).ok()? {
                return Some(report);
            }
            match self.socket.read_buf(&mut self.received).await {
                Ok(0) => return None,
                Ok(_) => {}
                Err(error) => self.note_reset(error).ok()?,
            }
        }
    }

    /// Waits for the other end to close, and says whether it left an order unread.
    pub(crate) async fn closed_unread(mut self) -> bool {
        while self.receive().await.is_some() {}
        self.is_reset
    }
}
