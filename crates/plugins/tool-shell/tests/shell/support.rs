//! The tools on a real registry, with one agent.

use std::sync::Arc;

use jobs::{Agent, AgentId, Guard, JobRegistry, JobView};
use jobs_local::LocalRegistry;
use jobs_process::Launcher;
pub(crate) use jobs_test_support::*;
use serde_json::{Value, json};
use tool_jobs::{Inbox, Reply, Toolbox};
use tool_shell::Shell;

pub(crate) const SUCCESS: &str = "[status: completed, exit code: 0]";

pub(crate) struct Setup {
    pub(crate) registry: jobs_local::Config,
    pub(crate) process: jobs_process::Config,
    /// Makes the tool that [`Host::run`] and its like call.
    pub(crate) shell: fn(Launcher) -> Shell,
}

pub(crate) struct Host {
    pub(crate) tools: Toolbox,
    pub(crate) inbox: Arc<Inbox>,
    /// Where commands run, unless a call says otherwise.
    pub(crate) dir: Scratch,
    shell: String,
    _owner: Guard,
}

impl Host {
    pub(crate) async fn new() -> Self {
        Self::with(|_| {}).await
    }

    /// A host whose stops soon come to `KILL`.
    pub(crate) async fn impatient() -> Self {
        Self::with(|setup| setup.process.kill_grace_ms = 50).await
    }

    /// A host whose only slot is taken, by `bash-1`.
    pub(crate) async fn full() -> Self {
        let host = Self::with(|setup| setup.registry.max_concurrent_jobs_per_owner = 1).await;
        host.start("sleep 60").await;
        host
    }

    pub(crate) async fn with(change: impl FnOnce(&mut Setup)) -> Self {
        let dir = Scratch::new();
        // A rerun is given the variables that it is about.
        let process = if is_rerun() { Default::default() } else { process_config() };
        let mut setup = Setup { registry: Default::default(), process, shell: Shell::bash };
        setup.registry.spill_dir = Some(dir.path().into());
        // So that a busy machine never turns a TERM into a KILL.
        setup.process.kill_grace_ms = 20_000;
        change(&mut setup);

        let jobs: Arc<dyn JobRegistry> = Arc::new(LocalRegistry::new(setup.registry).unwrap());
        let inbox = Inbox::new(&AgentId::new("main"));
        let owner = jobs.register_owner(inbox.clone()).await.unwrap();
        let mut tools = Toolbox::attach(jobs, Default::default()).unwrap();
        let tool = (setup.shell)(Launcher::new(setup.process));
        let shell = tool_jobs::Tool::name(&tool).to_owned();
        tools.add(tool);
        Self { tools, inbox, dir, shell, _owner: owner }
    }

    async fn attempt(&self, tool: &str, args: Value) -> Reply {
        let call = self.tools.call(self.inbox.id(), tool, args);
        tokio::time::timeout(PATIENCE, call).await.expect("the call should return")
    }

    pub(crate) async fn call(&self, tool: &str, args: Value) -> String {
        accepted(self.attempt(tool, args).await)
    }

    pub(crate) async fn attempt_shell(&self, command: &str, mut args: Value) -> Reply {
        args["command"] = command.into();
        args.as_object_mut().unwrap().entry("workdir").or_insert(json!(self.dir.path()));
        self.attempt(&self.shell, args).await
    }

    pub(crate) async fn run(&self, command: &str) -> String {
        self.run_with(command, json!({})).await
    }

    pub(crate) async fn run_with(&self, command: &str, args: Value) -> String {
        accepted(self.attempt_shell(command, args).await)
    }

    pub(crate) async fn refusal(&self, command: &str, args: Value) -> String {
        let reply = self.attempt_shell(command, args).await;
        assert!(reply.is_error(), "accepted: {}", reply.text);
        reply.text
    }

    /// Returns the job's id.
    pub(crate) async fn start(&self, command: &str) -> String {
        let text = self.run_with(command, json!({ "run_in_background": true })).await;
        job_after("started background job ", &text)
    }

    pub(crate) async fn output(&self, job: &str, mut args: Value) -> String {
        args["job_id"] = job.into();
        self.call("job_output", args).await
    }

    pub(crate) async fn finish(&self, job: &str) -> String {
        self.output(job, json!({ "wait": true })).await
    }

    /// Returns the job's last output and status.
    pub(crate) async fn kill(&self, job: &str) -> String {
        self.call("job_kill", json!({ "job_id": job })).await;
        self.finish(job).await
    }

    pub(crate) async fn view(&self, job: &str) -> JobView {
        self.tools.jobs().get(self.inbox.id().caller(), job.parse().unwrap()).await.unwrap()
    }

    pub(crate) async fn list(&self) -> String {
        self.call("job_list", json!({})).await
    }

    /// Waits for the next notices.
    pub(crate) async fn notices(&self) -> String {
        let inputs = tokio::time::timeout(PATIENCE, self.inbox.next_turn()).await.unwrap();
        Vec::from_iter(inputs.iter().map(|input| input.text())).join("\n")
    }
}

fn accepted(reply: Reply) -> String {
    assert!(!reply.is_error(), "refused: {}", reply.text);
    reply.text
}
