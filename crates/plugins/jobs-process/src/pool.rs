//! The helper processes of one launcher, as the host holds them.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::link::Link;
use crate::{helper, wire};

/// Supervisors kept for the next commands, which then need no fork: one for each of an agent's slots.
pub(crate) const MAX_IDLE_SUPERVISORS: usize = 10;
/// More would only wait for the one forker, and in a burst they can reuse the first supervisors.
const MAX_STARTS_AT_ONCE: usize = 4;
/// The starts ahead may be stuck, as on a file system that does not answer.
const MAX_WAIT_FOR_TURN: Duration = Duration::from_millis(250);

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
    /// Waits until few other starts are under way. Hold the result for the length of this one.
    pub(crate) async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        timeout(MAX_WAIT_FOR_TURN, self.turns.acquire()).await.ok()?.ok()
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

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn starts_that_are_stuck_hold_up_another_only_briefly() {
        let (pool, began) = (Pool::default(), Instant::now());
        let _stuck = join_all([(); MAX_STARTS_AT_ONCE].map(|()| pool.turn())).await;
        assert_eq!(began.elapsed(), Duration::ZERO);
        pool.turn().await;
        assert_eq!(began.elapsed(), MAX_WAIT_FOR_TURN);
    }
}
