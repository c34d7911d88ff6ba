//! Background jobs for MCP agents, and a command line to run and watch them.

#[cfg(all(windows, feature = "temporal"))]
compile_error!("the `temporal` feature needs Linux or macOS");

#[cfg_attr(windows, path = "attach/absent.rs")]
mod attach;
mod cli;
mod hook;
mod host;
mod lines;
mod logging;
mod mcp;
mod operator;
#[cfg_attr(not(feature = "temporal"), path = "remote/absent.rs")]
mod remote;
mod run;
mod sandbox;
mod session;
mod settings;
mod setup;
mod signals;
mod stdout;
mod wake_command;

use std::process::ExitCode;

use crate::cli::{Cli, Command};
use crate::remote::Remote;
use crate::sandbox::Confiner;
use crate::settings::Settings;

fn main() -> ExitCode {
    let cli = match Cli::read() {
        Ok(cli) => cli,
        Err(code) => return code,
    };
    logging::init(cli.log);
    let result = dispatch(cli);
    logging::flush();
    result.unwrap_or_else(|error| {
        logging::remark(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn dispatch(cli: Cli) -> anyhow::Result<ExitCode> {
    let config = cli.config.as_deref();
    let mut settings = match cli.command.has_settings() {
        true => Settings::load(config)?,
        false => Settings::default(),
    };
    jobs_process::outlast_limits();
    // One thread: a call is then answered with no hand-off, and the work is in other processes anyway.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        match cli.command {
            Command::Run { commands } => run::run(settings, commands).await,
            Command::Hook(hook) => hook::run(hook).await,
            Command::Mcp { session, temporal, wake_command } => {
                if !wake_command.is_empty() {
                    settings.wake.wake_command = wake_command;
                    settings.wake.validate()?;
                }
                mcp::serve(settings, session, temporal).await
            }
            Command::Worker { temporal, queue } => {
                let remote = Remote::new(&temporal, &mut settings)?;
                let launcher = host::launcher(&settings, Confiner::new(&settings)?);
                remote.work(&queue, tool_shell::Shell::installed(&launcher)).await
            }
            Command::End { name } => session::end(&name, settings).await,
            Command::Operator(command) => operator::run(command).await,
            Command::Setup { client, remove } => setup::setup(client, remove, config),
            Command::Doctor => setup::doctor(config).await,
            Command::Completions { shell } => cli::print_completions(shell),
        }
    });
    // A thread may be blocked on a read of stdin that will never return.
    runtime.shutdown_background();
    result
}
