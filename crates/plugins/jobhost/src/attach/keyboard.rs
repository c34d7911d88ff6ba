//! Keys as the terminal sends them.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::net::unix::pipe;

const MAX_READ_BYTES: usize = 4096;

/// No thread waits on the terminal, so once this is dropped it takes no more keys.
pub(super) struct Keyboard(pipe::Receiver);

impl Keyboard {
    pub(super) fn new() -> io::Result<Self> {
        // Unchecked, because the check would make it non-blocking for the person's shell too.
        pipe::Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?).map(Self)
    }

    /// `None` once the terminal has closed. Cancel safe.
    pub(super) async fn read(&self) -> Option<Vec<u8>> {
        loop {
            self.0.readable().await.ok()?;
            match self.0.try_io(|| self.read_if_ready()) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                read => return read.ok().filter(|keys| !keys.is_empty()),
            }
        }
    }

    fn read_if_ready(&self) -> io::Result<Vec<u8>> {
        if poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&Timespec::default()))? == 0 {
            return Err(ErrorKind::WouldBlock.into());
        }
        let mut keys = vec![0; MAX_READ_BYTES];
        let len = rustix::io::read(&self.0, &mut keys)?;
        keys.truncate(len);
        Ok(keys)
    }
}
