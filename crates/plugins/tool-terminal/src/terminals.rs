//! The terminals that are open, by id.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use jobs::{BoxError, JobId, JobKind};
use jobs_process::Launcher;
use parking_lot::Mutex;
use tool_jobs::{Context, text};

use crate::terminal::Terminal;

const MAX_STATUS_BYTES: usize = 500;

pub(crate) struct Terminals {
    pub(crate) launcher: Launcher,
    pub(crate) terminal_kind: JobKind,
    pub(crate) send_kind: JobKind,
    /// Weak, so that a terminal is released however its job ends.
    open: Mutex<HashMap<JobId, Weak<Terminal>>>,
}

impl Terminals {
    pub(crate) fn new(launcher: Launcher) -> jobs::Result<Self> {
        Ok(Self {
            launcher,
            terminal_kind: JobKind::register("terminal")?,
            send_kind: JobKind::register("pty-send")?,
            open: Mutex::default(),
        })
    }

    pub(crate) fn insert(&self, terminal: &Arc<Terminal>) {
        let mut open = self.open.lock();
        open.retain(|_, other| other.strong_count() > 0);
        open.insert(terminal.id(), Arc::downgrade(terminal));
    }

    /// The caller's own open terminal, or why there is none.
    pub(crate) async fn find(&self, cx: Context<'_>, id: &str) -> Result<Arc<Terminal>, BoxError> {
        let Some(id) = id.trim().parse().ok().filter(|id: &JobId| id.kind == self.terminal_kind)
        else {
            let id = text::one_line(id, 80);
            return Err(format!(
                "{id:?} is not a terminal; terminal_open gives ids like terminal-1"
            )
            .into());
        };
        let job = cx.jobs().get(cx.caller(), id).await?;
        let terminal = self.open.lock().get(&id).and_then(Weak::upgrade);
        terminal.filter(|_| !job.status.is_finished()).ok_or_else(|| {
            let status = text::status(&job, None, MAX_STATUS_BYTES);
            format!("{id} is closed {status}; job_output has its last output, and terminal_open starts another").into()
        })
    }
}
