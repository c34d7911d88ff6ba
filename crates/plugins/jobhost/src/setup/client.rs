//! The agents that we can set up, and where each keeps its settings.

use std::path::PathBuf;

use anyhow::{Context, Result};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Client {
    /// Claude Code
    Claude,
    /// Codex
    Codex,
}

impl Client {
    pub(super) const ALL: [Self; 2] = [Self::Claude, Self::Codex];

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
        }
    }

    /// Its program, which is also its name in `jobhost setup`.
    pub(super) fn command(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    /// The table that lists its MCP servers.
    pub(super) fn servers_key(self) -> &'static str {
        match self {
            Self::Claude => "mcpServers",
            Self::Codex => "mcp_servers",
        }
    }

    pub(super) fn servers_file(self) -> Result<PathBuf> {
        match self {
            Self::Claude => Ok(chosen_or_home("CLAUDE_CONFIG_DIR", "")?.join(".claude.json")),
            Self::Codex => self.hooks_file(),
        }
    }

    pub(super) fn hooks_file(self) -> Result<PathBuf> {
        Ok(match self {
            Self::Claude => chosen_or_home("CLAUDE_CONFIG_DIR", ".claude")?.join("settings.json"),
            Self::Codex => chosen_or_home("CODEX_HOME", ".codex")?.join("config.toml"),
        })
    }
}

fn chosen_or_home(variable: &str, below_home: &str) -> Result<PathBuf> {
    match std::env::var_os(variable).filter(|dir| !dir.is_empty()) {
        Some(dir) => Ok(std::path::absolute(dir)?),
        None => Ok(home()?.join(below_home)),
    }
}

pub(super) fn home() -> Result<PathBuf> {
    std::env::home_dir().context("there is no home directory; set HOME")
}
