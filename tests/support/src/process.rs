//! One process that a test has started.

use std::fs;
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use crate::eventually;

/// Whether the process with this pid runs. One that waits to be reaped does not.
pub fn is_alive(pid: impl std::fmt::Display) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// A process that is held by a pidfd, so that no signal can reach another.
#[derive(Debug)]
pub struct Process {
    /// Its number.
    pub pid: u32,
    pidfd: OwnedFd,
}

impl Process {
    /// It must be one that the test has started, and that has not been reaped.
    pub fn new(pid: u32) -> Self {
        let raw = Pid::from_raw(pid.try_into().unwrap()).unwrap();
        Self { pid, pidfd: pidfd_open(raw, PidfdFlags::empty()).unwrap() }
    }

    /// Whether it has yet to exit.
    pub fn is_alive(&self) -> bool {
        let mut exit = [PollFd::new(&self.pidfd, PollFlags::IN)];
        poll(&mut exit, Some(&Timespec::default())).unwrap() == 0
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        pidfd_send_signal(&self.pidfd, signal).unwrap();
    }

    /// Waits for it to exit.
    pub async fn ends(&self) {
        eventually("the process ends", async || !self.is_alive()).await;
    }

    /// Returns once it is dead.
    pub async fn kill(&self) {
        self.signal(Signal::KILL);
        self.ends().await;
    }

    /// Returns once it is suspended.
    pub async fn suspend(&self) {
        self.signal(Signal::STOP);
        eventually("the process is suspended", async || self.status("State") == "T").await;
    }

    /// The parent, which must be one of the launcher's helpers.
    pub fn helper_above(&self) -> Self {
        let parent = Self::new(self.status("PPid").parse().unwrap());
        assert_eq!(parent.status("Name"), "jobs-supervisor");
        parent
    }

    /// The first word of a field of `/proc/<pid>/status`.
    pub fn status(&self, name: &str) -> String {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid)).unwrap();
        let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value.unwrap().split_whitespace().next().unwrap().to_owned()
    }

    /// It changes whenever one of the threads has run.
    pub fn activity(&self) -> String {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid)).unwrap().flatten();
        let files = threads.flat_map(|thread| ["stat", "status"].map(|f| thread.path().join(f)));
        let text = String::from_iter(files.map(|file| fs::read_to_string(file).unwrap()));
        let counts = |line: &&str| line.contains(") ") || line.contains("ctxt_switches");
        text.lines().filter(counts).collect()
    }
}
