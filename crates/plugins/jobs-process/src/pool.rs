//! The helper processes of one launcher, as the host holds them.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use crate::link::Link;
use crate::{helper, wire};

/// Supervisors kept for the next commands, which then need no fork.
pub(crate) const MAX_IDLE_SUPERVISORS: usize = 2;

#[derive(Clone, Debug, Default)]
pub(crate) struct Pool(Arc<Mutex<Helpers>>);

impl Pool {
    pub(crate) fn supervisor(&self) -> io::Result<Link> {
        Link::new(self.0.lock().supervisor()?)
    }

    /// Takes back a supervisor whose tree is gone.
    pub(crate) fn recycle(&self, link: Link) {
        let mut helpers = self.0.lock();
        if helpers.idle.len() < MAX_IDLE_SUPERVISORS {
            helpers.idle.extend(link.into_socket());
        }
    }

    /// A command can suspend the helpers. The forker resumes the supervisors, and this the forker.
    pub(crate) fn resume(&self) {
        if let Some(forker) = &mut self.0.lock().forker {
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
