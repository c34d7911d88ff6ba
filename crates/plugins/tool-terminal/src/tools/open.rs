//! `terminal_open`

use std::path::PathBuf;
use std::sync::Arc;

use jobs::{BoxError, Facts, JobId, JobSpec, Starter, Status, Watch};
use jobs_process::{Command, Exit, Program, Proposal};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::oneshot;
use tool_jobs::{Context, Renderer, Reply, Tool, Value, text};

use crate::lookout::WaitingForInput;
use crate::screen::Size;
use crate::shell::{self, Shell};
use crate::terminal::Terminal;
use crate::terminals::Terminals;

/// Linux allows 128 KiB in one argument.
const MAX_COMMAND_BYTES: usize = 120 * 1024;
const MAX_LABEL_BYTES: usize = 200;
const OUTPUT_LIMIT_BYTES: usize = 30_000;
/// What bash exits with when it cannot find a program, or cannot run it.
const NOT_RUN: [Exit; 2] = [Exit::Code(127), Exit::Code(126)];

const ENVIRONMENT: &[(&str, &str)] = &[
    ("TERM", "xterm-256color"),
    // What a model types does not belong in the user's history.
    ("HISTFILE", ""),
    // The newer REPL indents by itself, which breaks typed code, and redraws for every key.
    ("PYTHON_BASIC_REPL", "1"),
];
/// These describe the host's own terminal.
const STALE: &[&str] = &["COLUMNS", "LINES", "TERM_PROGRAM", "TMUX", "TMUX_PANE", "STY"];

pub(crate) struct TerminalOpen(pub(crate) Terminals);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    /// A bash command to run. Default: an interactive bash.
    command: Option<String>,
    /// Directory to run in.
    workdir: Option<PathBuf>,
}

impl Tool for TerminalOpen {
    type Args = Args;

    fn name(&self) -> &str {
        "terminal_open"
    }

    fn description(&self) -> String {
        "Opens a terminal as a background job, for programs that need one: REPLs, debuggers, \
         prompts, editors. Type with terminal_send, and close it with job_kill. Environment \
         variables that look like credentials are withheld."
            .into()
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let script = args.command.as_deref().filter(|script| !script.trim().is_empty());
        let shell = Shell::new();
        let text = script.unwrap_or("bash");
        let proposal = Proposal::new(cx.agent, self.name(), text).with_extensions(cx.extensions());
        let command = self.0.launcher.prepare(program(script, &shell, &args)?, proposal).await?;

        let spec = JobSpec::new(self.0.terminal_kind, text::one_line(text, MAX_LABEL_BYTES));
        let (opened, opening) = oneshot::channel();
        let starter = starter(self.0.clone(), command, shell, opened);
        let reply = cx.run_in_background(spec.output_limit(OUTPUT_LIMIT_BYTES), starter).await?;
        if let Value::Started(id) = reply.value {
            confirm_start(cx, id, opening).await?;
        }
        Ok(reply)
    }
}

fn program(script: Option<&str>, shell: &Shell, args: &Args) -> Result<Program, BoxError> {
    let program = match script {
        None => Program::new(["bash"].into_iter().chain(shell::ARGS))
            .env("PROMPT_COMMAND", shell.prompt_command()),
        Some(script) if script.len() > MAX_COMMAND_BYTES => {
            return Err("command is over the limit of 120 KiB; put it in a file".into());
        }
        Some(script) if script.contains('\0') => {
            return Err("command holds a NUL byte, which no shell can take".into());
        }
        Some(script) => Program::bash(script),
    };
    Ok(program.unset(STALE).preset(ENVIRONMENT).workdir(args.workdir.clone().unwrap_or_default()))
}

fn starter(
    terminals: Terminals,
    command: Command,
    shell: Shell,
    opened: oneshot::Sender<Arc<Terminal>>,
) -> Starter {
    Starter::task(|job, cancel| async move {
        let Size { rows, columns } = Size::DEFAULT;
        let (tree, pty) = terminals.launcher.spawn_on_pty(command.clone(), rows, columns).await?;
        let terminal = Arc::new(Terminal::new(job, pty, command, shell));
        terminals.insert(&terminal);
        opened.send(Arc::clone(&terminal)).ok();
        let outcome = tokio::select! {
            outcome = terminal.run(tree, &cancel) => outcome,
            never = terminal.look_out() => never,
        };
        terminal.job.set_facts(Facts::default().without::<WaitingForInput>());
        outcome
    })
}

/// Makes a program that cannot be run the error of this call, and not a notice after it.
async fn confirm_start(
    cx: Context<'_>,
    id: JobId,
    opening: oneshot::Receiver<Arc<Terminal>>,
) -> Result<(), BoxError> {
    let (jobs, caller) = (cx.jobs(), cx.caller());
    let _claim = jobs.claim(caller, id).await?;
    let ending = jobs.watch(caller, id, Watch::Ending);
    let (job, was_spawned) = match opening.await {
        Ok(terminal) => tokio::select! {
            job = ending => (job?, true),
            () = terminal.started() => return Ok(()),
        },
        Err(_never_opened) => (ending.await?, false),
    };
    let detail = job.detail.as_deref().unwrap_or_default();
    let was_not_run = job.facts.get().is_some_and(|exit| NOT_RUN.contains(&exit));
    if was_not_run || (!was_spawned && job.status == Status::Failed) {
        let output = Renderer::render(jobs.read(caller, id).await?.text.as_bytes());
        return Err(format!("{id} could not start ({detail})\n{output}").trim_end().into());
    }
    Ok(())
}
