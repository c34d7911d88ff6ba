//! `jobhost hook`

use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::stream::{FuturesUnordered, StreamExt};
use jobs_control::RemoteHost;
use serde::Deserialize;

use super::{Author, Event, MARK, Report, lineage};

pub(crate) const TOPIC: &str = "hook";
/// The client waits for its hooks, so a stuck host must not hold it up for long.
const PATIENCE: Duration = Duration::from_secs(5);
/// The exit code on which Claude Code opens a turn with the hook's stderr.
const REWAKE: u8 = 2;
/// How Claude Code's prompts to itself begin.
const CLIENT_PROMPTS: &[&str] = &["<task-notification>", "<channel "];

#[derive(Clone, Copy, clap::Subcommand)]
pub(crate) enum Hook {
    /// A prompt has opened a turn, and nothing need wake the agent until `turn-end`
    ///
    /// A person's prompt refills the wake budget, and prints the notices that woke nobody.
    TurnStart,
    /// The agent has gone idle
    TurnEnd {
        /// Stay until the next wake, then print it on stderr and exit with 2 (for asyncRewake)
        #[arg(long)]
        wait: bool,
    },
    /// As `turn-start`, for a client that has no hook for the end of a turn
    Prompt,
}

/// What Claude Code and Codex write to a hook.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    session_id: Option<String>,
    /// Set within a subagent, whose turns are not the agent's.
    agent_id: Option<String>,
    prompt: String,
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

    fn author(&self) -> Author {
        if self.prompt.contains(MARK) {
            Author::Wake
        } else if CLIENT_PROMPTS.iter().any(|start| self.prompt.starts_with(start)) {
            Author::Client
        } else {
            Author::Human
        }
    }
}

/// Does nothing where the client has no host, so that hooks can be set up once for all projects.
pub(crate) async fn run(hook: Hook) -> Result<ExitCode> {
    let payload = Payload::read()?;
    if payload.agent_id.is_some() {
        return Ok(ExitCode::SUCCESS);
    }
    let event = match hook {
        Hook::TurnStart => Event::Prompt { author: payload.author(), starts_turn: true },
        Hook::Prompt => Event::Prompt { author: payload.author(), starts_turn: false },
        Hook::TurnEnd { wait } => Event::TurnEnd { waits: wait && !lineage::is_under_print_mode() },
    };
    let report = Report { conversation: payload.session_id, event };
    let hosts = jobs_control::hosts(&jobs_control::state_dir()?).await?;
    let tellings = hosts.into_iter().map(|host| tell(host, report.clone()));
    let mut messages = FuturesUnordered::from_iter(tellings).filter_map(std::future::ready);

    if let Event::TurnEnd { waits: true } = event {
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
async fn tell(host: RemoteHost, report: Report) -> Option<String> {
    if !host.pid().await.is_some_and(lineage::shares_our_client) {
        return None;
    }
    host.ask(TOPIC, &report).await.inspect_err(|error| tracing::info!(%error)).ok()?
}
