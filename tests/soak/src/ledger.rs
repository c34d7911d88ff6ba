//! One owner's own account of its jobs, kept apart from the registry's.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use jobs::{Agent, AgentId, Change, JobId, JobView, Lane, Listener, Notice, NoticeKind, Status};
use parking_lot::Mutex;
use tool_jobs::Inbox;

/// How often each thing happened.
#[derive(Default)]
pub(crate) struct Tally(BTreeMap<&'static str, usize>);

impl Tally {
    pub(crate) fn count(&mut self, what: &'static str) {
        *self.0.entry(what).or_default() += 1;
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(what, times)| *self.0.entry(what).or_default() += times);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(what, times)| writeln!(f, "{times:>10} {what}"))
    }
}

#[derive(Debug, Default)]
struct Entry {
    changes: Vec<Change>,
    ending: Option<Status>,
    deliveries: usize,
    was_killed_by_owner: bool,
    is_known: bool,
}

impl Entry {
    fn needs_notice(&self) -> bool {
        let is_as_asked = self.ending == Some(Status::Killed);
        !(self.is_known || self.was_killed_by_owner && is_as_asked)
    }
}

/// Stands between the registry and an inbox, and hears of every change.
pub(crate) struct Ledger {
    pub(crate) inbox: Arc<Inbox>,
    entries: Mutex<HashMap<JobId, Entry>>,
}

impl Ledger {
    pub(crate) fn new(id: &AgentId) -> Arc<Self> {
        Arc::new(Self { inbox: Inbox::new(id), entries: Mutex::default() })
    }

    fn with<T>(&self, id: JobId, change: impl FnOnce(&mut Entry) -> T) -> T {
        change(self.entries.lock().entry(id).or_default())
    }

    /// One of the owner's own calls has shown it the ending.
    pub(crate) fn saw_ending(&self, id: JobId) {
        self.with(id, |entry| entry.is_known = true);
    }

    pub(crate) fn killed(&self, id: JobId) {
        self.with(id, |entry| entry.was_killed_by_owner = true);
    }

    pub(crate) fn took_notice(&self, id: JobId) -> Result<()> {
        self.with(id, |entry| {
            ensure!(entry.needs_notice(), "a notice told what was known: {id}, {entry:?}");
            entry.is_known = true;
            Ok(())
        })
    }

    pub(crate) fn took_alert(&self, id: JobId) -> Result<()> {
        self.with(id, |entry| {
            let is_over = entry.is_known || entry.was_killed_by_owner;
            ensure!(!is_over, "an alert came after its job: {id}, {entry:?}");
            Ok(())
        })
    }

    /// A job whose notice is still to come.
    pub(crate) fn untold(&self) -> Option<JobId> {
        self.entries.lock().iter().find(|(_, entry)| entry.needs_notice()).map(|(id, _)| *id)
    }

    /// Whether the last event of every job has come.
    pub(crate) fn is_complete(&self) -> bool {
        self.entries.lock().values().all(|entry| entry.changes.contains(&Change::Removed))
    }

    pub(crate) fn audit(&self, tally: &mut Tally) -> Result<()> {
        use Change::{Removed, Settled, Started, Stopping};
        for (id, entry) in &*self.entries.lock() {
            let ([Started, Settled, Removed] | [Started, Stopping, Settled, Removed]) =
                entry.changes[..]
            else {
                bail!("events are missing, doubled or out of order: {id}, {entry:?}");
            };
            ensure!(entry.deliveries <= 1, "a notice was doubled: {id}, {entry:?}");
            tally.count(match entry.ending {
                Some(Status::Completed) => "jobs completed",
                Some(Status::Killed) => "jobs killed",
                _ => "jobs failed",
            });
        }
        Ok(())
    }
}

impl Listener for Ledger {
    fn on_change(&self, change: Change, job: &JobView) {
        if !matches!(change, Change::Progress | Change::Updated) {
            self.with(job.id, |entry| {
                entry.changes.push(change);
                entry.ending = Some(job.status).filter(|status| status.is_finished());
            });
        }
    }
}

impl Agent for Ledger {
    fn id(&self) -> &AgentId {
        self.inbox.id()
    }

    fn deliver(&self, notice: Notice) -> Lane {
        self.with(notice.job, |entry| {
            entry.deliveries += usize::from(notice.kind != NoticeKind::Alert)
        });
        self.inbox.deliver(notice)
    }
}
