//! `--temporal` and `jobhost worker`

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use jobs_durable::Options;
use jobs_temporal::{Cluster, SETTINGS_ENV};
use tokio_util::sync::CancellationToken;
use tool_jobs::Toolbox;
use tool_shell::Shell;

use crate::settings::Settings;
use crate::signals;

pub(crate) struct Remote(Cluster);

impl Remote {
    pub(crate) fn new(address: &str, settings: &mut Settings) -> Result<Self> {
        settings.process.withhold_env.push(SETTINGS_ENV.into());
        let mut config = settings.temporal.clone();
        config.max_output_bytes = settings.registry.spill_bytes_per_job;
        if config.output_store.is_none() {
            config.output_store =
                Some(jobs_control::state_dir()?.join("remote").display().to_string());
        }
        Cluster::new(address, config).map(Self).map_err(|error| anyhow!(error))
    }

    pub(crate) fn add_shell(&self, tools: &mut Toolbox, shell: Shell) {
        tools.add(self.0.shell(shell));
    }

    pub(crate) async fn work(self, queue: &str, shells: Vec<Shell>) -> Result<ExitCode> {
        let (termination, shutdown) = (signals::termination()?, CancellationToken::new());
        let on_signal = shutdown.clone().drop_guard();
        tokio::spawn(async {
            termination.await;
            drop(on_signal);
        });
        self.0.work(queue, shells, shutdown).await.map_err(|error| anyhow!(error))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Lets a session take up its jobs on that server.
pub(crate) fn reclaim_in(
    address: &str,
    settings: &mut Settings,
    options: Options,
) -> Result<Options> {
    Ok(options.reclaim_with(Remote::new(address, settings)?.0))
}
