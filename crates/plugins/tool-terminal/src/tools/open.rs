//! `terminal_open`

use std::path::PathBuf;
use std::sync::Arc;

use jobs::{BoxError, Facts, JobId, JobSpec, JobView, Seen, Starter, Status, Watch};
use jobs_process::{Command, Exit, Monitor, Program, Proposal};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::oneshot;
use tokio::time::timeout;
use tool_jobs::{Context, Renderer, Reply, Tool, Value, text};

use super::OUTPUT_LIMIT_BYTES;
use crate::lookout::WaitingForInput;
use crate::screen::Size;
use crate::shell::{self, Shell};
use crate::terminal::Terminal;
use crate::terminals::Terminals;

const MAX_COMMAND_BYTES: usize = 120 * 1024;
const MAX_LABEL_BYTES: usize = 200;
/// How long a program may be busy before its first prompt. A later one raises an alert.
const STARTUP_MS: u64 = 3000;
/// What bash exits with when it cannot find a program, or cannot run it.
const NOT_RUN: [Exit; 2] = [Exit::Code(127), Exit::Code(126)];

const ENVIRONMENT: &[(&str, &str)] = &[
    ("TERM", "xterm-256color"),
    // What a model types does not belong in the user's history.
    ("HISTFILE", ""),
    // The user's key bindings would change what typed text does.
    ("INPUTRC", "/dev/null"),
    // The newer REPL indents by itself, which breaks typed code, and redraws for every key.
    ("PYTHON_BASIC_REPL", "1"),
    // Apple's bash would begin by advising zsh.
    #[cfg(target_os = "macos")]
    ("BASH_SILENCE_DEPRECATION_WARNING", "1"),
];
/// A start-up file, and what describes the host's own terminal.
const UNSET: &[&str] =
    &["BASH_ENV", "COLUMNS", "LINES", "TERM_PROGRAM", "TMUX", "TMUX_PANE", "STY"];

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
        "Opens a terminal as a background job, for REPLs, debuggers, prompts and editors, and \
         returns its first output. Alerts you to a later prompt. Close it with job_kill. \
         Credentials in the environment are withheld."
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
        match reply.value {
            Value::Started(id) => first_output(cx, id, opening).await,
            _ => Ok(reply),
        }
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
    Ok(program.unset(UNSET).preset(ENVIRONMENT).workdir(args.workdir.clone().unwrap_or_default()))
}

fn starter(
    terminals: Terminals,
    command: Command,
    shell: Shell,
    opened: oneshot::Sender<Arc<Terminal>>,
) -> Starter {
    let monitor = Monitor::new().without_stall_alert();
    monitor.clone().equip(Starter::task(|job, cancel| async move {
        let Size { rows, columns } = Size::DEFAULT;
        let (tree, pty) = terminals.launcher.spawn_on_pty(command.clone(), rows, columns).await?;
        let terminal = Arc::new(Terminal::new(job, (&tree, pty), command, shell, monitor));
        terminals.insert(&terminal);
        opened.send(Arc::clone(&terminal)).ok();
        let outcome = tokio::select! {
            outcome = terminal.run(tree, &cancel) => outcome,
            never = terminal.look_out() => never,
        };
        terminal.job.set_facts(Facts::default().without::<WaitingForInput>());
        Ok(outcome)
    }))
}

/// A program that cannot be run is the error of this call, and not a notice after it.
async fn first_output(
    cx: Context<'_>,
    id: JobId,
    opening: oneshot::Receiver<Arc<Terminal>>,
) -> Result<Reply, BoxError> {
    let (jobs, caller) = (cx.jobs(), cx.caller());
    let _claim = jobs.claim(caller, id).await?;
    let mut opened = None;
    let pause = async {
        match opening.await {
            Ok(terminal) => {
                let terminal = opened.insert(terminal);
                terminal.note_told(terminal.first_pause().await);
            }
            Err(_never_opened) => std::future::pending().await,
        }
    };
    tokio::select! {
        _ = jobs.watch(caller, id, Watch::Ending) => {}
        _ = timeout(cx.timeout(Some(STARTUP_MS)), pause) => {}
    }

    let job = jobs.get(caller, id).await?;
    let has_failed = job.status == Status::Failed && opened.is_none();
    if has_failed || job.facts.get().is_some_and(|exit| NOT_RUN.contains(&exit)) {
        let output = Renderer::render(jobs.read(caller, id).await?.text.as_bytes());
        let output = text::cut(&output, cx.output_limit(&job).unwrap_or(usize::MAX) / 2);
        let detail = job.detail.as_deref().unwrap_or_default();
        return Err(format!("{id} could not start ({detail})\n{output}").trim_end().into());
    }
    match opened.filter(|terminal| terminal.display.lock().screen.is_full_screen()) {
        Some(terminal) if !job.status.is_finished() => Ok(first_screen(cx, &job, &terminal).await?),
        _ => Ok(cx.report_start(id).await?),
    }
}

/// The lines before a full-screen program's drawing, and then the picture that it made.
async fn first_screen(cx: Context<'_>, job: &JobView, terminal: &Terminal) -> jobs::Result<Reply> {
    let (jobs, caller, id) = (cx.jobs(), cx.caller(), job.id);
    let limit = cx.output_limit(job).unwrap_or(OUTPUT_LIMIT_BYTES);
    let lines_end = terminal.display.lock().screen.drawings().next().map_or(0, |first| first.start);
    let lines = jobs.read_at(caller, id, 0, limit / 4).await?.for_text(lines_end);
    let mut text = text::cut(Renderer::render(&lines.bytes).trim_end(), limit / 4).into_owned();
    if lines.end() < lines_end {
        text += &format!("\n[more lines: job_output with from: {}]", lines.end());
    }
    text += if text.is_empty() { "[screen]\n" } else { "\n[screen]\n" };
    let footer = format!("\nstarted background job {id}");
    text += &terminal.show_screen(limit.saturating_sub(text.len() + footer.len()));
    cx.acknowledge(id, Seen::of(job, job.output.cursor..job.output.end))?;
    Ok(Reply::new(text + &footer, Value::Started(id)))
}
