//! Reads a command's output.

use std::cell::Cell;
use std::future::poll_fn;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rustix::io::{Errno, ioctl_fionbio, read, retry_on_intr};
use tokio::net::unix::pipe::Receiver;
use tokio::task::yield_now;
use tokio::time::{sleep, timeout};

use crate::Mask;

const READ_BYTES: usize = 256 * 1024;
const CACHE_LINE_BYTES: usize = 64;
const QUIET_PIPE_BYTES: usize = 64 * 1024;
const BUSY_PIPE_BYTES: usize = 1024 * 1024;
/// Pipe pages count against a quota for the whole user, so a pipe that falls silent gives them back.
const SHRINK_AFTER: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(1);
const CHATTY_READS: usize = 16;

thread_local! {
    /// One buffer a thread, so that idle commands cost none.
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// The reading end of a command's output.
#[derive(Debug)]
pub struct Capture {
    source: Source,
    mask: Mask,
    _writer: Option<OwnedFd>,
}

#[derive(Debug)]
struct Source {
    pipe: Pipe,
    /// A terminal gives a few kibibytes a read, however much it holds.
    is_terminal: bool,
    is_grown: bool,
    relay: Option<Relay>,
}

/// A second pipe, for a flood. Copying out of a pipe locks its writer out, but moving the pages
/// here first takes no time, so the command and the host can then work side by side.
#[derive(Debug)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux moves pages"))]
struct Relay {
    reader: PipeReader,
    writer: PipeWriter,
}

/// How many relays there are.
static FLOODS: AtomicUsize = AtomicUsize::new(0);

impl Relay {
    fn new() -> Option<Self> {
        let (reader, writer) = io::pipe().ok().filter(|(end, _)| resize(end, BUSY_PIPE_BYTES))?;
        FLOODS.fetch_add(1, Ordering::Relaxed);
        Some(Self { reader, writer })
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        FLOODS.fetch_sub(1, Ordering::Relaxed);
    }
}

#[derive(Debug)]
enum Pipe {
    /// Every write wakes us.
    Watched(Receiver),
    /// Read once a tick. Waking us would cost a command that writes line by line most of its time.
    Polled(OwnedFd),
}

impl Capture {
    pub(crate) fn new(fd: OwnedFd, mask: Mask) -> io::Result<Self> {
        ioctl_fionbio(&fd, true)?;
        let source = Source {
            is_terminal: rustix::termios::isatty(&fd),
            pipe: Pipe::Watched(Receiver::from_owned_fd_unchecked(fd)?),
            is_grown: false,
            relay: None,
        };
        Ok(Self { source, mask, _writer: None })
    }

    /// Takes the writing end, once the command has its own. macOS discards a terminal's unread
    /// output when the last of those is closed.
    pub(crate) fn with_writer(self, writer: OwnedFd) -> Self {
        let is_needed = cfg!(any(target_os = "macos", process_table)) && self.source.is_terminal;
        Self { _writer: is_needed.then_some(writer), ..self }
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
        let Self { source, mask, .. } = self;
        let mut sink = |bytes: &[u8]| sink(&mask.apply(bytes));
        let pump = async {
            source.pump(&mut sink).await.ok();
            std::future::pending().await
        };
        let result = tokio::select! {
            biased;
            result = event => result,
            never = pump => never,
        };
        source.drain(&mut sink);
        result
    }
}

impl Source {
    /// Returns at the end of the output.
    async fn pump(&mut self, sink: &mut impl FnMut(&[u8])) -> io::Result<()> {
        let mut traffic = Traffic::new();
        loop {
            let Pipe::Watched(receiver) = &self.pipe else {
                self.poll_while_chatty(sink).await?;
                continue;
            };
            let read = self.next_read(receiver, sink);
            let len = if self.is_grown {
                timeout(SHRINK_AFTER, read).await.ok()
            } else {
                Some(read.await)
            };
            match len.transpose()? {
                None => (self.is_grown, self.relay) = (!resize(&self, QUIET_PIPE_BYTES), None),
                Some(0) => return Ok(()),
                Some(len) if traffic.is_chatty_after(len) && self.grow() => {
                    // With no descriptor to spare, it just stays watched.
                    if let Ok(fd) = self.as_fd().try_clone_to_owned() {
                        self.pipe = Pipe::Polled(fd);
                    }
                }
                Some(len) if len >= QUIET_PIPE_BYTES / 2 => {
                    if self.grow() && self.relay.is_none() {
                        self.relay = Relay::new();
                    }
                    // A flood must not hold up other jobs' tool calls.
                    yield_now().await;
                }
                Some(_) => {}
            }
        }
    }

    /// Goes back to watching once the command has paused, or is fast enough to fill the pipe.
    async fn poll_while_chatty(&mut self, sink: &mut impl FnMut(&[u8])) -> io::Result<()> {
        loop {
            sleep(TICK).await;
            if !(1..BUSY_PIPE_BYTES * 7 / 8).contains(&self.drain(sink))
                && let Ok(fd) = self.as_fd().try_clone_to_owned()
            {
                self.pipe = Pipe::Watched(Receiver::from_owned_fd_unchecked(fd)?);
                return Ok(());
            }
        }
    }

    /// Reads what is there now. It stops at what a pipe can hold, as a writer may be refilling it.
    fn drain(&self, sink: &mut impl FnMut(&[u8])) -> usize {
        let mut drained = 0;
        while drained < BUSY_PIPE_BYTES
            && let Ok(len @ 1..) = read_into(self, sink)
        {
            drained += len;
            if len < READ_BYTES && !self.is_terminal {
                break;
            }
        }
        drained
    }

    fn grow(&mut self) -> bool {
        self.is_grown = self.is_grown || resize(&self, BUSY_PIPE_BYTES);
        self.is_grown
    }

    async fn next_read(
        &self,
        receiver: &Receiver,
        sink: &mut impl FnMut(&[u8]),
    ) -> io::Result<usize> {
        loop {
            poll_fn(|cx| receiver.poll_read_ready(cx)).await?;
            match receiver.try_io(|| Ok(self.read(sink)?)) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
    }

    /// Leaves the relay empty.
    fn read(&self, sink: &mut impl FnMut(&[u8])) -> Result<usize, Errno> {
        #[cfg(target_os = "linux")]
        if let Some(Relay { reader, writer }) = &self.relay {
            // A tool call waits for each flood to take its turn, so the more there are, the shorter.
            let floods = FLOODS.load(Ordering::Relaxed);
            let turn = (BUSY_PIPE_BYTES / floods / floods).max(QUIET_PIPE_BYTES / 2);
            let flags = rustix::pipe::SpliceFlags::NONBLOCK;
            let moved =
                retry_on_intr(|| rustix::pipe::splice(self, None, writer, None, turn, flags))?;
            let mut left = moved;
            while left > 0 {
                left -= read_into(reader, sink)?;
            }
            return Ok(moved);
        }
        read_into(self, sink)
    }
}

/// The system may refuse, which only costs speed.
fn resize(_pipe: impl AsFd, _bytes: usize) -> bool {
    cfg_select! {
        target_os = "linux" => rustix::pipe::fcntl_setpipe_size(_pipe, _bytes).is_ok(),
        _ => false,
    }
}

/// The reads of the current tick.
struct Traffic {
    since: Instant,
    reads: usize,
    bytes: usize,
}

impl Traffic {
    fn new() -> Self {
        Self { since: Instant::now(), reads: 0, bytes: 0 }
    }

    /// Whether a tick has just passed with many reads, and few enough bytes for the pipe to hold.
    fn is_chatty_after(&mut self, len: usize) -> bool {
        if self.since.elapsed() < TICK {
            (self.reads, self.bytes) = (self.reads + 1, self.bytes + len);
            return false;
        }
        let tick = std::mem::replace(self, Self::new());
        tick.reads >= CHATTY_READS && tick.bytes < BUSY_PIPE_BYTES / 3
    }
}

fn read_into(fd: impl AsFd, sink: &mut impl FnMut(&[u8])) -> Result<usize, Errno> {
    let mut buffer = BUFFER.take();
    buffer.reserve_exact(CACHE_LINE_BYTES + READ_BYTES);
    // A large allocation starts 16 bytes into a page, and AMD's Zen 3 copies five times as slowly
    // from the start of one page to there.
    let skip = buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE_BYTES;
    let room = &mut buffer.spare_capacity_mut()[skip..][..READ_BYTES];
    let len = retry_on_intr(|| {
        let (bytes, _unused) = read(&fd, &mut *room)?;
        if !bytes.is_empty() {
            sink(bytes);
        }
        Ok(bytes.len())
    });
    BUFFER.set(buffer);
    len
}

impl AsFd for Capture {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.source.as_fd()
    }
}

impl AsFd for Source {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match &self.pipe {
            Pipe::Watched(receiver) => receiver.as_fd(),
            Pipe::Polled(fd) => fd.as_fd(),
        }
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use crate::{Launcher, Program};

    #[tokio::test]
    async fn nothing_is_lost_as_a_command_turns_from_chatter_to_a_flood_and_back() {
        let launcher = Launcher::new(Default::default());
        let script = "chat() { seq $1 $2 | dd obs=8 status=none; }
            chat 1 100000; seq 100001 1000000 | dd obs=1M status=none; chat 1000001 1100000";
        let command = launcher.prepare_unreviewed(Program::bash(script)).unwrap();
        let (mut tree, mut capture) = launcher.spawn(command).await.unwrap();
        let (mut output, stop) = (Vec::new(), jobs::CancellationToken::new());
        capture.during(|bytes| output.extend_from_slice(bytes), tree.gone(&stop)).await.unwrap();
        assert!(output == String::from_iter((1..=1_100_000).map(|n| format!("{n}\n"))).as_bytes());
    }
}
