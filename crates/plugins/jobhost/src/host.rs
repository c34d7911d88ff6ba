//! Puts the backend, the tools and the control socket together.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use jobs::{JobOperator, SessionId};
use jobs_control::{Control, HostInfo, STATE_DIR_VARIABLE};
use jobs_local::LocalRegistry;
use jobs_process::{Launcher, Place};
use tool_jobs::{Tool, Toolbox};
use tool_shell::Shell;
use tool_subagent::{Cli, Subagent};

use crate::remote::Remote;
use crate::sandbox::Confiner;
use crate::session::Session;
use crate::settings::Settings;
use crate::{attach, logging};

pub(crate) const NO_SHELL: &str =
    "there is no shell to run commands in; install PowerShell 7, or Git for its bash";

pub(crate) struct Host {
    pub(crate) tools: Toolbox,
    /// The name of the tool for this system's own shell, or else for another.
    pub(crate) shell: Option<String>,
    /// For the caller to register an owner of.
    pub(crate) session: SessionId,
    pub(crate) operator: Arc<dyn JobOperator>,
    pub(crate) control: Option<Control>,
}

impl Host {
    pub(crate) async fn start(
        mut settings: Settings,
        confiner: Confiner,
        name: Option<String>,
        temporal: Option<String>,
    ) -> Result<Self> {
        name.as_ref().map_or(Ok(()), |_| Session::check())?;
        let state_dir = jobs_control::state_dir()?;
        settings.registry.spill_dir.get_or_insert_with(|| state_dir.clone());
        let remote = temporal.as_ref().map(|at| Remote::new(at, &mut settings)).transpose()?;
        let launcher = sharing(&state_dir, launcher(&settings, confiner.clone()));

        let named = name.as_ref().map(|name| (name, Session::named(&state_dir, name)));
        let jobs = Arc::new(match &named {
            Some((name, session)) => session.open(name, &mut settings, temporal).await?,
            None => LocalRegistry::new(settings.registry.clone())?,
        });
        let operator = jobs.operator();
        logging::log_jobs(&*jobs);

        let mut tools = Toolbox::attach(jobs, settings.tools)?;
        let shells = Shell::installed(&launcher);
        let shell = shells.first().map(|shell| shell.name().to_owned());
        for shell in shells {
            match &remote {
                Some(remote) => remote.add_shell(&mut tools, shell),
                None => _ = tools.add(shell),
            }
        }
        if let Some(agent) = Cli::configured(&launcher, &settings.subagent) {
            tools.add(Subagent::new(agent, &settings.subagent)?);
        }
        let terminals = attach::add_tools(&mut tools, launcher.clone())?;

        let info = name.clone().map_or_else(HostInfo::unnamed, HostInfo::new);
        let session = info.session.clone();
        tracing::info!(session = info.session.as_str(), ?state_dir, "host started");
        if let Some((_, session)) = named {
            session.describe(&info);
            // Listing them deletes the old ones.
            Session::all(&state_dir).await;
        }
        // Some sandboxes and shared folders allow no sockets, and jobs can run without one.
        let control = Control::listen(&state_dir, Arc::clone(&operator), info)
            .inspect(|control| {
                attach::offer(control, terminals);
                confiner.offer(control);
            })
            .inspect_err(|error| {
                tracing::warn!(%error, ?state_dir, "no control socket: `ls` will not show this host");
            })
            .ok();
        Ok(Self { tools, shell, session, operator, control })
    }

    /// Returns once no job is left, except those that a named session keeps.
    pub(crate) async fn shut_down(&self) {
        if let Err(error) = self.tools.jobs().detach().await {
            tracing::warn!(%error, "cannot wait for the jobs to stop");
        }
    }
}

pub(crate) fn launcher(settings: &Settings, confiner: Confiner) -> Launcher {
    let mut config = settings.process.clone();
    config.withhold_env.push("JOBHOST_*".into());
    let launcher = Launcher::new(config).with_hook(confiner);
    // Its helpers end with this process. Dismissing them earlier would only put off our own exit.
    std::mem::forget(launcher.clone());
    launcher
}

/// Lets `jobhost ls` in a job find a state directory that was chosen, from any working directory.
fn sharing(state_dir: &Path, launcher: Launcher) -> Launcher {
    if std::env::var_os(STATE_DIR_VARIABLE).is_none() {
        return launcher;
    }
    let place = Place::default().env(STATE_DIR_VARIABLE, state_dir);
    launcher.with_places(move |_| place.clone())
}
