//! How a host on Windows holds a tree: through the thread that watches its job object.

use std::os::windows::io::OwnedHandle;
use std::sync::{Arc, Weak};
use std::{io, thread};

use tokio::sync::mpsc;

use super::create::Leader;
use super::handle::Flag;
use super::job_object::JobObject;
use super::ports::listened_on_by;
use super::watcher::Watcher;
use crate::ending::Ending;
use crate::report::Report;
use crate::system::{Usage, Waits};
use crate::{Command, Trouble};

#[derive(Debug)]
pub(crate) struct Hold {
    pid: u32,
    probe: Probe,
    stop: Arc<Flag>,
    reports: mpsc::UnboundedReceiver<Report>,
    gone: Option<Result<(), Trouble>>,
}

impl Hold {
    /// `streams` are the command's stdin, stdout and stderr.
    pub(super) fn start(command: &Command, streams: [OwnedHandle; 3]) -> io::Result<Self> {
        let (job, stop) = (Arc::new(JobObject::new()?), Arc::new(Flag::new()?));
        let leader = Leader::create(command, &job, streams)?;
        let (sender, reports) = mpsc::unbounded_channel();
        let probe = Probe(Arc::downgrade(&job));
        let hold = Self { pid: leader.pid, probe, stop: Arc::clone(&stop), reports, gone: None };
        let watcher = Watcher { job, leader, caps: command.caps, stop, reports: sender };
        thread::Builder::new().name("jobs-watcher".into()).spawn(|| watcher.run())?;
        Ok(hold)
    }

    pub(crate) fn pid(&self) -> i32 {
        self.pid.cast_signed()
    }

    pub(crate) fn probe(&self) -> Probe {
        self.probe.clone()
    }

    pub(crate) fn takes_orders(&self) -> bool {
        self.gone.is_none()
    }

    pub(crate) fn stop(&self) {
        self.stop.raise();
    }

    pub(crate) async fn next(&mut self, ending: &mut Ending) -> Report {
        if let Some(gone) = &self.gone {
            return Report::Gone(gone.clone());
        }
        let report = self.reports.recv().await.unwrap_or(Report::Gone(Err(Trouble::Orphaned)));
        ending.note(&report);
        if let Report::Gone(gone) = &report {
            self.gone = Some(gone.clone());
        }
        report
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.stop();
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Probe(Weak<JobObject>);

impl Probe {
    pub(crate) fn usage(&self) -> Option<Usage> {
        self.0.upgrade()?.usage().ok()
    }

    /// Windows does not tell who watches files.
    pub(crate) fn waits(&self, usage: &Usage) -> Waits {
        let is_ours = |pid: u32| usage.processes.iter().any(|each| each.pid == pid.cast_signed());
        Waits { ports: listened_on_by(is_ours), watches_files: false }
    }
}
