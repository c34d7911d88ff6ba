//! Commands as jobs, which given a [`Home`] outlive their host.
//!
//! The home then holds all that a later host needs: a spool of the output, a FIFO that rings when
//! the spool grows, a socket that reaches the supervisor, and a journal for when that has gone.
//! A later host signals nothing on the journal's word, so after a reboot it cannot hit a reused pid.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jobs::{Home, JobHandle};
use jobs_spool::Segments;
use rustix::fs::{Mode, OFlags};

use crate::ending::Ending;
use crate::link::Link;
use crate::spawn::outlet;
use crate::supervised::Hold;
use crate::tree::Terms;
use crate::wire::{JOURNAL, Order, Streams};
use crate::{Capture, Command, Launcher, Mask, Monitor, SocketPath, Tree};

const SOCKET: &str = "socket";
const DOORBELL: &str = "doorbell";
const READ_BYTES: usize = 256 * 1024;

impl Launcher {
    /// As [`spawn`](Self::spawn). With a `home`, dropping the tree or losing the host leaves the
    /// command running, for [`Tree::reattach`] to find.
    pub(crate) async fn spawn_job(
        &self,
        command: Command,
        home: Option<&Home>,
    ) -> io::Result<(Tree, Feed)> {
        let Some(home) = home else {
            let (tree, capture) = self.spawn(command).await?;
            return Ok((tree, Feed { capture, spool: None }));
        };
        // Bound here, so that it answers for the command even while the order is still on its way.
        let listener = UnixListener::bind(&SocketPath::new(&home.dir.join(SOCKET))?)?;
        make_fifo(&home.dir.join(DOORBELL))?;
        let feed = Feed::from_spool(&home.dir, 0, false, Mask::of(&command.env))?;
        let (reader, writer) = outlet(&command)?;
        let streams = Streams::Spooled {
            dir: home.dir.clone(),
            max_bytes: home.max_output_bytes,
            max_unclaimed: home.max_unclaimed,
        };
        let fds = [writer.as_fd(), reader.as_fd(), listener.as_fd(), feed.capture.as_fd()];
        Ok((self.launch(command, streams, &fds).await?, feed))
    }
}

impl Tree {
    /// Finds a command that [`Launcher::spawn_job`] gave a home, whether it still runs or not.
    /// The feed goes on from `offset`. A visit does not renew the time that the command has left.
    pub(crate) fn reattach(
        home: &Home,
        offset: u64,
        is_visit: bool,
        terms: Terms,
    ) -> io::Result<(Self, Feed)> {
        let link = match UnixStream::connect(&SocketPath::new(&home.dir.join(SOCKET))?) {
            Ok(socket) => {
                socket.set_nonblocking(true).and_then(|()| Link::new(socket)).map(Some)?
            }
            Err(error) if is_nobody_there(&error) => None,
            Err(error) => return Err(error),
        };
        if let Some(link) = link.as_ref().filter(|_| !is_visit) {
            link.order(Order::Adopt);
        }
        // Missing if the last host died before it had started the command.
        make_fifo(&home.dir.join(DOORBELL)).ok();
        let feed = Feed::from_spool(&home.dir, offset, is_visit, terms.mask.clone())?;
        Ok((Self::found(link, home.dir.join(JOURNAL), terms), feed))
    }

    pub(crate) fn found(link: Option<Link>, journal: PathBuf, terms: Terms) -> Self {
        let mut ending = Ending::default();
        let mut tree = Self::new(Hold::found(link, journal, &mut ending), terms);
        tree.ending = ending;
        tree
    }
}

fn is_nobody_there(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused)
}

#[allow(unsafe_code)]
fn make_fifo(path: &Path) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the path ends in NUL. rustix has no wrapper for this on macOS.
    let result = unsafe { libc::mkfifo(path.as_ptr(), 0o600) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// A command's output on its way into a job.
#[derive(Debug)]
pub(crate) struct Feed {
    /// The output itself, or the spool's doorbell.
    capture: Capture,
    spool: Option<Spool>,
}

#[derive(Debug)]
struct Spool {
    dir: PathBuf,
    offset: u64,
    /// A visitor deletes nothing, as it may have failed to store what it read.
    is_visit: bool,
    mask: Mask,
}

impl Feed {
    fn from_spool(dir: &Path, offset: u64, is_visit: bool, mask: Mask) -> io::Result<Self> {
        // Open for writing too, so that it never reads as ended.
        let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let doorbell: OwnedFd = rustix::fs::open(dir.join(DOORBELL), flags, Mode::empty())?;
        let spool = Spool { dir: dir.to_owned(), offset, is_visit, mask };
        Ok(Self { capture: Capture::new(doorbell, Mask::default())?, spool: Some(spool) })
    }

    /// How much of a lasting command's output has been passed on.
    pub(crate) fn offset(&self) -> u64 {
        self.spool.as_ref().map_or(0, |spool| spool.offset)
    }

    /// How long ago a lasting command last printed, or else started.
    pub(crate) fn silence(&self) -> Duration {
        let rung = |spool: &Spool| spool.dir.join(DOORBELL).metadata().ok()?.modified().ok();
        self.spool.as_ref().and_then(rung).and_then(|at| at.elapsed().ok()).unwrap_or_default()
    }

    /// Appends output to `job`, as in [`Capture::during`].
    pub(crate) async fn during<T>(
        &mut self,
        job: &JobHandle,
        monitor: &Monitor,
        event: impl Future<Output = T>,
    ) -> T {
        let Some(spool) = &mut self.spool else {
            return self.capture.during(monitor.recorder(job), event).await;
        };
        // A ring can have gone to a host that is no more, so look before and after as well.
        spool.pass_on(job);
        let answer = |_rings: &[u8]| {
            let before = spool.offset;
            if spool.pass_on(job) && spool.offset > before {
                monitor.note_output();
            }
        };
        let result = self.capture.during(answer, event).await;
        if !spool.pass_on(job) && spool.is_visit {
            // Settling the job would delete output that a host can still take.
            return std::future::pending().await;
        }
        result
    }
}

impl Spool {
    /// Returns whether it worked. If not, the output is still there for the next try.
    fn pass_on(&mut self, job: &JobHandle) -> bool {
        let mut copy = || {
            let segments = Segments::list(&self.dir)?;
            while self.offset < segments.end() {
                let chunk = segments.read(self.offset..segments.end(), READ_BYTES)?;
                job.skip(chunk.gap);
                job.append_bytes(&self.mask.apply(&chunk.bytes));
                self.offset = chunk.end();
            }
            // A host's backend has stored it by now.
            if self.is_visit { Ok(()) } else { segments.release_before(self.offset) }
        };
        copy()
            .inspect_err(|error| job.update_progress(format!("its output cannot be read: {error}")))
            .is_ok()
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
