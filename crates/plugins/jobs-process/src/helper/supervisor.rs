//! Runs one command at a time, and answers for its whole tree.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, WaitStatus, wait};

use super::descendants::{Search, adopt_orphans, roots};
use super::report;
use super::spawn::spawn;
use super::stopper::Stopper;
use super::sys::Waiter;
use crate::wire::{self, Order, Report, Streams};
use crate::{Exit, Trouble};

/// Where descendants are not our children, nothing signals their end.
const STRANGER_POLL: Duration = Duration::from_millis(100);

pub(super) fn run(link: &UnixStream) -> io::Result<()> {
    let waiter = adopt_orphans().and_then(|()| Waiter::new()).inspect_err(|error| {
        report(link, &[Report::NotStarted(format!("cannot supervise a command: {error}"))]);
    })?;
    while let Ok((order, mut fds)) = wire::receive(link) {
        // A stop can cross the report that the last tree is gone.
        let Order::Run(command, streams) = order else { continue };
        let leader = match spawn(&command, &streams, &mut fds) {
            Ok(leader) => leader,
            Err(cause) => {
                report(link, &[Report::NotStarted(cause)]);
                continue;
            }
        };
        report(link, &[Report::Started { pid: leader.as_raw_pid() }]);
        let mut watch = Watch {
            host: Some(link),
            outputs: fds,
            leader,
            has_exited: false,
            grace: Duration::from_millis(command.kill_grace_ms),
            is_terminal: matches!(streams, Streams::Terminal(_)),
            stopper: None,
            reports: Vec::new(),
        };
        drop(command);
        let ending = watch.until_gone(&waiter)?;
        let is_reusable = ending.is_ok();
        watch.finish(ending);
        if !is_reusable {
            break;
        }
    }
    Ok(())
}

struct Watch<'a> {
    host: Option<&'a UnixStream>,
    outputs: Vec<OwnedFd>,
    leader: Pid,
    /// From then on a descendant may get the leader's pid.
    has_exited: bool,
    grace: Duration,
    is_terminal: bool,
    stopper: Option<Stopper>,
    /// Sent in one write, so that the usual ending wakes the host once.
    reports: Vec<Report>,
}

impl Watch<'_> {
    fn until_gone(&mut self, waiter: &Waiter) -> io::Result<Result<(), Trouble>> {
        let search = Search::Command(self.leader);
        loop {
            let has_children = self.reap()?;
            if !has_children && (cfg!(target_os = "linux") || roots(search).is_empty()) {
                return Ok(Ok(()));
            }
            self.flush();
            let timeout = match self.stopper.as_mut().map(|stopper| stopper.step(search)) {
                Some(Ok(timeout)) => Some(timeout),
                Some(Err(trouble)) => return Ok(Err(trouble)),
                None => (!has_children).then_some(STRANGER_POLL),
            };
            match self.host {
                Some(host) => self.await_order(host, waiter, timeout)?,
                None => self.discard_output(waiter, timeout)?,
            }
        }
    }

    /// Returns whether any child is left.
    fn reap(&mut self) -> io::Result<bool> {
        loop {
            match wait(WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED) {
                Ok(Some((pid, status))) if pid == self.leader && !self.has_exited => {
                    self.reports.push(match exit_of(status) {
                        Some(exit) => Report::Exited(exit),
                        None if status.stopped() => Report::Suspended,
                        None => Report::Resumed,
                    });
                    self.has_exited = exit_of(status).is_some();
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return Ok(true),
                Err(Errno::CHILD) => return Ok(false),
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn await_order(
        &mut self,
        host: &UnixStream,
        waiter: &Waiter,
        timeout: Option<Duration>,
    ) -> io::Result<()> {
        if waiter.wait(&[host.as_fd()], timeout)?[0] {
            if wire::receive::<Order>(host).is_err() {
                self.host = None;
            }
            // The only order that can come now is to stop, and losing the host means the same.
            self.stopper.get_or_insert_with(|| Stopper::new(self.grace, self.is_terminal));
        }
        Ok(())
    }

    fn discard_output(&mut self, waiter: &Waiter, timeout: Option<Duration>) -> io::Result<()> {
        let fds = Vec::from_iter(self.outputs.iter().map(AsFd::as_fd));
        let mut ready = waiter.wait(&fds, timeout)?.into_iter();
        self.outputs.retain(|fd| {
            let read = || rustix::io::read(fd, &mut vec![0; 64 * 1024]);
            ready.next() != Some(true) || matches!(read(), Ok(1..) | Err(Errno::AGAIN))
        });
        Ok(())
    }

    fn flush(&mut self) {
        if let Some(host) = self.host.filter(|_| !self.reports.is_empty()) {
            report(host, &self.reports);
        }
        self.reports.clear();
    }

    fn finish(mut self, ending: Result<(), Trouble>) {
        // First, so that a terminal is free by the time that its job has settled.
        self.outputs.clear();
        self.reports.push(Report::Gone(ending));
        self.flush();
    }
}

pub(super) fn exit_of(status: WaitStatus) -> Option<Exit> {
    status.exit_status().map(Exit::Code).or(status.terminating_signal().map(Exit::Signal))
}
