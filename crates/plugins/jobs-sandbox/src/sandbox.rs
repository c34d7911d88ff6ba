//! From the settings and a client to a policy.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use jobs::{BoxError, async_trait};
use jobs_process::{CommandHook, Proposal};
use parking_lot::Mutex;

use crate::client::Client;
use crate::codex::Launch;
use crate::config::{Config, Mode};
use crate::paths::Route;
use crate::policy::{Enforcer, Policy};
use crate::refusal::Refusal;
use crate::workspace::Workspace;
use crate::{claude, kernel};

/// Decides what confines each command.
///
/// As a [`CommandHook`] it knows of no client. A server that has clients writes a hook of its own,
/// which [enforces](Policy::enforce) the [policy](Self::policy) for the one that calls. Add either
/// as the last hook, so that what other hooks put around a command is confined too.
#[derive(Debug)]
pub struct Sandbox {
    config: Config,
    directory: PathBuf,
    protected: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    read_only: Vec<PathBuf>,
    /// It stays on, because a confined command may be able to rewrite the project's settings.
    is_claude_confined: AtomicBool,
    /// Every policy so far. What a command wrote under one is still there under the next.
    given: Mutex<Vec<Policy>>,
}

impl Sandbox {
    /// `directory` is the project, which commands in the workspace can write to.
    pub fn new(config: Config, directory: impl Into<PathBuf>) -> Self {
        let (protected, hidden, read_only, is_claude_confined, given) = Default::default();
        let directory = directory.into();
        Self { config, directory, protected, hidden, read_only, is_claude_confined, given }
    }

    /// Names a file or directory that decides what runs unconfined, such as a config file. It need
    /// not exist. No confined command can change it: where one could, commands are refused.
    pub fn protect(mut self, path: impl Into<PathBuf>) -> Self {
        self.protected.push(path.into());
        self
    }

    /// [Protects](Self::protect) a directory, and also keeps commands from the sockets in it.
    pub fn protect_sockets(mut self, directory: impl Into<PathBuf>) -> Self {
        let directory = directory.into();
        self.hidden.push(directory.clone());
        self.protect(directory)
    }

    /// Names a path that stays read-only where the workspace holds it, as the project's `.claude`
    /// and git hooks do. Codex's launcher goes by its own policy.
    pub fn keep_read_only(mut self, path: impl Into<PathBuf>) -> Self {
        self.read_only.push(path.into());
        self
    }

    /// What confines the commands of a call by this client now, if anything.
    pub fn policy(&self, client: Client<'_>) -> Result<Option<Policy>, Refusal> {
        let Config { sandbox: mode, sandbox_write, sandbox_network, .. } = &self.config;
        if *mode == Mode::Off {
            return Ok(None);
        }
        let claude = self.claude_sandbox(client)?;
        let has_network = sandbox_network.unwrap_or(claude.is_none());
        let needs_workspace = *mode == Mode::Workspace || claude.is_some();
        // On Linux, Codex's launcher can enforce it where the kernel cannot.
        if needs_workspace && cfg!(not(target_os = "linux")) {
            kernel::check()?;
        }
        let workspace = needs_workspace
            .then(|| Workspace::new(&self.directory, sandbox_write, has_network))
            .transpose()?;
        if let (Mode::Client, Some(claude), Some(workspace)) = (mode, &claude, &workspace) {
            claude.must_be_kept_by(workspace)?;
        }
        let codex = client.meta.map(Launch::asked_by).transpose()?.flatten();
        let policy = Policy(match (codex, workspace) {
            (Some(launch), workspace) => self.by_codex(launch, workspace)?,
            (None, Some(workspace)) => self.by_kernel(workspace)?,
            (None, None) => return Ok(None),
        });
        let mut given = self.given.lock();
        if !given.contains(&policy) {
            given.push(policy.clone());
        }
        Ok(Some(policy))
    }

    /// Whether a confined command may have changed what is at `path`, under the settings or any
    /// policy so far. Nothing from there should run unconfined.
    pub fn has_exposed(&self, path: &Path) -> bool {
        // The settings held before the first command too, in an earlier run.
        self.policy(Client::default()).ok();
        let (route, given) = (Route::to(path), self.given.lock());
        route.stations().any(|station| given.iter().any(|policy| policy.can_write(station)))
    }

    fn claude_sandbox(&self, client: Client<'_>) -> Result<Option<claude::Settings>, Refusal> {
        if client.name != Some(claude::NAME) {
            return Ok(None);
        }
        let settings = claude::Settings::find(&self.directory)?;
        let is_on = settings.is_sandbox_on();
        let was_on = self.is_claude_confined.fetch_or(is_on, Ordering::Relaxed);
        Ok((is_on || was_on).then_some(settings))
    }

    /// Landlock would keep the launcher from mounting, so the launcher enforces the workspace too.
    fn by_codex(
        &self,
        mut launch: Launch,
        workspace: Option<Workspace>,
    ) -> Result<Enforcer, Refusal> {
        let profile = &mut launch.profile;
        workspace.iter().for_each(|workspace| profile.narrow_to(workspace));
        self.protected.iter().try_for_each(|path| profile.protect(&Route::to(path)))?;
        self.hidden.iter().for_each(|directory| profile.hide(&Route::to(directory).end));
        Ok(Enforcer::Codex(launch))
    }

    /// Landlock has no exceptions: all that is under a writable place is writable.
    fn by_kernel(&self, workspace: Workspace) -> Result<Enforcer, Refusal> {
        kernel::check()?;
        for path in &self.protected {
            Route::to(path).stations().try_for_each(|station| workspace.must_exclude(station))?;
        }
        if self.config.sandbox_unprotected {
            return Ok(Enforcer::Kernel { workspace, read_only: None });
        }
        kernel::check_mounts()?;
        Ok(Enforcer::Kernel { workspace, read_only: Some(self.read_only.clone()) })
    }
}

#[async_trait]
impl CommandHook for Sandbox {
    async fn review(&self, proposal: Proposal<'_>) -> Result<(), BoxError> {
        Ok(self.policy(Client::default())?.map_or(Ok(()), |policy| policy.enforce(proposal))?)
    }
}
