//! `jobhost hook`, which carries a client's news of its turns to its hosts, and their wakes back.

mod lineage;
mod stand_by;

use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::stream::{FuturesUnordered, Stream, StreamExt};
use jobs_control::RemoteHost;
use jobs_mcp::{Event, Report, WakeStatus};
use serde::Deserialize;

pub(crate) use self::lineage::is_under_codex_exec;
use self::stand_by::Sign;

/// The client waits for its hooks, so a stuck host must not hold it up for long.
const PATIENCE: Duration = Duration::from_secs(5);
/// The exit code on which Claude Code opens a turn with the hook's stderr.
const REWAKE: u8 = 2;

#[derive(Clone, Copy, clap::Subcommand)]
pub(crate) enum Hook {
    /// A prompt has opened a turn, and nothing need wake the agent until `turn-end`
    ///
    /// A person's prompt refills the wake budget, and prints the notices that woke nobody.
    TurnStart,
    /// The agent has gone idle, or a subagent has ended
    TurnEnd {
        /// Stay until the next wake, then print it on stderr and exit with 2 (for asyncRewake)
        #[arg(long)]
        wait: bool,
    },
    /// Stay through a turn of Claude Code's or Codex's, and report its end if no other hook does
    StandBy,
    /// A tool is about to be called, perhaps by a subagent
    ToolUse,
    /// As `turn-start`, for a client that has no hook for the end of a turn
    Prompt,
}

/// What Claude Code and Codex write to a hook.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    session_id: Option<String>,
    /// Set within a subagent.
    agent_id: Option<String>,
    tool_use_id: String,
    prompt: String,
    /// Only Codex gives this.
    turn_id: Option<String>,
    transcript_path: Option<PathBuf>,
}

impl Payload {
    /// Other clients may write the bare prompt, or nothing.
    fn read() -> io::Result<Self> {
        let mut bytes = Vec::new();
        if !io::stdin().is_terminal() {
            io::stdin().read_to_end(&mut bytes)?;
        }
        let bare = |_| Self { prompt: String::from_utf8_lossy(&bytes).into(), ..Self::default() };
        Ok(serde_json::from_slice(&bytes).unwrap_or_else(bare))
    }
}

/// Does nothing where the client has no host, so that hooks can be set up once for all projects.
pub(crate) async fn run(hook: Hook) -> Result<ExitCode> {
    let payload = Payload::read()?;
    let is_headless = lineage::is_client_headless();
    let may_wait = !is_headless && payload.agent_id.is_none();
    let report = |event| {
        let mut report = Report::new(event);
        report.conversation.clone_from(&payload.session_id);
        report.subagent.clone_from(&payload.agent_id);
        report.is_headless = is_headless;
        report
    };
    let event = match hook {
        Hook::TurnStart => Event::prompt(&payload.prompt, true),
        Hook::Prompt => Event::prompt(&payload.prompt, false),
        Hook::ToolUse => Event::ToolUse { id: payload.tool_use_id.clone() },
        Hook::TurnEnd { wait } => Event::TurnEnd { waits: wait && may_wait },
        Hook::StandBy => match Sign::of(&payload).filter(|_| may_wait) {
            Some(sign) if sign.stand_by(report(Event::StandBy)).await? => {
                Event::TurnEnd { waits: matches!(sign, Sign::Status(_)) }
            }
            _ => return Ok(ExitCode::SUCCESS),
        },
    };
    let waits = matches!(event, Event::TurnEnd { waits: true });
    let mut messages = tell(&our_hosts().await?, &report(event));
    if waits {
        let Some(message) = messages.next().await else { return Ok(ExitCode::SUCCESS) };
        writeln!(io::stderr(), "{message}")?;
        return Ok(ExitCode::from(REWAKE));
    }
    let messages = tokio::time::timeout(PATIENCE, messages.collect::<Vec<_>>()).await;
    for message in messages.context("the host does not answer")? {
        writeln!(io::stdout(), "{message}")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Other clients' hosts are not even asked, as they may be suspended.
async fn our_hosts() -> io::Result<Vec<RemoteHost>> {
    let mut ours = Vec::new();
    for host in jobs_control::hosts(&jobs_control::state_dir()?).await? {
        if host.pid().await.is_some_and(lineage::shares_our_client) {
            ours.push(host);
        }
    }
    Ok(ours)
}

/// The hosts' words for the model, as they come.
fn tell(hosts: &[RemoteHost], report: &Report) -> impl Stream<Item = String> + Unpin + use<> {
    let tellings = hosts.iter().cloned().map(|host| {
        let report = report.clone();
        async move {
            host.ask(Report::TOPIC, &report)
                .await
                .inspect_err(|error| tracing::info!(%error))
                .ok()?
        }
    });
    FuturesUnordered::from_iter(tellings).filter_map(std::future::ready)
}

/// `None` for a host that no MCP client drives.
pub(crate) async fn wake_status(host: &RemoteHost) -> Option<WakeStatus> {
    host.ask(WakeStatus::TOPIC, &()).await.ok()
}
