//! A supervisor's extra duties for a command that outlives its host.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::buffer::spare_capacity;
use rustix::io::{Errno, ioctl_fionbio, ioctl_fionread, read, write};

use super::sys::resume_on_activity;
use crate::wire::{self, JOURNAL, Report};

const READ_BYTES: usize = 64 * 1024;
/// More than a terminal can hold. It admits to only the first part of that.
const TERMINAL_BYTES: u64 = 128 * 1024;
/// The clock that times a sleep stands still while the machine does, and the deadline must not.
const MAX_SLEEP: Duration = Duration::from_secs(600);

pub(super) struct Keeper {
    /// Gone once every writer has closed it.
    output: Option<OwnedFd>,
    /// How much to try to read, even if less is said to be waiting.
    min_read: u64,
    buffer: Vec<u8>,
    spool: jobs_spool::Writer,
    offset: u64,
    has_lost_output: bool,
    doorbell: OwnedFd,
    listener: UnixListener,
    journal: File,
    /// What the journal holds, for each host that connects.
    history: Vec<Report>,
    max_unclaimed: Duration,
    unclaimed_since: Option<SystemTime>,
}

impl Keeper {
    /// Takes its three descriptors from the end of `fds`.
    pub(super) fn new(
        dir: &Path,
        max_bytes: u64,
        max_unclaimed: Duration,
        fds: &mut Vec<OwnedFd>,
    ) -> io::Result<Self> {
        let mut take = || fds.pop().ok_or(Errno::MFILE);
        let (doorbell, listener, output) = (take()?, UnixListener::from(take()?), take()?);
        ioctl_fionbio(&output, true)?;
        listener.set_nonblocking(true)?;
        resume_on_activity(&listener);
        Ok(Self {
            min_read: if rustix::termios::isatty(&output) { TERMINAL_BYTES } else { 1 },
            output: Some(output),
            buffer: Vec::with_capacity(READ_BYTES),
            spool: jobs_spool::Writer::new(dir.to_owned(), max_bytes),
            offset: 0,
            has_lost_output: false,
            doorbell,
            listener,
            journal: jobs_spool::append_privately(dir.join(JOURNAL))?,
            history: Vec::new(),
            max_unclaimed,
            unclaimed_since: None,
        })
    }

    pub(super) fn listener(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }

    pub(super) fn output(&self) -> Option<BorrowedFd<'_>> {
        self.output.as_ref().map(AsFd::as_fd)
    }

    /// Spools all that has been written so far. The first failure to do so is added to `reports`.
    pub(super) fn spool_output(&mut self, reports: &mut Vec<Report>) {
        let Some(output) = &self.output else { return };
        let (start, waiting) = (self.offset, ioctl_fionread(output).unwrap_or(0));
        while self.offset - start < waiting.max(self.min_read) {
            self.buffer.clear();
            match read(output, spare_capacity(&mut self.buffer)) {
                Ok(1..) => {}
                Err(Errno::AGAIN) => break,
                Ok(0) | Err(_) => {
                    self.output = None;
                    break;
                }
            }
            if let Err(error) = self.spool.write(self.offset, &self.buffer)
                && !std::mem::replace(&mut self.has_lost_output, true)
            {
                reports.push(Report::LostOutput(error.to_string()));
            }
            self.offset += self.buffer.len() as u64;
        }
        if self.offset > start {
            // If it is full, it is ringing already.
            write(&self.doorbell, &[0]).ok();
        }
    }

    /// Comes before the host is told, so that what one host has seen the next sees too.
    pub(super) fn record(&mut self, reports: &[Report]) {
        let known = self.history.len();
        let is_lasting = |report: &&Report| !matches!(report, Report::Suspended | Report::Resumed);
        self.history.extend(reports.iter().filter(is_lasting).cloned());
        // On a full disk, the host that is there still hears.
        wire::encode(&self.history[known..])
            .and_then(|frames| self.journal.write_all(&frames))
            .ok();
    }

    /// A host that has connected, now brought up to date.
    pub(super) fn accept(&self) -> Option<UnixStream> {
        let (host, _address) = self.listener.accept().ok()?;
        // On macOS it takes after the listener.
        host.set_nonblocking(false).ok()?;
        resume_on_activity(&host);
        super::report(&host, &self.history);
        Some(host)
    }

    pub(super) fn set_claimed(&mut self, is_claimed: bool) {
        let since = self.unclaimed_since.unwrap_or_else(SystemTime::now);
        self.unclaimed_since = (!is_claimed).then_some(since);
    }

    /// How long to sleep while unclaimed. Zero means that the time is up.
    pub(super) fn time_left(&self) -> Option<Duration> {
        let unclaimed = self.unclaimed_since?.elapsed().unwrap_or_default();
        Some(self.max_unclaimed.saturating_sub(unclaimed).min(MAX_SLEEP))
    }
}
