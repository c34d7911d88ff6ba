//! The `subagent` tool, as a parent agent meets it.

#![cfg(test)]

#[cfg(target_os = "linux")]
mod cli;
mod in_process;

use std::sync::Arc;

use jobs::{AgentId, Guard};
use jobs_local::LocalRegistry;
use serde_json::{Value, json};
use tool_jobs::{Inbox, Reply, Toolbox};
use tool_subagent::{Provider, Subagent};

/// An agent that the test speaks for.
#[derive(Clone)]
struct Actor {
    id: AgentId,
    inbox: Arc<Inbox>,
    tools: Toolbox,
}

impl Actor {
    async fn parent(provider: impl Provider, config: tool_jobs::Config) -> (Self, Guard) {
        let mut tools = Toolbox::attach(LocalRegistry::shared(), config).unwrap();
        tools.add(Subagent::new(provider, &Default::default()).unwrap());
        let id = AgentId::new("main");
        let inbox = Inbox::new(&id);
        let owner = tools.jobs().register_owner(inbox.clone()).await.unwrap();
        (Self { id, inbox, tools }, owner)
    }

    async fn call(&self, tool: &str, args: Value) -> Reply {
        self.tools.call(&self.id, tool, args).await
    }

    async fn ask(&self, prompt: &str) -> Reply {
        self.call("subagent", json!({ "description": "task", "prompt": prompt })).await
    }

    async fn delegate(&self) -> Reply {
        let args = json!({ "description": "task", "prompt": "go", "run_in_background": true });
        self.call("subagent", args).await
    }

    async fn notice(&self) -> String {
        let inputs = self.inbox.next_turn().await;
        assert_eq!(inputs.len(), 1, "{inputs:?}");
        inputs[0].text().to_owned()
    }

    async fn kill(&self, id: &str) {
        assert!(!self.call("job_kill", json!({ "job_id": id })).await.is_error());
    }

    /// What the first subagent has to show, once it has ended.
    async fn result(&self) -> String {
        let args = json!({ "job_id": "subagent-1", "wait": true, "timeout_ms": 600_000 });
        self.call("job_output", args).await.text
    }
}
