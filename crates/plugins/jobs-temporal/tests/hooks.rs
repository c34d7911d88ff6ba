//! An embedder's hooks, on both sides. The `jobhost` package tests the rest through its binary.

use jobs::{AgentId, BoxError, CancellationToken, async_trait};
use jobs_local::LocalRegistry;
use jobs_process::{CommandHook, Launcher, Proposal};
use jobs_temporal::{Cluster, Config};
use serde_json::json;
use tool_jobs::{Inbox, Toolbox};
use tool_shell::Shell;

/// Refuses commands that name its side, and marks the processes of the others.
struct Side(&'static str);

#[async_trait]
impl CommandHook for Side {
    async fn review(&self, proposal: Proposal<'_>) -> Result<(), BoxError> {
        if proposal.text.contains(self.0) {
            return Err(format!("not on the {}", self.0).into());
        }
        if let Some(command) = proposal.command {
            command.wrap("env", [format!("MARK={} for {}", self.0, proposal.agent.session())]);
        }
        Ok(())
    }
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn either_hook_can_refuse_and_the_workers_wraps() -> Result<(), BoxError> {
    let (store, mut config) = (tempfile::tempdir()?, Config::default());
    config.output_store = Some(store.path().display().to_string());
    let cluster = Cluster::new(&std::env::var("TEST_TEMPORAL_ADDRESS")?, config)?;
    let bash = |side| Shell::bash(Launcher::new(Default::default()).with_hook(Side(side)));

    let (jobs, agent) = (LocalRegistry::shared(), AgentId::new("main"));
    let _owner = jobs.register_owner(Inbox::new(&agent)).await?;
    let mut tools = Toolbox::attach(jobs, Default::default())?;
    tools.add(cluster.shell(bash("host")));

    let (queue, shutdown) = (uuid::Uuid::new_v4().to_string(), CancellationToken::new());
    let run = async |command| {
        tools.call(&agent, "bash", json!({ "command": command, "queue": queue })).await.text
    };
    let calls = async {
        let _then_shut_down = shutdown.drop_guard_ref();
        [run("echo $MARK").await, run("echo host").await, run("echo worker").await]
    };
    let (worked, replies) =
        tokio::join!(cluster.work(&queue, vec![bash("worker")], shutdown.clone()), calls);
    assert_eq!(
        replies,
        [
            "worker for main\n[status: completed, exit code: 0]",
            "the command was refused: not on the host",
            "(no new output)\n\
             [status: failed, on the worker: the command was refused: not on the worker]",
        ]
    );
    worked
}
