//! From a model's call to a job.

use std::path::PathBuf;

use jobs::{AgentId, BoxError, JobSpec, Starter};
use jobs_process::{Launcher, Program, Proposal};
use schemars::JsonSchema;
use serde::Deserialize;
use tool_jobs::{Context, Launch, Reply, Tool, text};

use crate::dialect::Dialect;
use crate::unattended::unattended;

const MAX_COMMAND_BYTES: usize = 1024 * 1024;
const MAX_LABEL_BYTES: usize = 200;
const OUTPUT_LIMIT_BYTES: usize = 30_000;

/// A tool that runs commands in one kind of shell.
#[derive(Clone, Debug)]
pub struct Shell {
    launcher: Launcher,
    dialect: Dialect,
}

/// The arguments of a shell tool.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Args {
    #[expect(missing_docs, reason = "a doc comment here would cost every model tokens")]
    pub command: String,
    /// A few words to list the job by.
    pub description: Option<String>,
    /// Directory to run in.
    pub workdir: Option<PathBuf>,
    /// How long to wait. Default 30000. In the background: alert if it runs longer.
    pub timeout_ms: Option<u64>,
    /// Return a job id at once. Use it for servers and long work, instead of & or nohup.
    #[serde(default)]
    pub run_in_background: bool,
    /// Regex: return at the first matching line, such as a server's "ready", and keep it running.
    pub until: Option<String>,
    /// Regex: alert whenever it prints matching lines.
    pub notify_on: Option<String>,
}

impl Args {
    /// Whether a pattern waits for the command's lines, so that it must not buffer them.
    pub fn is_watched(&self) -> bool {
        self.launch().is_watched()
    }

    fn launch(&self) -> Launch {
        let launch = Launch::default().in_background(self.run_in_background);
        launch
            .timeout_ms(self.timeout_ms)
            .until(self.until.clone())
            .notify_on(self.notify_on.clone())
    }

    fn script(&self) -> Result<&str, BoxError> {
        let script = &self.command;
        if script.trim().is_empty() {
            return Err("command is empty; give the text to run".into());
        }
        if script.len() > MAX_COMMAND_BYTES {
            let len = script.len();
            return Err(
                format!("command is {len} bytes, over the limit of 1 MiB; split it up").into()
            );
        }
        if script.contains('\0') {
            return Err("command holds a NUL byte, which no shell can take; use an escape".into());
        }
        Ok(script)
    }
}

impl Shell {
    /// The `bash` tool. On Windows it needs Git for Windows.
    pub fn bash(launcher: Launcher) -> Self {
        Self { launcher, dialect: Dialect::bash() }
    }

    /// The `pwsh` tool, if PowerShell is on `PATH`. This only looks for the file. Commands need
    /// version 7.3 or later.
    pub fn pwsh(launcher: Launcher) -> Option<Self> {
        Some(Self { launcher, dialect: Dialect::pwsh()? })
    }

    /// A tool for each shell that is installed, the system's own first: `pwsh` on Windows, and
    /// `bash` elsewhere. On Windows there may be none.
    pub fn installed(launcher: &Launcher) -> Vec<Self> {
        let bash = Program::has_bash().then(|| Self::bash(launcher.clone()));
        let pwsh = Self::pwsh(launcher.clone());
        let shells = if cfg!(windows) { [pwsh, bash] } else { [bash, pwsh] };
        shells.into_iter().flatten().collect()
    }

    /// The first half of a call: checks the command, asks the hook, and makes what runs it here.
    pub async fn starter(&self, agent: &AgentId, args: &Args) -> Result<Starter, BoxError> {
        let proposal = Proposal::new(agent, self.name(), &args.command);
        self.launcher.starter(self.program(args)?, proposal).await
    }

    /// Answers a call whose command runs somewhere else, such as on another machine. The checks
    /// and the hook apply, though the hook gets no process to change. `starter` is given the label.
    pub async fn call_elsewhere(
        &self,
        cx: Context<'_>,
        args: &Args,
        starter: impl FnOnce(String) -> Starter,
    ) -> Result<Reply, BoxError> {
        self.launcher.review(self.proposal(cx, args.script()?)).await?;
        self.launch(cx, args, starter).await
    }

    async fn launch(
        &self,
        cx: Context<'_>,
        args: &Args,
        starter: impl FnOnce(String) -> Starter,
    ) -> Result<Reply, BoxError> {
        let label = label(args);
        let spec = JobSpec::new(self.dialect.kind, &*label).output_limit(OUTPUT_LIMIT_BYTES);
        cx.launch(spec, starter(label), args.launch()).await
    }

    fn proposal<'a>(&'a self, cx: Context<'a>, script: &'a str) -> Proposal<'a> {
        Proposal::new(cx.agent, self.name(), script).with_extensions(cx.extensions())
    }

    fn program(&self, args: &Args) -> Result<Program, BoxError> {
        let script = args.script()?;
        let program = unattended((self.dialect.program)(script), script).label(label(args));
        let workdir = args.workdir.clone().unwrap_or_default();
        Ok(program.workdir(workdir).line_buffered(args.is_watched()))
    }
}

fn label(args: &Args) -> String {
    let command = text::one_line(&args.command, MAX_LABEL_BYTES);
    match args.description.as_ref().map(|words| text::one_line(words, MAX_LABEL_BYTES)) {
        Some(words) if !words.trim().is_empty() => {
            text::cut(&format!("{words}: {command}"), MAX_LABEL_BYTES).into_owned()
        }
        _ => command.into_owned(),
    }
}

impl Tool for Shell {
    type Args = Args;

    fn name(&self) -> &str {
        self.dialect.kind.as_str()
    }

    fn description(&self) -> String {
        format!(
            "Runs a {} command, and returns its output and exit code. Each call is a fresh shell: \
             {} do not last. A command that outlasts timeout_ms goes on as a background job, as do \
             processes that it leaves running. Stdin is empty, and nothing can prompt. Variables \
             that look like credentials are withheld.",
            self.dialect.language, self.dialect.forgotten
        )
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let proposal = self.proposal(cx, &args.command);
        let starter = self.launcher.starter(self.program(&args)?, proposal).await?;
        self.launch(cx, &args, |_label| starter).await
    }
}
