//! Forks a supervisor for each socket that the host sends, and stands in for any that dies.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, setsid, wait};

use super::descendants::{Search, adopt_orphans, roots};
use super::report;
use super::stopper::Stopper;
use super::supervisor::{self, exit_of};
use super::sys::{self, Waiter};
use crate::limits::allow_open_files;
use crate::wire::{self, Report};
use crate::{Exit, Trouble};

#[derive(Default)]
struct Forker {
    /// A copy of each supervisor's socket. It keeps the host waiting until a dead one's tree is gone.
    supervisors: HashMap<Pid, UnixStream>,
    bereaved: Vec<(UnixStream, Exit)>,
    stopper: Option<Stopper>,
}

/// Commands get `open_files` as their soft limit.
pub(super) fn run(open_files: u64) -> io::Result<()> {
    sys::close_inherited_fds()?;
    allow_open_files(u64::MAX);
    let mut host = Some(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    // Out of reach of whatever is sent to the host's group or terminal.
    setsid()?;
    rustix::process::chdir("/")?;
    // If this fails it fails in each supervisor too, which can tell the host why.
    adopt_orphans().ok();
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::CONT))?;

    let (mut forker, waiter) = (Forker::default(), Waiter::new()?);
    loop {
        forker.reap();
        let timeout = forker.sweep();
        if host.is_none() && forker.supervisors.is_empty() && timeout.is_none() {
            return Ok(());
        }
        let ready = waiter.wait(&Vec::from_iter(host.as_ref().map(AsFd::as_fd)), timeout)?;
        let Some(socket) = host.as_ref().filter(|_| ready[0]) else { continue };
        let Ok(((), mut fds)) = wire::receive(socket) else {
            host = None;
            continue;
        };
        let Some(link) = fds.pop().map(UnixStream::from) else { continue };
        match sys::fork() {
            Ok(Some(pid)) => drop(forker.supervisors.insert(pid, link)),
            Ok(None) => {
                drop((waiter, forker, host));
                allow_open_files(open_files);
                return supervisor::run(&link);
            }
            Err(error) => report(&link, &[Report::NotStarted(format!("cannot fork: {error}"))]),
        }
    }
}

impl Forker {
    fn reap(&mut self) {
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            match exit_of(status) {
                None if self.supervisors.contains_key(&pid) => {
                    kill_process(pid, Signal::CONT).ok();
                }
                None => {}
                Some(exit) => {
                    let link = self.supervisors.remove(&pid).filter(|_| exit != Exit::Code(0));
                    self.bereaved.extend(link.map(|link| (link, exit)));
                }
            }
        }
    }

    /// Kills what dead supervisors have left, then tells the host. Says how soon to call again.
    fn sweep(&mut self) -> Option<Duration> {
        if self.bereaved.is_empty() {
            return None;
        }
        let is_orphan = |pid| !self.supervisors.contains_key(&pid);
        let search = Search::Children(&is_orphan);
        let mut trouble = (!cfg!(target_os = "linux")).then_some(Trouble::Unsupervised);
        if !roots(search).is_empty() {
            match self
                .stopper
                .get_or_insert_with(|| Stopper::new(Duration::ZERO, false))
                .step(search)
            {
                Ok(timeout) => return Some(timeout),
                Err(survivors) => trouble = Some(survivors),
            }
        }
        self.stopper = None;
        for (link, exit) in self.bereaved.drain(..) {
            let trouble = trouble.clone().unwrap_or(Trouble::SupervisorDied(exit));
            report(&link, &[Report::Gone(Err(trouble))]);
        }
        None
    }
}
