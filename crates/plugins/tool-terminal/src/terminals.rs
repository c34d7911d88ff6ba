//! The terminals that are open, by id.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Weak};

use jobs::{BoxError, JobId, JobKind, JobView};
use jobs_process::Launcher;
use parking_lot::Mutex;
use tool_jobs::{Context, text};

use crate::seat::Seat;
use crate::terminal::Terminal;

const MAX_STATUS_BYTES: usize = 500;

/// The open terminals of one [`add_tools`](crate::add_tools), for people to join. Clones are alike.
#[derive(Clone)]
pub struct Terminals {
    pub(crate) launcher: Launcher,
    pub(crate) terminal_kind: JobKind,
    pub(crate) send_kind: JobKind,
    /// Weak, so that a terminal is released however its job ends.
    open: Arc<Mutex<HashMap<JobId, Weak<Terminal>>>>,
}

/// There is no such terminal, or it has closed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{id} is not an open terminal")]
#[non_exhaustive]
pub struct NotOpen {
    /// What was asked for.
    pub id: JobId,
}

impl Terminals {
    pub(crate) fn new(launcher: Launcher) -> jobs::Result<Self> {
        Ok(Self {
            launcher,
            terminal_kind: JobKind::register("terminal")?,
            send_kind: JobKind::register("pty-send")?,
            open: Arc::default(),
        })
    }

    pub(crate) fn insert(&self, terminal: &Arc<Terminal>) {
        let mut open = self.open.lock();
        open.retain(|_, other| other.strong_count() > 0);
        open.insert(terminal.id(), Arc::downgrade(terminal));
    }

    /// Seats a person at a terminal, whichever agent owns it. Offer this to people only.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), jobs::BoxError> {
    /// # let (jobs, agent) = (jobs_local::LocalRegistry::shared(), jobs::AgentId::new("main"));
    /// # let _owner = jobs.register_owner(tool_jobs::Inbox::new(&agent)).await?;
    /// # let mut tools = tool_jobs::Toolbox::attach(jobs, Default::default())?;
    /// # let launcher = jobs_process::Launcher::new(Default::default());
    /// let terminals = tool_terminal::add_tools(&mut tools, launcher)?;
    /// let command = serde_json::json!({ "command": "read -s code; echo ${#code} digits" });
    /// tools.call(&agent, "terminal_open", command).await;
    ///
    /// let seat = terminals.join("terminal-1".parse()?)?;
    /// seat.resize(24, 80)?;
    /// seat.type_keys(b"271828\r").await?;
    /// let mut shown = Vec::new();
    /// while let Some(frame) = seat.output().await {
    ///     shown.extend(frame);
    /// }
    /// assert!(String::from_utf8(shown)?.contains("6 digits"));
    /// # Ok(()) }
    /// ```
    pub fn join(&self, id: JobId) -> Result<Seat, NotOpen> {
        self.get(id).filter(|open| !open.closed.is_cancelled()).map(Seat::at).ok_or(NotOpen { id })
    }

    fn get(&self, id: JobId) -> Option<Arc<Terminal>> {
        self.open.lock().get(&id).and_then(Weak::upgrade)
    }

    /// The caller's own open terminal, or why there is none.
    pub(crate) async fn find(
        &self,
        cx: Context<'_>,
        id: &str,
    ) -> Result<(Arc<Terminal>, JobView), BoxError> {
        let Some(id) = id.trim().parse().ok().filter(|id: &JobId| id.kind == self.terminal_kind)
        else {
            let id = text::one_line(id, 80);
            return Err(format!(
                "{id:?} is not a terminal; terminal_open gives ids like terminal-1"
            )
            .into());
        };
        let job = cx.jobs().get(cx.caller(), id).await?;
        self.get(id).filter(|_| !job.status.is_finished()).map(|terminal| (terminal, job.clone())).ok_or_else(|| {
            let status = text::status(&job, None, MAX_STATUS_BYTES);
            format!("{id} is closed {status}; job_output has its last output, and terminal_open starts another").into()
        })
    }
}

impl fmt::Debug for Terminals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Terminals").finish_non_exhaustive()
    }
}
