//! `jobhost mcp`

use std::process::ExitCode;

use anyhow::Result;
use jobs_control::Control;
use jobs_mcp::{Report, Server, Transport, WakeStatus};
use serde_json::json;

use crate::host::{Host, NO_SHELL};
use crate::sandbox::Confiner;
use crate::settings::Settings;
use crate::wake_command::WakeCommand;
use crate::{hook, signals, stdout};

pub(crate) async fn serve(
    settings: Settings,
    session: Option<String>,
    temporal: Option<String>,
) -> Result<ExitCode> {
    let termination = signals::termination()?;
    let confiner = Confiner::new(&settings)?;
    let (command, is_named) = (WakeCommand::new(&settings, confiner.clone()), session.is_some());
    let host = Host::start(settings, confiner, session, temporal).await?;
    if host.shell.is_none() {
        tracing::warn!("{NO_SHELL}");
    }

    let mut builder = Server::builder(host.tools.clone(), host.session.clone())
        .named("jobhost", env!("CARGO_PKG_VERSION"))
        // Codex then sends its sandbox's policy with each call.
        .experimental("codex/sandbox-state-meta", json!({}));
    if let Some(command) = command.filter(|_| !hook::is_under_codex_exec()) {
        builder = builder.wake_by(command);
    }
    let server = if is_named { builder.one_owner() } else { builder }.start().await?;

    let served = tokio::select! {
        biased;
        never = show(&server, host.control.as_ref()) => never,
        served = server.serve(Transport::stdio(), host.shut_down()) => served,
        _signal = termination => Ok(()),
        // A reply would count its output and notices as told, with nobody there to read it.
        () = stdout::closed() => Ok(()),
    };
    host.shut_down().await;
    served?;
    Ok(ExitCode::SUCCESS)
}

/// Lets hooks and people reach the server through the control socket.
async fn show<Never>(server: &Server, control: Option<&Control>) -> Never {
    if let Some(control) = control {
        let (hearer, waker) = (server.clone(), server.clone());
        control.answer(Report::TOPIC, move |report| hearer.hear(report));
        control.answer(WakeStatus::TOPIC, move |(): ()| std::future::ready(waker.wake_status()));
        control.name_client(server.client().await);
    }
    std::future::pending().await
}
