//! The shell tool on a real registry, with the puppet as its shell.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::{env, thread};

use jobs::{Agent, AgentId, BoxError, CancellationToken, Guard, async_trait};
use jobs_process::{CommandHook, Config, Launcher, Program, Proposal};
pub(crate) use jobs_test_support::{PATIENCE, assert_has, eventually, job_after, line_in};
use serde_json::{Value, json};
use tempfile::TempDir;
use tool_jobs::{Inbox, Tool, Toolbox};
use tool_shell::Shell;

pub(crate) const PUPPET: &str = env!("CARGO_BIN_EXE_puppet");
pub(crate) const SUCCESS: &str = "[status: completed, exit code: 0]";
const RERUN_IN: &str = "PLATFORM_TEST_RERUN_IN";

struct RunPuppet;

#[async_trait]
impl CommandHook for RunPuppet {
    async fn review(&self, proposal: Proposal<'_>) -> Result<(), BoxError> {
        // Under Wine the path has no drive.
        let program = std::path::absolute(PUPPET)?;
        let command = proposal.command.unwrap();
        (command.program, command.args) = (program.into(), vec![proposal.text.into()]);
        Ok(())
    }
}

pub(crate) struct Host {
    pub(crate) tools: Toolbox,
    pub(crate) inbox: Arc<Inbox>,
    /// Where commands run.
    pub(crate) dir: TempDir,
    shell: String,
    _owner: Guard,
}

impl Host {
    pub(crate) async fn new() -> Self {
        Self::with(|_| {}).await
    }

    pub(crate) async fn with(change: impl FnOnce(&mut Config)) -> Self {
        let mut config = jobs_test_support::process_config();
        change(&mut config);
        Self::of(Shell::bash(Launcher::new(config).with_hook(RunPuppet))).await
    }

    pub(crate) async fn of(tool: Shell) -> Self {
        let (jobs, inbox) = (jobs_local::LocalRegistry::shared(), Inbox::new(&AgentId::new("a")));
        let owner = jobs.register_owner(inbox.clone()).await.unwrap();
        let mut tools = Toolbox::attach(jobs, Default::default()).unwrap();
        let shell = tool.name().to_owned();
        tools.add(tool);
        Self { tools, inbox, dir: TempDir::new().unwrap(), shell, _owner: owner }
    }

    pub(crate) async fn call(&self, tool: &str, args: Value) -> String {
        let call = self.tools.call(self.inbox.id(), tool, args);
        tokio::time::timeout(PATIENCE, call).await.expect("the call should return").text
    }

    pub(crate) async fn run_with(&self, script: &str, mut args: Value) -> String {
        args["command"] = script.into();
        args.as_object_mut().unwrap().entry("workdir").or_insert(json!(self.dir.path()));
        self.call(&self.shell, args).await
    }

    pub(crate) async fn run(&self, script: &str) -> String {
        self.run_with(script, json!({})).await
    }

    /// Returns the job's id.
    pub(crate) async fn start(&self, script: &str) -> String {
        let text = self.run_with(script, json!({ "run_in_background": true })).await;
        job_after("started background job ", &text)
    }

    pub(crate) async fn finish(&self, job: &str) -> String {
        self.call("job_output", json!({ "job_id": job, "wait": true })).await
    }

    pub(crate) async fn kill(&self, job: &str) -> String {
        self.call("job_kill", json!({ "job_id": job })).await;
        self.finish(job).await
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.dir.path().join(file)
    }

    pub(crate) fn touch(&self, file: &str) {
        fs::write(self.path(file), "").unwrap();
    }

    /// Waits for a puppet to `hold` the file.
    pub(crate) async fn holder(&self, file: &str) -> Holder {
        line_in(&self.path(&format!("{file}.held"))).await;
        Holder(self.path(file))
    }
}

/// A puppet that has locked a file.
pub(crate) struct Holder(PathBuf);

impl Holder {
    pub(crate) fn is_alive(&self) -> bool {
        File::options().write(true).open(&self.0).unwrap().try_lock().is_err()
    }

    pub(crate) async fn ends(&self) {
        eventually("the process ends", async || !self.is_alive()).await;
    }
}

/// All that `program` prints, or why it did not start.
pub(crate) async fn output_of(program: Program) -> Result<String, String> {
    let launcher = Launcher::new(Config::default());
    let command = launcher.prepare_unreviewed(program).unwrap();
    let (mut tree, mut capture) = launcher.spawn(command).await.map_err(|e| e.to_string())?;
    let (mut output, stop) = (Vec::new(), CancellationToken::new());
    capture.during(|bytes| output.extend_from_slice(bytes), tree.gone(&stop)).await.unwrap();
    Ok(String::from_utf8(output).unwrap())
}

/// Runs the current test again in another process, where [`rerun_dir`] is then `dir`.
pub(crate) fn rerun_in(dir: &TempDir) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env(RERUN_IN, dir.path());
    command
}

pub(crate) fn rerun_dir() -> Option<PathBuf> {
    env::var_os(RERUN_IN).map(PathBuf::from)
}
