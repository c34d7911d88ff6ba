//! The helper processes of one launcher, as the host holds them.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::pin::pin;
use std::process::Child;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::link::Link;
use crate::{helper, wire};

/// Supervisors kept for the next commands, which then need no fork: one for each of an agent's slots.
pub(crate) const MAX_IDLE_SUPERVISORS: usize = 10;
/// More would only wait for the one forker, and in a burst they can reuse the first supervisors.
const MAX_STARTS_AT_ONCE: usize = 4;
/// A start that takes longer is stuck on something of its own, and must not hold up others.
const MAX_TURN: Duration = Duration::from_millis(20);

#[derive(Clone, Debug)]
pub(crate) struct Pool {
    helpers: Arc<Mutex<Helpers>>,
    turns: Arc<Semaphore>,
}

impl Default for Pool {
    fn default() -> Self {
        Self { helpers: Arc::default(), turns: Arc::new(Semaphore::new(MAX_STARTS_AT_ONCE)) }
    }
}

impl Pool {
    /// Runs `start` once few others are under way.
    pub(crate) async fn in_turn<T>(&self, start: impl Future<Output = T>) -> T {
        let (turn, mut start) = (self.turns.acquire().await, pin!(start));
        let in_time = timeout(MAX_TURN, &mut start).await;
        drop(turn);
        match in_time {
            Ok(started) => started,
            Err(_elapsed) => start.await,
        }
    }

    pub(crate) fn supervisor(&self) -> io::Result<Link> {
        Link::new(self.helpers.lock().supervisor()?)
    }

    /// Takes back a supervisor whose tree is gone.
    pub(crate) fn recycle(&self, link: Link) {
        let mut helpers = self.helpers.lock();
        if helpers.idle.len() < MAX_IDLE_SUPERVISORS {
            helpers.idle.extend(link.into_socket());
        }
    }

    /// A command can suspend the helpers. The forker resumes the supervisors, and this the forker.
    pub(crate) fn resume(&self) {
        if let Some(forker) = &mut self.helpers.lock().forker {
            forker.resume();
        }
    }
}

#[derive(Debug, Default)]
struct Helpers {
    forker: Option<Forker>,
    idle: Vec<UnixStream>,
}

impl Helpers {
    /// An idle supervisor, or else a new one.
    fn supervisor(&mut self) -> io::Result<UnixStream> {
        self.forker.take_if(|forker| !forker.resume());
        if let Some(idle) = self.idle.pop() {
            return Ok(idle);
        }
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        // A forker that is dying has closed its socket, but cannot be reaped yet.
        if self.forker.as_ref().is_none_or(|forker| forker.fork(&theirs).is_err()) {
            self.forker.insert(Forker::start()?).fork(&theirs)?;
        }
        Ok(ours)
    }
}

#[derive(Debug)]
struct Forker {
    socket: UnixStream,
    process: Option<Child>,
}

impl Forker {
    fn start() -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let process = helper::start(theirs).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot start the process supervisor: {error}"))
        })?;
        Ok(Self { socket, process: Some(process) })
    }

    fn fork(&self, link: &UnixStream) -> io::Result<()> {
        wire::send_some(&self.socket, &wire::encode(&[()])?, &[link.as_fd()])?;
        wire::await_receipt(&self.socket)
    }

    /// Returns whether it is still there. A child that is not reaped yet keeps its pid.
    fn resume(&mut self) -> bool {
        self.process.as_mut().is_some_and(|process| {
            matches!(process.try_wait(), Ok(None))
                && kill_process(Pid::from_child(process), Signal::CONT).is_ok()
        })
    }
}

impl Drop for Forker {
    fn drop(&mut self) {
        if self.resume()
            && let Some(mut process) = self.process.take()
        {
            // It ends only after its last tree, which must not block the caller.
            std::thread::Builder::new().spawn(move || process.wait()).ok();
        }
    }
}
