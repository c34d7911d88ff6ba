//! The host's side: from a model's call to a job that follows a command elsewhere.

mod job;

use base64::prelude::{BASE64_STANDARD, Engine};
use jobs::{BoxError, CancellationToken, Reclaim, Reclaimer, Starter};
use schemars::JsonSchema;
use serde::Deserialize;
use tool_jobs::{Context, Reply, Tool};
use tool_shell::Shell;

use crate::cluster::Cluster;
use crate::protocol::{Order, check_queue};

/// A shell tool that also takes `queue`. Without that argument it runs commands here, as ever.
#[derive(Clone, Debug)]
pub struct RemoteShell {
    shell: Shell,
    cluster: Cluster,
}

/// The arguments of a [`RemoteShell`].
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Args {
    #[serde(flatten)]
    shell: tool_shell::Args,
    /// Run on another machine: a worker of this queue, with its own files and environment. Use only
    /// a name that you were given.
    queue: Option<String>,
}

impl Cluster {
    /// Gives a shell tool the `queue` argument.
    pub fn shell(&self, shell: Shell) -> RemoteShell {
        RemoteShell { shell, cluster: self.clone() }
    }
}

impl Tool for RemoteShell {
    type Args = Args;

    fn name(&self) -> &str {
        self.shell.name()
    }

    fn description(&self) -> String {
        self.shell.description()
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let Args { shell: args, queue } = args;
        let Some(queue) = queue else { return self.shell.call(cx, args).await };
        check_queue(&queue)?;
        // A server that was never there is a refusal, not a job that fails.
        self.cluster.client().await?;
        let submitted = CancellationToken::new();
        let starter = |label| {
            let order = Order {
                shell: self.name().to_owned(),
                command: BASE64_STANDARD.encode(&args.command),
                workdir: args.workdir.clone(),
                session: cx.agent.session().to_string(),
                max_output_bytes: self.cluster.config.max_output_bytes,
                is_persisted: false,
                is_watched: args.is_watched(),
                max_silence: None,
            };
            job::start(self.cluster.clone(), queue, label, order, submitted.clone().drop_guard())
        };
        let reply = self.shell.call_elsewhere(cx, &args, starter).await?;
        // A job whose id has been given out must not depend on this process to begin.
        submitted.cancelled().await;
        Ok(reply)
    }
}

impl Reclaimer for Cluster {
    fn name(&self) -> &str {
        job::RECLAIMER
    }

    fn reclaim(&self, found: Reclaim) -> Starter {
        job::reclaim(self.clone(), found)
    }
}
