//! The two byte streams that a client is on.

use std::fmt;

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) type Input = Box<dyn AsyncRead + Send + Unpin>;
pub(crate) type Output = Box<dyn AsyncWrite + Send + Unpin>;
/// How many bytes of the output the client has yet to read, as far as the system tells.
pub(crate) type Unread = Box<dyn Fn() -> u64 + Send + Sync>;

/// A way to one client, which carries a JSON message on each line.
pub struct Transport {
    pub(crate) input: Input,
    pub(crate) output: Output,
    pub(crate) unread: Unread,
}

impl Transport {
    /// Over any two streams.
    pub fn new(
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        Self { input: Box::new(input), output: Box::new(output), unread: Box::new(|| 0) }
    }

    /// Over this process's standard input and output, which nothing else may use.
    pub fn stdio() -> Self {
        let transport = Self::new(tokio::io::stdin(), tokio::io::stdout());
        #[cfg(unix)]
        let transport = unix::without_threads(transport);
        transport
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").finish_non_exhaustive()
    }
}

#[cfg(unix)]
mod unix {
    use std::io::{stdin, stdout};
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::net;

    use tokio::net::UnixStream;
    use tokio::net::unix::pipe::{Receiver, Sender};

    use super::Transport;

    /// tokio's standard streams hand each message to another thread, which only files and terminals
    /// need. Clients give pipes, or in Node's case sockets.
    pub(super) fn without_threads(mut stdio: Transport) -> Transport {
        if let Some(pipe) = copy(stdin()).and_then(|fd| Receiver::from_owned_fd(fd).ok()) {
            stdio.input = Box::new(pipe);
        } else if let Some(socket) = socket(stdin()) {
            stdio.input = Box::new(socket);
        }
        if let Some(pipe) = copy(stdout()).and_then(|fd| Sender::from_owned_fd(fd).ok()) {
            stdio.output = Box::new(pipe);
            stdio.unread = Box::new(|| rustix::io::ioctl_fionread(stdout()).unwrap_or(0));
        } else if let Some(socket) = socket(stdout()) {
            stdio.output = Box::new(socket);
        }
        stdio
    }

    fn copy(stream: impl AsFd) -> Option<OwnedFd> {
        stream.as_fd().try_clone_to_owned().ok()
    }

    fn socket(stream: impl AsFd) -> Option<UnixStream> {
        let socket = net::UnixStream::from(copy(stream)?);
        // This fails for anything but a Unix socket.
        socket.local_addr().ok()?;
        socket.set_nonblocking(true).ok()?;
        UnixStream::from_std(socket).ok()
    }
}
