//! Forks a supervisor for each socket that the host sends, and stands in for any that dies.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, setsid, wait};

use super::descendants::{self, Descendants};
use super::report;
use super::stopper::Stopper;
use super::supervisor::{self, exit_of};
use super::sys::{self, Waiter};
use crate::limits::allow_open_files;
use crate::wire::{self, Report};
use crate::{Exit, Trouble};

#[derive(Default)]
struct Forker {
    supervisors: HashMap<Pid, Ward>,
    bereaved: Vec<(Ward, Exit)>,
    stopper: Option<Stopper>,
}

/// What it takes to stand in for a supervisor.
struct Ward {
    /// A copy of its socket, which keeps the host waiting until a dead one's tree is gone.
    link: UnixStream,
    descendants: Descendants,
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
    descendants::prepare().ok();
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
        wire::confirm_receipt(socket);
        let Some(link) = fds.pop().map(UnixStream::from) else { continue };
        match sys::fork() {
            Ok(Some(pid)) => {
                let descendants = Descendants::of_supervisor(pid);
                forker.supervisors.insert(pid, Ward { link, descendants });
            }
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
                    let ward = self.supervisors.remove(&pid).filter(|_| exit != Exit::Code(0));
                    self.bereaved.extend(ward.map(|ward| (ward, exit)));
                }
            }
        }
    }

    /// Kills what dead supervisors have left, then tells the host. Says how soon to call again.
    fn sweep(&mut self) -> Option<Duration> {
        if self.bereaved.is_empty() {
            return None;
        }
        let bereaved = self.bereaved.iter_mut().map(|(ward, _)| &mut ward.descendants);
        let orphans = descendants::orphans(bereaved, |pid| self.supervisors.contains_key(&pid));
        let mut trouble = None;
        if !orphans.is_empty() {
            let stopper = self.stopper.get_or_insert_with(|| Stopper::new(Duration::ZERO, false));
            match stopper.step(orphans) {
                Ok(timeout) => return Some(timeout),
                Err(survivors) => trouble = Some(survivors),
            }
        }
        self.stopper = None;
        for (ward, exit) in self.bereaved.drain(..) {
            let trouble = trouble.clone().unwrap_or(Trouble::SupervisorDied(exit));
            report(&ward.link, &[Report::Gone(Err(trouble))]);
        }
        None
    }
}
