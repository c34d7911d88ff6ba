//! The system under test, with limits small enough that all of them are reached.

use std::sync::Arc;

use anyhow::Result;
use jobs::{JobKind, JobOperator};
use jobs_local::LocalRegistry;
use jobs_process::Launcher;
use tempfile::{TempDir, tempdir};
use tokio::sync::Semaphore;
use tool_jobs::Toolbox;
use tool_shell::Shell;

pub(crate) const LIMIT: usize = 10;
pub(crate) const MAX_LIVE: usize = 12;

/// Owners that run commands at one time, which keeps within the usual 1,024 descriptors.
const SHELL_USERS: usize = 16;

pub(crate) struct Host {
    pub(crate) tools: Toolbox,
    pub(crate) operator: Arc<dyn JobOperator>,
    pub(crate) kind: JobKind,
    pub(crate) shell_users: Semaphore,
    /// Every command runs here, which is how one that is left over is found.
    pub(crate) workdir: TempDir,
    pub(crate) spill_dir: TempDir,
}

impl Host {
    pub(crate) fn new() -> Result<Self> {
        let (workdir, spill_dir) = (tempdir()?, tempdir()?);
        let mut config = jobs_local::Config::default();
        config.max_concurrent_jobs_per_owner = LIMIT;
        config.max_live_jobs_per_owner = MAX_LIVE;
        config.max_finished_jobs_per_owner = 50;
        config.stop_deadline_ms = 1000;
        config.retain_bytes = 4096;
        config.finished_memory_bytes = 1 << 20;
        config.spill_dir = Some(spill_dir.path().into());
        config.spill_bytes_per_job = 64 << 10;
        config.spill_bytes_total = 32 << 20;
        let backend = LocalRegistry::new(config)?;
        let operator = backend.operator();

        let mut process = jobs_process::Config::default();
        process.kill_grace_ms = 100;
        let mut tools = Toolbox::attach(Arc::new(backend), Default::default())?;
        tools.add(Shell::bash(Launcher::new(process)));
        let (kind, shell_users) = (JobKind::register("soak")?, Semaphore::new(SHELL_USERS));
        Ok(Self { tools, operator, kind, shell_users, workdir, spill_dir })
    }
}
