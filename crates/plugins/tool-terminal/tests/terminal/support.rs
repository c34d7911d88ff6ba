//! An agent with the terminal tools and a scratch directory.

use std::path::PathBuf;
use std::sync::Arc;

use jobs::{Agent, AgentId, Guard, JobView, Watch};
use jobs_process::Launcher;
use jobs_test_support::Scratch;
pub(crate) use jobs_test_support::found as eventually;
use serde_json::{Value, json};
use tool_jobs::{Inbox, Input, Toolbox};
use tool_terminal::Terminals;

pub(crate) const TERMINAL: &str = "terminal-1";
pub(crate) const WAITING: &str = "[status: completed, waiting for input]";
pub(crate) const SUCCEEDED: &str = "[status: completed, waiting for input; exit code: 0]";

pub(crate) struct Model {
    pub(crate) tools: Toolbox,
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) terminals: Terminals,
    pub(crate) dir: Scratch,
    _owner: Guard,
}

impl Model {
    pub(crate) async fn new() -> Self {
        Self::with_launcher(Launcher::new(jobs_test_support::process_config())).await
    }

    pub(crate) async fn with_launcher(launcher: Launcher) -> Self {
        let jobs = jobs_local::LocalRegistry::shared();
        let mut tools = Toolbox::attach(jobs, Default::default()).unwrap();
        let terminals = tool_terminal::add_tools(&mut tools, launcher).unwrap();
        Self::join(tools, terminals, "main").await
    }

    pub(crate) async fn join(tools: Toolbox, terminals: Terminals, session: &str) -> Self {
        let inbox = Inbox::new(&AgentId::new(session));
        let owner = tools.jobs().register_owner(inbox.clone()).await.unwrap();
        Self { tools, inbox, terminals, dir: Scratch::new(), _owner: owner }
    }

    /// With `command` open as [`TERMINAL`]. An empty one is the default shell.
    pub(crate) async fn running(command: &str) -> Self {
        let model = Self::new().await;
        model.open(command).await;
        model
    }

    /// At a shell's prompt, which is `$ ` and has been read.
    pub(crate) async fn at_prompt() -> Self {
        let model = Self::running("").await;
        model.send("PS1='$ '").await;
        model
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Waits for a program to write a line to a file.
    pub(crate) async fn line_in(&self, name: &str) -> String {
        jobs_test_support::line_in(&self.path(name)).await
    }

    async fn attempt(&self, tool: &str, args: Value, is_refused: bool) -> String {
        let reply = self.tools.call(self.inbox.id(), tool, args).await;
        assert_eq!(reply.is_error(), is_refused, "{}", reply.text);
        reply.text
    }

    pub(crate) async fn call(&self, tool: &str, args: Value) -> String {
        self.attempt(tool, args, false).await
    }

    pub(crate) async fn refusal(&self, tool: &str, args: Value) -> String {
        self.attempt(tool, args, true).await
    }

    pub(crate) async fn open(&self, command: &str) -> String {
        let args = json!({ "command": command, "workdir": self.dir.path() });
        started(&self.call("terminal_open", args).await)
    }

    pub(crate) async fn send(&self, text: &str) -> String {
        self.send_with(text, json!({})).await
    }

    pub(crate) async fn press(&self, keys: &str) -> String {
        self.send_with(keys, json!({ "submit": false })).await
    }

    /// Returns the id of the send.
    pub(crate) async fn start(&self, text: &str) -> String {
        started(&self.send_with(text, json!({ "run_in_background": true })).await)
    }

    pub(crate) async fn send_with(&self, text: &str, mut args: Value) -> String {
        (args["terminal_id"], args["text"]) = (TERMINAL.into(), text.into());
        self.call("terminal_send", args).await
    }

    pub(crate) async fn output(&self, id: &str) -> String {
        self.call("job_output", json!({ "job_id": id })).await
    }

    pub(crate) async fn finish(&self, id: &str) -> String {
        self.call("job_output", json!({ "job_id": id, "wait": true })).await
    }

    pub(crate) async fn kill(&self, id: &str) -> String {
        self.call("job_kill", json!({ "job_id": id })).await;
        self.finish(id).await
    }

    /// Waits as an observer, which reads and reports nothing.
    pub(crate) async fn watch(&self, id: &str, until: Watch) -> JobView {
        self.tools.jobs().watch(self.inbox.id().caller(), id.parse().unwrap(), until).await.unwrap()
    }

    pub(crate) fn notices(&self) -> Vec<String> {
        self.inbox.next_step().iter().map(Input::text).map(str::to_owned).collect()
    }
}

pub(crate) fn started(reply: &str) -> String {
    jobs_test_support::job_after("started background job ", reply)
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    jobs_test_support::assert_has(text, &[part]);
}
