//! The thread that answers for one tree. It sleeps until a process ends, unless a cap is set.

use std::io;
use std::os::windows::io::AsHandle;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedSender;

use super::create::Leader;
use super::handle::{Flag, is_signalled, wait_for_any};
use super::job_object::JobObject;
use super::member::Member;
use crate::Trouble;
use crate::command::Caps;
use crate::report::Report;

const POLL: Duration = Duration::from_millis(100);
/// A process can outlast its termination only while a driver holds it.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Watcher {
    pub(super) job: Arc<JobObject>,
    pub(super) leader: Leader,
    pub(super) caps: Caps,
    pub(super) stop: Arc<Flag>,
    pub(super) reports: UnboundedSender<Report>,
}

impl Watcher {
    pub(super) fn run(self) {
        let gone = self.until_gone().unwrap_or(Err(Trouble::Orphaned));
        // At most the console's host is left, unless the tree could not be watched.
        self.job.terminate();
        self.report(Report::Gone(gone));
    }

    fn until_gone(&self) -> io::Result<Result<(), Trouble>> {
        let (mut has_exited, mut killed_at) = (false, None::<Instant>);
        loop {
            // In this order, so that a command which has ended is not said to be stopped.
            let members = self.job.members()?;
            if !has_exited && let Some(exit) = self.leader.exit()? {
                has_exited = true;
                self.report(Report::Exited(exit));
                continue;
            }
            if has_exited && members.is_empty() {
                return Ok(Ok(()));
            }
            match killed_at {
                None => killed_at = self.cause_to_kill()?.map(|cause| self.kill(cause)),
                Some(at) if at.elapsed() > PATIENCE => {
                    return Ok(Err(Trouble::survivors(members.iter().map(Member::to_string))));
                }
                Some(_) => self.job.terminate(),
            }
            // The tree cannot be gone before any one of its processes is.
            let awaited = match has_exited {
                false => Some(self.leader.handle.as_handle()),
                true => members.iter().find_map(Member::handle),
            };
            let stop = killed_at.is_none().then(|| self.stop.as_handle());
            let must_poll = awaited.is_none() || stop.is_none() || self.caps != Caps::default();
            match Vec::from_iter(awaited.into_iter().chain(stop)) {
                handles if handles.is_empty() => std::thread::sleep(POLL),
                handles => _ = wait_for_any(&handles, must_poll.then_some(POLL))?,
            }
        }
    }

    fn cause_to_kill(&self) -> io::Result<Option<Report>> {
        if is_signalled(&*self.stop) {
            return Ok(Some(Report::Stopping { is_unclaimed: false }));
        }
        if self.caps == Caps::default() {
            return Ok(None);
        }
        let usage = self.job.usage()?;
        Ok(self.caps.excess(&usage, || Some(usage.resident_bytes)).map(Report::OverCap))
    }

    fn kill(&self, cause: Report) -> Instant {
        self.report(cause);
        self.job.terminate();
        Instant::now()
    }

    /// A failure means that the tree was dropped, which has also raised the flag.
    fn report(&self, report: Report) {
        self.reports.send(report).ok();
    }
}
