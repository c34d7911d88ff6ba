//! A rig agent with a real shell, over HTTP.

#![cfg(test)]
#![cfg(unix)]

mod endpoint;
mod session;
mod subagent;

use std::sync::Arc;

use jobs::{AgentId, Watch};
use jobs_local::LocalRegistry;
use jobs_process::Launcher;
use jobs_rig::{RigProvider, Session, TurnError};
use rig_agent::AgentBuilder;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::mpsc;
use tool_jobs::{Inbox, Toolbox};
use tool_shell::Shell;
use tool_subagent::Subagent;

use crate::endpoint::{Endpoint, Request, patiently};

/// An agent's surroundings.
struct World {
    model: Endpoint,
    tools: Toolbox,
    id: AgentId,
    dir: TempDir,
}

/// The usual loop, running by itself.
struct Chat {
    inbox: Arc<Inbox>,
    answers: mpsc::UnboundedReceiver<Result<String, TurnError>>,
}

impl World {
    async fn new() -> Self {
        let model = Endpoint::start().await;
        let mut tools = Toolbox::attach(LocalRegistry::shared(), Default::default()).unwrap();
        tools.add(Shell::bash(Launcher::new(Default::default())));
        let client = model.client.clone();
        let provider = RigProvider::new(move || AgentBuilder::new(client.chat("child")));
        tools.add(Subagent::new(provider, &Default::default()).unwrap());
        Self { model, tools, id: AgentId::new("main"), dir: TempDir::new().unwrap() }
    }

    fn agent(&self) -> AgentBuilder {
        AgentBuilder::new(self.model.client.chat("parent")).preamble("Be brief.")
    }

    async fn session(&self, agent: AgentBuilder) -> Session {
        Session::start(agent, &self.tools, &self.id).await.unwrap()
    }

    /// Starts the loop with a person's `go`, and returns the request that this leads to.
    async fn chat(&mut self) -> (Chat, Request) {
        self.chat_with(self.agent()).await
    }

    async fn chat_with(&mut self, agent: AgentBuilder) -> (Chat, Request) {
        let chat = Chat::run(self.session(agent).await);
        (chat, self.model.expect("user: go").await)
    }

    /// Arguments for a background command that prints `built` once it is released.
    fn build(&self) -> Value {
        let command = "echo $$ >pid; until [[ -e released ]] || ((SECONDS > 60)); do sleep 0.02; done; echo built";
        json!({ "command": command, "workdir": self.dir.path(), "run_in_background": true })
    }

    /// Waits for that command to be running.
    async fn build_pid(&self) -> u32 {
        let read =
            || std::fs::read_to_string(self.dir.path().join("pid")).ok()?.trim().parse().ok();
        patiently(async {
            loop {
                match read() {
                    Some(pid) => return pid,
                    None => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
                }
            }
        })
        .await
    }

    fn release(&self) {
        std::fs::write(self.dir.path().join("released"), "").unwrap();
    }

    /// Releases the agent's first command, and waits as an observer for its end.
    async fn finish_build(&self) {
        self.release();
        let id = "bash-1".parse().unwrap();
        patiently(self.tools.jobs().watch(self.id.caller(), id, Watch::Ending)).await.unwrap();
    }
}

impl Chat {
    fn run(mut session: Session) -> Self {
        let (inbox, (sender, answers)) = (session.inbox().clone(), mpsc::unbounded_channel());
        inbox.send("go");
        tokio::spawn(async move {
            loop {
                let inputs = session.inbox().next_turn().await;
                sender.send(session.respond(inputs).await).ok();
            }
        });
        Self { inbox, answers }
    }

    async fn answer(&mut self) -> Result<String, TurnError> {
        patiently(self.answers.recv()).await.unwrap()
    }
}
