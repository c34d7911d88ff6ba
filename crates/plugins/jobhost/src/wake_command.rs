//! The wake route that runs a program, such as `codex queue`.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jobs::{BoxError, CancellationToken, async_trait};
use jobs_mcp::Route;
use jobs_process::{Event, Exit, Launcher, Program};
use serde::{Deserialize, Serialize};

use crate::sandbox::Confiner;
use crate::settings::Settings;

const MESSAGE: &str = "{message}";
const CONVERSATION: &str = "{conversation}";
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_COMPLAINT_BYTES: usize = 1000;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    /// A program and its arguments, among which the placeholders are filled in.
    pub(crate) wake_command: Vec<String>,
}

impl Config {
    pub(crate) fn validate(&self) -> jobs::Result<()> {
        // Inside a longer argument, such as a script for `sh -c`, a job's label could become code.
        let misplaces = |(index, arg): (usize, &String)| {
            let is_misplaced = |name| arg.contains(name) && (arg != name || index == 0);
            [MESSAGE, CONVERSATION].into_iter().any(is_misplaced)
        };
        if self.wake_command.iter().enumerate().any(misplaces) {
            return Err(jobs::Error::InvalidConfig(format!(
                "wake_command takes {MESSAGE} and {CONVERSATION} only as whole arguments"
            )));
        }
        Ok(())
    }
}

/// It is found once and runs in `/`. Jobs can delete the host's directory, or plant files in it.
#[derive(Debug)]
pub(crate) struct WakeCommand {
    launcher: Launcher,
    confiner: Confiner,
    program: PathBuf,
    args: Vec<String>,
}

impl WakeCommand {
    /// `None` if none is set.
    pub(crate) fn new(settings: &Settings, confiner: Confiner) -> Option<Self> {
        let (program, args) = settings.wake.wake_command.split_first()?;
        let program = which::which(program).unwrap_or_else(|_| program.into());
        // The command is the user's and not the model's, and may need a credential.
        let launcher = Launcher::new(settings.process.clone()).with_pass_env(vec!["*".into()]);
        Some(Self { launcher, confiner, program, args: args.to_vec() })
    }

    async fn run(&self, message: &str, conversation: Option<&str>) -> Result<()> {
        ensure!(self.program.is_absolute(), "{:?} was not found at the host's start", self.program);
        let root = self.program.ancestors().last().unwrap_or(&self.program);
        let program = Program::new([&self.program]).workdir(root);
        let mut command = self.launcher.prepare_unreviewed(program)?;
        // A script finds its interpreter there, and a project's venv is often the first entry.
        if let Some(path) = command.env.get_mut(OsStr::new("PATH")) {
            let is_safe = |dir: &PathBuf| !self.confiner.has_exposed(&root.join(dir));
            *path = env::join_paths(env::split_paths(path).filter(is_safe))?;
        }
        // On Windows npm installs a program as a batch file, whose arguments can hold no `%`.
        let message = if cfg!(windows) { &message.replace('%', "\u{ff05}") } else { message };
        for arg in &self.args {
            let arg = match arg.as_str() {
                MESSAGE => message,
                CONVERSATION => {
                    conversation.context("the client has not named its conversation")?
                }
                literal => literal,
            };
            command.args.push(arg.into());
        }
        // Dropping the tree stops whatever the command leaves behind.
        let (mut tree, mut capture) = self.launcher.spawn(command).await?;
        let exit = async {
            loop {
                match tree.next(&CancellationToken::new()).await {
                    Event::Exited(exit) => return anyhow::Ok(Some(exit)),
                    Event::Gone(ending) => return Ok(ending.map(|()| None)?),
                    Event::Suspended | Event::Resumed => {}
                }
            }
        };
        let mut output = Vec::new();
        let keep =
            |bytes: &[u8]| output.extend(bytes.iter().take(MAX_COMPLAINT_BYTES - output.len()));
        let exit = capture.during(keep, tokio::time::timeout(TIME_LIMIT, exit)).await;
        let exit = exit.with_context(|| format!("it was stopped after {TIME_LIMIT:?}"))??;
        let exit = exit.context("it never ran")?;
        let output = String::from_utf8_lossy(&output);
        ensure!(exit == Exit::Code(0), "{exit}, after printing {:?}", output.trim());
        Ok(())
    }
}

#[async_trait]
impl Route for WakeCommand {
    async fn push(&self, message: &str, conversation: Option<&str>) -> Result<(), BoxError> {
        let ran = self.run(message, conversation).await;
        ran.map_err(|error| format!("wake_command: {error:#}").into())
    }
}
