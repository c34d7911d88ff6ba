//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use tracing::level_filters::LevelFilter;

/// Background jobs for LLM agents: start long work, hear once when it ends, leave nothing running.
#[derive(Parser)]
#[command(version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,

    /// A TOML file of settings
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,

    /// How much to log on stderr: off, error, warn, info, debug or trace
    #[arg(long, global = true, value_name = "LEVEL", default_value = "warn")]
    pub(crate) log: LevelFilter,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run shell commands as background jobs, and print their output and notices
    ///
    /// Commands beyond the job limit wait for a slot. Ctrl-C stops them all. The exit code is 0 only
    /// if every command's was.
    Run {
        /// One bash command for each argument, such as 'cargo build' 'sleep 2; ls'
        #[arg(required = true, value_name = "COMMAND")]
        commands: Vec<String>,
    },
    /// Serve the tools to an MCP client on stdin and stdout
    Mcp,
}
