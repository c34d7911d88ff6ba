//! `jobhost run`: plays the model's part, with the same tools.

mod console;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::stream::FuturesUnordered;
use futures_util::{StreamExt, TryStreamExt};
use jobs::{AgentId, Change, JobView, Placement, Seen};
use serde_json::json;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tool_jobs::{Inbox, text};

use self::console::Console;
use crate::host::{Host, NO_SHELL};
use crate::sandbox::Confiner;
use crate::settings::Settings;
use crate::{signals, stdout};

const SIGPIPE: u8 = 13;

pub(crate) async fn run(mut settings: Settings, commands: Vec<String>) -> Result<ExitCode> {
    let slots = settings.registry.max_concurrent_jobs_per_owner;
    // A record must outlast the printing of its output.
    let kept = &mut settings.registry.max_finished_jobs_per_owner;
    *kept = slots.saturating_mul(2).max(*kept);
    let (aside, interrupts) = start_aside(Duration::from_millis(settings.process.kill_grace_ms))?;
    let confiner = Confiner::new(&settings)?;
    let host = aside.spawn(Host::start(settings, confiner, None, None)).await??;
    host.control.iter().for_each(|control| control.name_client("jobhost run"));
    let agent = AgentId::new(host.session.clone());
    let _owner = host.tools.jobs().register_owner(Inbox::new(&agent)).await?;
    let result = run_all(&host, &agent, commands, slots, interrupts).await;
    if let Some(control) = &host.control {
        control.linger().await;
    }
    host.shut_down().await;
    match result {
        Err(error) if stdout::is_closed(&error) => Ok(ExitCode::from(128 + SIGPIPE)),
        result => result,
    }
}

async fn run_all(
    host: &Host,
    agent: &AgentId,
    commands: Vec<String>,
    slots: usize,
    mut interrupts: mpsc::Receiver<u8>,
) -> Result<ExitCode> {
    // Jobs are learned of this way because some are follow-on jobs, which no tool call started.
    let (sender, mut started) = mpsc::unbounded_channel();
    let _subscription = host.tools.jobs().subscribe(
        None,
        Arc::new(move |change, job: &JobView| {
            if change == Change::Started {
                sender.send(job.clone()).ok();
            }
        }),
    );
    let shell = host.shell.as_deref().context(NO_SHELL)?;
    let console = Console::new()?;
    let (mut waiting, mut following) = (commands.into_iter(), FuturesUnordered::new());
    let mut slots_taken = 0;
    let (mut signal, mut all_succeeded) = (None, true);
    loop {
        while signal.is_none()
            && slots_taken < slots
            && let Some(command) = waiting.next()
        {
            let arguments = json!({ "command": command, "run_in_background": true });
            let reply = host.tools.call(agent, shell, arguments).await;
            if reply.is_error() {
                console.report(&reply.text, false)?;
                all_succeeded = false;
            } else {
                slots_taken += 1;
            }
        }
        if following.is_empty() && started.is_empty() {
            if waiting.len() > 0 {
                console.report(&format!("commands not started: {}", waiting.len()), false)?;
            }
            let unsignalled = ExitCode::from(u8::from(!all_succeeded));
            return Ok(signal.map_or(unsignalled, |signal: u8| ExitCode::from(128 + signal)));
        }
        tokio::select! {
            biased;
            Some(number) = interrupts.recv() => signal = Some(number),
            Some(job) = started.recv() => following.push(follow(host, &console, job)),
            Some(ended) = following.next() => {
                let job = ended?;
                let succeeded = tool_shell::succeeded(&job);
                all_succeeded &= succeeded;
                slots_taken -= usize::from(job.placement != Placement::FollowOn);
                console.report(&text::notice(&job), succeeded)?;
                host.tools.jobs().acknowledge(agent.caller(), job.id, Seen::ENDING).await.ok();
            }
        }
        if signal.is_some() {
            for job in host.operator.list().await? {
                host.operator.kill(job.id, Some("jobhost run was interrupted")).await?;
            }
        }
    }
}

/// Prints a job's output until it ends. The printing blocks the thread that also reads the job's
/// pipe, so a slow reader slows the job and misses nothing.
async fn follow(host: &Host, console: &Console, job: JobView) -> Result<JobView> {
    let mut lane = console.lane(&job)?;
    let mut chunks = host.operator.follow(job.id, 0);
    while let Some(chunk) = chunks.try_next().await? {
        lane.show(chunk)?;
    }
    lane.finish()?;
    Ok(host.operator.get(job.id).await?)
}

/// A second thread for signals and the control socket, because the main one can be stuck writing to
/// a full pipe. Exiting is then enough: the supervisors stop the jobs.
fn start_aside(kill_grace: Duration) -> Result<(Handle, mpsc::Receiver<u8>)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let termination = {
        let _entered = runtime.enter();
        signals::termination()?
    };
    let (sender, receiver) = mpsc::channel(1);
    let handle = runtime.handle().clone();
    std::thread::spawn(move || {
        let signal = runtime.block_on(async {
            let signal = termination.await;
            sender.try_send(signal).ok();
            tokio::time::sleep(kill_grace.saturating_add(Duration::from_secs(2))).await;
            signal
        });
        std::process::exit(128 + i32::from(signal));
    });
    Ok((handle, receiver))
}
