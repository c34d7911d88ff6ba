//! Puts the backend, the tools and one agent together.

use std::sync::Arc;

use anyhow::Result;
use jobs::{Agent, AgentId, Guard, JobOperator, JobRegistry};
use jobs_local::LocalRegistry;
use jobs_process::Launcher;
use tool_jobs::{Inbox, Reply, Toolbox};
use tool_shell::Shell;

use crate::settings::Settings;
use crate::state_dir;

pub(crate) struct Host {
    pub(crate) tools: Toolbox,
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) operator: Arc<dyn JobOperator>,
    _owner: Guard,
}

impl Host {
    pub(crate) async fn start(mut settings: Settings) -> Result<Self> {
        settings.registry.spill_dir.get_or_insert(state_dir::open()?);
        settings.process.withhold_env.push("JOBHOST_*".into());

        let backend = LocalRegistry::new(settings.registry)?;
        let operator = backend.operator();
        let jobs: Arc<dyn JobRegistry> = Arc::new(backend);

        let mut tools = Toolbox::attach(Arc::clone(&jobs), settings.tools)?;
        tools.add(Shell::bash(Launcher::new(settings.process)));

        let inbox = Inbox::new(&AgentId::new(std::process::id().to_string()));
        let owner = jobs.register_owner(inbox.clone()).await?;
        Ok(Self { tools, inbox, operator, _owner: owner })
    }

    pub(crate) async fn call(&self, tool: &str, args: serde_json::Value) -> Reply {
        self.tools.call(self.inbox.id(), tool, args).await
    }

    /// Returns once no job is left.
    pub(crate) async fn shut_down(&self) -> Result<()> {
        Ok(self.tools.jobs().shutdown().await?)
    }
}
