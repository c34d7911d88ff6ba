//! Background jobs for MCP agents, and a command line to run and watch them.

mod cli;
mod control;
mod host;
mod mcp;
mod run;
mod settings;
mod signals;
mod state_dir;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, Command};
use crate::settings::Settings;

fn main() -> ExitCode {
    let cli = Cli::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(cli.log).init();
    dispatch(cli).unwrap_or_else(|error| {
        eprintln!("jobhost: {error:#}");
        ExitCode::FAILURE
    })
}

fn dispatch(cli: Cli) -> anyhow::Result<ExitCode> {
    let settings = cli.config.as_deref().map(Settings::load).transpose()?.unwrap_or_default();
    // One thread: a call is then answered with no hand-off, and the work is in other processes anyway.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        match cli.command {
            Command::Run { commands } => run::run(settings, commands).await,
            Command::Mcp => mcp::serve(settings).await,
        }
    });
    // A thread may be blocked on a read of stdin that will never return.
    runtime.shutdown_background();
    result
}
