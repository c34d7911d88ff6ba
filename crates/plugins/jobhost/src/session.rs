//! Named sessions, whose jobs outlive their host. Each has a store in the state directory.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use jobs::{AgentId, JobRegistry};
use jobs_control::HostInfo;
use jobs_durable::{DurableRegistry, Options, remove_if_unused};
use jobs_local::LocalRegistry;
use sha2::{Digest, Sha256};
use tool_jobs::Inbox;
use tool_shell::ShellReclaimer;

use crate::remote;
use crate::settings::Settings;
use crate::stdout;

/// Twice the longest that its jobs can go unclaimed.
const KEPT_UNUSED: Duration = Duration::from_secs(14 * 24 * 3600);
const INFO_FILE: &str = "host.json";
const TEMPORAL_FILE: &str = "temporal-address";

pub(crate) struct Session {
    dir: PathBuf,
}

impl Session {
    /// The directory is named by a hash, so that any text can be a name.
    pub(crate) fn named(state_dir: &Path, name: &str) -> Self {
        let hash =
            String::from_iter(Sha256::digest(name)[..12].iter().map(|byte| format!("{byte:02x}")));
        Self { dir: state_dir.join("sessions").join(hash) }
    }

    /// Every session, after deleting those that no host has used for a long time.
    pub(crate) async fn all(state_dir: &Path) -> Vec<Self> {
        let mut sessions = Vec::new();
        for entry in fs::read_dir(state_dir.join("sessions")).into_iter().flatten().flatten() {
            let dir = entry.path();
            if !remove_if_unused(&dir, KEPT_UNUSED).await.unwrap_or(false) {
                sessions.push(Self { dir });
            }
        }
        sessions
    }

    fn options(settings: &Settings) -> Options {
        let mut options = Options::default().reclaim_with(ShellReclaimer);
        (options.limits, options.config) = (settings.registry.clone(), settings.durable.clone());
        options
    }

    /// A session remembers its Temporal server, so that whoever opens it can reach its remote jobs.
    pub(crate) async fn open(
        &self,
        name: &str,
        settings: &mut Settings,
        temporal: Option<String>,
    ) -> Result<LocalRegistry> {
        let (mut options, memo) = (Self::options(settings), self.dir.join(TEMPORAL_FILE));
        if let Some(address) = temporal.clone().or_else(|| fs::read_to_string(&memo).ok()) {
            options = remote::reclaim_in(&address, settings, options)?;
        }
        let jobs =
            DurableRegistry::open(&self.dir, options).await.map_err(|error| match error {
                jobs::Error::Backend(cause) => anyhow!("cannot open session {name:?}: {cause}"),
                other => other.into(),
            })?;
        temporal.into_iter().try_for_each(|address| fs::write(&memo, address))?;
        Ok(jobs)
    }

    pub(crate) async fn visit(&self) -> jobs::Result<LocalRegistry> {
        DurableRegistry::visit(&self.dir, Self::options(&Settings::default())).await
    }

    /// Leaves word of the host, for the time when it is away.
    pub(crate) fn describe(&self, info: &HostInfo) -> Result<()> {
        let draft = self.dir.join("host.draft");
        fs::write(&draft, serde_json::to_vec(info)?)?;
        fs::set_permissions(&draft, Permissions::from_mode(0o600))?;
        Ok(fs::rename(draft, self.dir.join(INFO_FILE))?)
    }

    pub(crate) fn description(&self) -> Option<HostInfo> {
        serde_json::from_slice(&fs::read(self.dir.join(INFO_FILE)).ok()?).ok()
    }
}

/// `jobhost end`
pub(crate) async fn end(name: &str, mut settings: Settings) -> Result<ExitCode> {
    let session = Session::named(&jobs_control::state_dir()?, name);
    ensure!(
        session.dir.exists(),
        "there is no session {name:?}; `jobhost ls` shows those with jobs"
    );
    let jobs = session.open(name, &mut settings, None).await?;
    jobs.register_owner(Inbox::new(&AgentId::new(name))).await?.keep();
    let live = jobs.operator().list().await?.iter().filter(|job| !job.status.is_finished()).count();
    jobs.shutdown().await?;
    drop(jobs);
    remove_if_unused(&session.dir, Duration::ZERO)
        .await
        .context("cannot delete the session's data")?;
    stdout::print(format!("ended session {name:?}; live jobs cancelled: {live}\n"))?;
    Ok(ExitCode::SUCCESS)
}
