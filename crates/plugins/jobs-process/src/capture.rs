//! Reads a command's output.

use std::cell::Cell;
use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::io::{Errno, ioctl_fionbio, read, retry_on_intr};
use tokio::net::unix::pipe::Receiver;

const READ_BYTES: usize = 256 * 1024;
const QUIET_PIPE_BYTES: usize = 64 * 1024;
const BUSY_PIPE_BYTES: usize = 1024 * 1024;
/// Pipe pages count against a quota for the whole user, so a pipe that falls silent gives them back.
const SHRINK_AFTER: Duration = Duration::from_secs(1);

thread_local! {
    /// One buffer a thread, so that idle commands cost none.
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// The reading end of a command's output.
#[derive(Debug)]
pub struct Capture {
    fd: Receiver,
    is_grown: bool,
}

impl Capture {
    pub(crate) fn new(fd: OwnedFd) -> io::Result<Self> {
        ioctl_fionbio(&fd, true)?;
        // Unchecked, because a terminal is no pipe but reads like one.
        Ok(Self { fd: Receiver::from_owned_fd_unchecked(fd)?, is_grown: false })
    }

    /// Passes output to `sink` until `event` resolves, and then all that was written before it did.
    ///
    /// It does not wait for the pipe to close, which a descendant can put off for ever. Cancel safe,
    /// if `event` is.
    pub async fn during<T>(
        &mut self,
        mut sink: impl FnMut(&[u8]),
        event: impl Future<Output = T>,
    ) -> T {
        let pump = async {
            self.pump(&mut sink).await;
            std::future::pending().await
        };
        let result = tokio::select! {
            biased;
            result = event => result,
            never = pump => never,
        };
        // Bounded by what a pipe can hold, because a writer may be refilling it.
        let mut drained = 0;
        while drained < BUSY_PIPE_BYTES
            && let Ok(len @ 1..) = read_into(&self.fd, &mut sink)
        {
            drained += len;
        }
        result
    }

    /// Returns at the end of the output.
    async fn pump(&mut self, sink: &mut impl FnMut(&[u8])) {
        loop {
            let read = self.read(sink);
            let len = if self.is_grown {
                tokio::time::timeout(SHRINK_AFTER, read).await.ok()
            } else {
                Some(read.await)
            };
            match len {
                None => self.resize(false),
                Some(Ok(0) | Err(_)) => return,
                Some(Ok(len)) if len >= QUIET_PIPE_BYTES / 2 => {
                    self.resize(true);
                    // A flood must not hold up other jobs' tool calls.
                    tokio::task::yield_now().await;
                }
                Some(Ok(_)) => {}
            }
        }
    }

    async fn read(&self, sink: &mut impl FnMut(&[u8])) -> io::Result<usize> {
        loop {
            poll_fn(|cx| self.fd.poll_read_ready(cx)).await?;
            match self.fd.try_io(|| Ok(read_into(&self.fd, sink)?)) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
    }

    /// The system may refuse, which only costs speed.
    fn resize(&mut self, grow: bool) {
        if std::mem::replace(&mut self.is_grown, grow) != grow {
            #[cfg(target_os = "linux")]
            rustix::pipe::fcntl_setpipe_size(
                &self.fd,
                if grow { BUSY_PIPE_BYTES } else { QUIET_PIPE_BYTES },
            )
            .ok();
        }
    }
}

fn read_into(fd: impl AsFd, sink: &mut impl FnMut(&[u8])) -> Result<usize, Errno> {
    let mut buffer = BUFFER.take();
    buffer.clear();
    buffer.reserve_exact(READ_BYTES);
    let len = retry_on_intr(|| read(&fd, rustix::buffer::spare_capacity(&mut buffer)));
    if !buffer.is_empty() {
        sink(&buffer);
    }
    BUFFER.set(buffer);
    len
}

impl AsFd for Capture {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}
