//! A headless agent program as a subagent.

use std::collections::VecDeque;
use std::ffi::OsString;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Fuse, FusedFuture};
use jobs::{BoxError, CancellationToken, Ending, JobHandle, VitalsHook, async_trait};
use jobs_process::{Command, Exit, Launcher, Monitor, Pipes, Program, Proposal};
use tokio::io::AsyncWriteExt;
use tool_jobs::Input;

use crate::{Answer, Child, Config, Conversation, DEPTH_VARIABLE, Provider, Task, tool};

const MAX_ANSWER_BYTES: usize = 8 * 1024 * 1024;
/// Agents narrate their work on stderr, and the cause of a failure comes last.
const STDERR_TAIL_BYTES: usize = 8 * 1024;

/// Runs a program for each task: the prompt on stdin, the answer on stdout, and exit code 0.
///
/// Whatever the program leaves running is stopped. So is a program that prints more than 8 MiB.
#[derive(Clone, Debug)]
pub struct Cli {
    launcher: Launcher,
    program: OsString,
    args: Vec<OsString>,
}

impl Cli {
    /// The launcher's hook reviews each task, and its pass list says which credentials go along.
    pub fn new(
        launcher: Launcher,
        program: impl Into<OsString>,
        args: impl IntoIterator<Item: Into<OsString>>,
    ) -> Self {
        Self { launcher, program: program.into(), args: args.into_iter().map(Into::into).collect() }
    }

    /// The [`agent_command`](Config::agent_command) if there is one, with
    /// [`agent_pass_env`](Config::agent_pass_env) in place of the launcher's pass list.
    pub fn configured(launcher: &Launcher, config: &Config) -> Option<Self> {
        let (program, args) = config.agent_command.split_first()?;
        Some(Self::new(
            launcher
                .clone()
                .with_pass_env(config.agent_pass_env.clone())
                .with_pass_setting("agent_pass_env"),
            program,
            args,
        ))
    }
}

#[async_trait]
impl Provider for Cli {
    async fn prepare(&self, task: Task<'_>) -> Result<Box<dyn Conversation>, BoxError> {
        let program = Program::new([&self.program].into_iter().chain(&self.args))
            .env(DEPTH_VARIABLE, task.depth.to_string());
        let proposal =
            Proposal::new(task.parent, tool::NAME, task.prompt).with_extensions(task.extensions);
        Ok(Box::new(Run {
            command: self.launcher.prepare(program, proposal).await?,
            launcher: self.launcher.clone(),
            monitor: Monitor::new(),
            stop: CancellationToken::new(),
            process: Fuse::terminated(),
        }))
    }
}

struct Run {
    launcher: Launcher,
    command: Command,
    monitor: Monitor,
    stop: CancellationToken,
    /// Kept here, so that it outlives a dropped turn and can be awaited to its end.
    process: Fuse<BoxFuture<'static, Answer>>,
}

#[async_trait]
impl Conversation for Run {
    async fn turn(&mut self, child: &Child, inputs: Vec<Input>) -> Answer {
        let prompt = String::from_iter(inputs.iter().map(Input::text));
        let process = run(
            self.launcher.clone(),
            self.command.clone(),
            prompt,
            child.job.clone(),
            self.monitor.clone(),
            self.stop.clone(),
        );
        self.process = process.boxed().fuse();
        (&mut self.process).await
    }

    fn vitals(&self) -> Option<VitalsHook> {
        Some(self.monitor.vitals_hook())
    }

    async fn interrupt(&mut self) -> Answer {
        self.stop.cancel();
        if self.process.is_terminated() { Answer::default() } else { (&mut self.process).await }
    }
}

async fn run(
    launcher: Launcher,
    command: Command,
    prompt: String,
    job: JobHandle,
    monitor: Monitor,
    kill: CancellationToken,
) -> Answer {
    let (mut tree, pipes) = match launcher.spawn_piped(command).await {
        Ok(spawned) => spawned,
        Err(error) => return Answer::default().failed(error),
    };
    let Pipes { mut stdin, mut stdout, mut stderr } = pipes;
    let (mut text, mut log) = (Vec::new(), VecDeque::new());
    let (stop, mut is_cut_off) = (kill.child_token(), false);

    let feed = async move {
        // Whether to read all of it is up to the program.
        stdin.write_all(prompt.as_bytes()).await.ok();
        drop(stdin);
        std::future::pending().await
    };
    let keep_start = |bytes: &[u8]| {
        monitor.note_output();
        let room = MAX_ANSWER_BYTES - text.len();
        text.extend_from_slice(&bytes[..bytes.len().min(room)]);
        if bytes.len() > room {
            is_cut_off = true;
            stop.cancel();
        }
    };
    let keep_end = |bytes: &[u8]| {
        monitor.note_output();
        log.extend(bytes);
        log.drain(..log.len().saturating_sub(STDERR_TAIL_BYTES));
    };
    let end = monitor.run_to_end(&mut tree, &job, &stop);
    let outcome = tokio::select! {
        outcome = stdout.during(keep_start, stderr.during(keep_end, end)) => outcome,
        never = feed => never,
    };

    let answer = Answer::new(String::from_utf8_lossy(&text))
        .with_log(String::from_utf8_lossy(log.make_contiguous()));
    let is_success = outcome.facts.get().is_some_and(Exit::is_success);
    job.set_facts(outcome.facts);
    match (outcome.ending, outcome.detail.unwrap_or_default()) {
        (Ending::Failed, cause) => answer.failed(cause),
        (Ending::Killed, _) if kill.is_cancelled() => answer,
        _ if is_cut_off => answer.failed("its answer was cut off at the limit of 8 MiB"),
        _ if is_success => Answer { is_final: true, ..answer },
        (_, exit) => answer.failed(exit),
    }
}
