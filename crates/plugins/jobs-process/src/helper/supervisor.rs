//! Runs one command at a time, and answers for its whole tree.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, WaitStatus, getpid, wait};

use super::descendants::{self, Descendants};
use super::gauge::Gauge;
use super::keeper::Keeper;
use super::placeholders::Placeholders;
use super::report;
use super::spawn::spawn;
use super::stopper::Stopper;
use super::sys::{Waiter, resume_on_activity};
use crate::system::{Identity, MARK, OomScore, Roots, identify};
use crate::wire::{self, Order, Report, Run, Streams};
use crate::{Exit, Trouble};

pub(super) fn run(link: &UnixStream) -> io::Result<()> {
    let waiter = descendants::prepare().and_then(|()| Waiter::new()).inspect_err(|error| {
        report(link, &[Report::NotStarted(format!("cannot supervise a command: {error}"))]);
    })?;
    resume_on_activity(link);
    let (identity, oom_score) = (identify(getpid().as_raw_pid()), OomScore::new());
    while let Ok((order, fds)) = wire::receive(link) {
        // A stop can cross the report that the last tree is gone.
        let Order::Run(run) = order else { continue };
        let mut watch = Watch {
            host: Host::First(link),
            keeper: None,
            outputs: fds,
            placeholders: Placeholders::default(),
            has_exited: false,
            grace: Duration::from_millis(run.command.kill_grace_ms),
            is_nested: run.command.is_nested(),
            is_terminal: matches!(run.streams, Streams::Terminal(_)),
            gauge: Gauge::new(run.command.caps, identity),
            due_stop: None,
            stopper: None,
            reports: Vec::new(),
        };
        let (leader, descendants) = match watch.start(*run, identity, &oom_score) {
            Ok(started) => started,
            Err(cause) => {
                watch.finish(Report::NotStarted(cause));
                continue;
            }
        };
        let ending = watch.until_gone(leader, descendants, &waiter)?;
        let is_reusable = ending.is_ok();
        watch.finish(Report::Gone(ending));
        if !is_reusable {
            break;
        }
    }
    Ok(())
}

enum Host<'a> {
    First(&'a UnixStream),
    Later(UnixStream),
    Away,
}

impl Host<'_> {
    fn link(&self) -> Option<&UnixStream> {
        match self {
            Self::First(link) => Some(link),
            Self::Later(link) => Some(link),
            Self::Away => None,
        }
    }
}

struct Watch<'a> {
    host: Host<'a>,
    keeper: Option<Keeper>,
    outputs: Vec<OwnedFd>,
    placeholders: Placeholders,
    /// From then on a descendant may get the leader's pid.
    has_exited: bool,
    grace: Duration,
    is_terminal: bool,
    is_nested: bool,
    gauge: Gauge,
    /// Waits for the next reaping, so that a command which has ended is not said to be stopped.
    due_stop: Option<Report>,
    stopper: Option<Stopper>,
    /// Sent in one write, so that the usual ending wakes the host once.
    reports: Vec<Report>,
}

impl Watch<'_> {
    fn start(
        &mut self,
        mut run: Run,
        own: Option<Identity>,
        oom_score: &OomScore,
    ) -> Result<(Pid, Descendants), String> {
        if let Streams::Spooled { dir, max_bytes, max_unclaimed } = &run.streams {
            let keeper = Keeper::new(dir, *max_bytes, *max_unclaimed, &mut self.outputs);
            self.keeper = Some(keeper.map_err(|error| format!("cannot use {dir:?}: {error}"))?);
        }
        if let Some(own) = own {
            run.variables
                .add(MARK.as_ref(), own.mark().as_ref())
                .map_err(|error| error.to_string())?;
        }
        self.placeholders = Placeholders::hold(&run.command)?;
        let leader = oom_score.raised_for(|| spawn(&run, own, &mut self.outputs))?;
        let pid = leader.as_raw_pid();
        let roots =
            own.zip(identify(pid)).map(|(supervisor, command)| Roots { supervisor, command });
        self.reports.extend(roots.map(Report::Roots));
        self.reports.push(Report::Started { pid });
        Ok((leader, Descendants::of_command(roots)))
    }

    fn until_gone(
        &mut self,
        leader: Pid,
        mut descendants: Descendants,
        waiter: &Waiter,
    ) -> io::Result<Result<(), Trouble>> {
        loop {
            let is_any_left = descendants.are_left(self.reap(leader)?);
            // After reaping, so that an exit is never reported ahead of the output.
            if let Some(keeper) = &mut self.keeper {
                keeper.spool_output(&mut self.reports);
            }
            if !is_any_left {
                return Ok(Ok(()));
            }
            self.begin_any_stop();
            let step = self.stopper.as_mut().map(|stopper| stopper.step(descendants.roots()));
            self.flush();
            let timeout = match step {
                Some(Ok(timeout)) => Some(timeout),
                Some(Err(trouble)) => return Ok(Err(trouble)),
                None => descendants.time_left(),
            };
            self.sleep(waiter, timeout.into_iter().chain(self.gauge.time_left()).min())?;
        }
    }

    fn begin_any_stop(&mut self) {
        if let Some(stopping) = self.due_stop.take().filter(|_| self.stopper.is_none()) {
            self.stopper = Some(Stopper::new(self.grace, self.is_terminal).nested(self.is_nested));
            self.reports.push(stopping);
        }
        if let Some(excess) = self.gauge.excess() {
            // A runaway would use a grace period to grow.
            self.stopper = Some(Stopper::new(Duration::ZERO, self.is_terminal));
            self.reports.push(Report::OverCap(excess));
        }
    }

    /// Returns whether any child is left.
    fn reap(&mut self, leader: Pid) -> io::Result<bool> {
        loop {
            match wait(WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED) {
                Ok(Some((pid, status))) if pid == leader && !self.has_exited => {
                    let has_failed = exit_of(status).is_some_and(|exit| !exit.is_success());
                    if has_failed && self.stopper.is_none() && self.gauge.saw_oom_kill() {
                        self.reports.push(Report::OutOfMemory);
                    }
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

    fn sleep(&mut self, waiter: &Waiter, timeout: Option<Duration>) -> io::Result<()> {
        let keeper = self.keeper.as_ref();
        let Some(caller) = self.host.link().map(AsFd::as_fd).or(keeper.map(Keeper::listener))
        else {
            return self.discard_output(waiter, timeout);
        };
        let time_left = keeper.and_then(Keeper::time_left).filter(|_| self.stopper.is_none());
        let fds = Vec::from_iter([caller].into_iter().chain(keeper.and_then(Keeper::output)));
        if waiter.wait(&fds, timeout.into_iter().chain(time_left).min())?[0] {
            self.answer();
        }
        if time_left == Some(Duration::ZERO) {
            self.stop(true);
        }
        Ok(())
    }

    fn answer(&mut self) {
        let order = self.host.link().map(|link| wire::receive(link).map(|(order, _fds)| order));
        match (order, &mut self.keeper) {
            (None, keeper) => {
                self.host =
                    keeper.as_ref().and_then(Keeper::accept).map_or(Host::Away, Host::Later);
            }
            (Some(Ok(Order::Adopt)), Some(keeper)) => keeper.set_claimed(true),
            (Some(Ok(_stop)), _) => self.stop(false),
            (Some(Err(_)), Some(keeper)) => {
                keeper.set_claimed(false);
                self.host = Host::Away;
            }
            (Some(Err(_)), None) => {
                self.host = Host::Away;
                self.stop(false);
            }
        }
    }

    fn stop(&mut self, is_unclaimed: bool) {
        self.due_stop.get_or_insert(Report::Stopping { is_unclaimed });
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
        let reports = std::mem::take(&mut self.reports);
        if reports.is_empty() {
            return;
        }
        if let Some(keeper) = &mut self.keeper {
            keeper.record(&reports);
        }
        if let Some(link) = self.host.link() {
            report(link, &reports);
        }
    }

    fn finish(mut self, last: Report) {
        // First, so that a terminal is free by the time that its job has settled.
        self.outputs.clear();
        self.placeholders = Placeholders::default();
        self.reports.push(last);
        self.flush();
    }
}

pub(super) fn exit_of(status: WaitStatus) -> Option<Exit> {
    status.exit_status().map(Exit::Code).or(status.terminating_signal().map(Exit::Signal))
}
