//! Confines commands as the settings and each call's client ask.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use jobs::{BoxError, async_trait};
use jobs_control::{Control, RemoteHost};
use jobs_mcp::Origin;
use jobs_process::{CommandHook, Proposal};
use jobs_sandbox::{Client, Mode, Sandbox};

use crate::settings::Settings;

#[derive(Clone, Debug)]
pub(crate) struct Confiner {
    sandbox: Arc<Sandbox>,
    is_off: bool,
}

const TOPIC: &str = "sandbox";

/// What [`Confiner::diagnose`] says in a running host, whose settings may not be ours.
pub(crate) async fn diagnose_host(host: &RemoteHost, client: Option<&str>) -> Result<String> {
    host.ask::<Result<String, String>>(TOPIC, &client).await?.map_err(anyhow::Error::msg)
}

impl Confiner {
    /// For a host in the current directory.
    pub(crate) fn new(settings: &Settings) -> Result<Self> {
        // A directory that is gone holds nothing to write to.
        let directory = std::env::current_dir().unwrap_or_else(|_| std::env::temp_dir());
        let sandbox = Sandbox::new(settings.sandbox.clone(), directory)
            .protect_sockets(jobs_control::state_dir()?);

        // The wake command runs unconfined, and an argument of it may be a script.
        let mut wake = settings.wake.wake_command.iter();
        let program = wake.next().and_then(|program| which::which(program).ok());
        let scripts = wake.map(|arg| Path::new("/").join(arg)).filter(|path| path.is_file());
        let configs = settings.file.clone().into_iter().chain(Settings::default_file());
        let sandbox = configs.chain(program).chain(scripts).fold(sandbox, Sandbox::protect);
        // The client starts it again, unconfined.
        let sandbox = std::env::current_exe().into_iter().fold(sandbox, Sandbox::keep_read_only);
        Ok(Self { sandbox: Arc::new(sandbox), is_off: settings.sandbox.sandbox == Mode::Off })
    }

    /// See [`Sandbox::has_exposed`].
    pub(crate) fn has_exposed(&self, path: &Path) -> bool {
        self.sandbox.has_exposed(path)
    }

    /// Answers [`diagnose_host`].
    pub(crate) fn offer(self, control: &Control) {
        control.answer(TOPIC, move |client: Option<String>| {
            std::future::ready(self.diagnose(client.as_deref()).map_err(|error| error.to_string()))
        });
    }

    /// What confines the commands of the MCP client of that name, or why they are refused.
    pub(crate) fn diagnose(&self, client: Option<&str>) -> Result<String> {
        let ours = self.sandbox.policy(Client::new(client, None))?.map(|policy| policy.to_string());
        let is_codex = client.is_some_and(|name| name.starts_with("codex")) && !self.is_off;
        Ok(match (ours, is_codex) {
            (None, _) if self.is_off => "none, as sandbox is \"off\"".into(),
            (None, false) => "none, as the client has none and sandbox is not \"workspace\"".into(),
            (None, true) => "whatever Codex sends with each call".into(),
            (Some(ours), false) => ours,
            (Some(ours), true) => format!("whatever Codex sends with each call, within {ours}"),
        })
    }
}

#[async_trait]
impl CommandHook for Confiner {
    async fn review(&self, proposal: Proposal<'_>) -> Result<(), BoxError> {
        let origin = proposal.extensions.get::<Origin>();
        let client = origin.map(|origin| Client::new(origin.client.as_deref(), Some(&origin.meta)));
        let policy = self.sandbox.policy(client.unwrap_or_default())?;
        Ok(policy.map_or(Ok(()), |policy| policy.enforce(proposal))?)
    }
}
