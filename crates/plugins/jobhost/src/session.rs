//! Named sessions, whose jobs outlive their host. Each has a store in the state directory.

use std::fs;
use std::io;
use std::mem::replace;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::future::join_all;
use jobs::{JobId, JobOperator, JobRegistry, Status, Watch};
use jobs_control::HostInfo;
use jobs_durable::{DurableRegistry, Options, remove_if_unused};
use jobs_local::LocalRegistry;
use sha2::{Digest, Sha256};
use tool_jobs::text;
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
    /// Fails on a system where no job can outlive its host.
    pub(crate) fn check() -> Result<()> {
        ensure!(cfg!(unix), "sessions are not offered on Windows, where jobs end with their host");
        Ok(())
    }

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
    fn options_to_reach_all(
        &self,
        settings: &mut Settings,
        temporal: Option<&str>,
    ) -> Result<Options> {
        let remembered = || fs::read_to_string(self.dir.join(TEMPORAL_FILE)).ok();
        let options = Self::options(settings);
        match temporal.map(str::to_owned).or_else(remembered) {
            Some(address) => remote::reclaim_in(&address, settings, options),
            None => Ok(options),
        }
    }

    pub(crate) async fn open(
        &self,
        name: &str,
        settings: &mut Settings,
        temporal: Option<String>,
    ) -> Result<LocalRegistry> {
        let options = self.options_to_reach_all(settings, temporal.as_deref())?;
        let jobs = DurableRegistry::open(&self.dir, options).await.map_err(refusal(name))?;
        temporal
            .into_iter()
            .try_for_each(|address| self.write(TEMPORAL_FILE, address.as_bytes()))?;
        Ok(jobs)
    }

    pub(crate) async fn visit(&self) -> jobs::Result<LocalRegistry> {
        DurableRegistry::visit(&self.dir, Self::options(&Settings::default())).await
    }

    /// The file is replaced whole, and only if it differs, which on a full disk it seldom does.
    fn write(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        let (path, draft) = (self.dir.join(name), self.dir.join("draft"));
        if fs::read(&path).is_ok_and(|known| known == contents) {
            return Ok(());
        }
        fs::write(&draft, contents)?;
        #[cfg(unix)]
        fs::set_permissions(&draft, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        fs::rename(draft, path)
    }

    /// Leaves word of the host, for the time when it is away.
    pub(crate) fn describe(&self, info: &HostInfo) {
        let written = serde_json::to_vec(info).map(|info| self.write(INFO_FILE, &info));
        if let Ok(Err(error)) = written {
            tracing::warn!(%error, "cannot describe the session for `ls`");
        }
    }

    pub(crate) fn description(&self) -> Option<HostInfo> {
        serde_json::from_slice(&fs::read(self.dir.join(INFO_FILE)).ok()?).ok()
    }
}

/// `jobhost end`
pub(crate) async fn end(name: &str, mut settings: Settings) -> Result<ExitCode> {
    Session::check()?;
    let session = Session::named(&jobs_control::state_dir()?, name);
    ensure!(
        session.dir.exists(),
        "there is no session {name:?}; `jobhost ls` shows those with jobs"
    );
    let mut options = session.options_to_reach_all(&mut settings, None)?;
    // A job that does not stop must stay as it is, for the next try.
    let patience = Duration::from_millis(replace(&mut options.limits.stop_deadline_ms, u64::MAX));
    let jobs = DurableRegistry::visit(&session.dir, options).await.map_err(refusal(name))?;
    let live = stop_all(&*jobs.operator(), patience).await.with_context(|| {
        format!(
            "session {name:?} is kept in {}, as its jobs may still be running",
            session.dir.display()
        )
    })?;
    jobs.detach().await?;
    drop(jobs);
    remove_if_unused(&session.dir, Duration::ZERO)
        .await
        .context("cannot delete the session's data")?;
    stdout::print(format!("ended session {name:?}; live jobs cancelled: {live}\n"))?;
    Ok(ExitCode::SUCCESS)
}

/// Returns how many jobs were live, once none is.
async fn stop_all(jobs: &dyn JobOperator, patience: Duration) -> Result<usize> {
    let stop = async |id: JobId| {
        jobs.kill(id, Some("its session was ended")).await?;
        let ended = tokio::time::timeout(patience, jobs.watch(id, Watch::Ending)).await;
        let job = ended.with_context(|| format!("job {id} has not stopped"))??;
        ensure!(job.status != Status::Failed, "{}", text::row(&job));
        Ok(())
    };
    let mut stopped = 0;
    // A job can hand over to a successor as it is stopped.
    loop {
        let mut live = jobs.list().await?;
        live.retain(|job| !job.status.is_finished());
        if live.is_empty() {
            return Ok(stopped);
        }
        stopped += live.len();
        join_all(live.iter().map(|job| stop(job.id))).await.into_iter().collect::<Result<()>>()?;
    }
}

fn refusal(name: &str) -> impl FnOnce(jobs::Error) -> anyhow::Error {
    move |error| match error {
        jobs::Error::Backend(cause) => anyhow!("cannot open session {name:?}: {cause}"),
        other => other.into(),
    }
}
