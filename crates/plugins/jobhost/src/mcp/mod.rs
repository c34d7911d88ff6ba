//! `jobhost mcp`

mod clients;
mod replies;
mod server;
mod stdio;
mod surrogates;

use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use rmcp::ServiceExt;
use tokio_util::sync::CancellationToken;

use self::clients::Channel;
use self::server::Server;
use self::stdio::Stdio;
use crate::host::Host;
use crate::settings::Settings;
use crate::wake::{Route, WakeCommand, Waker};
use crate::{signals, stdout};

pub(crate) async fn serve(
    settings: Settings,
    session: Option<String>,
    temporal: Option<String>,
) -> Result<ExitCode> {
    let termination = signals::termination()?;
    let command = WakeCommand::new(&settings.wake.wake_command, &settings.process);
    let has_channel = settings.wake.wake_channel;
    let host = Arc::new(Host::start(settings, session, temporal).await?);
    let waker = &Waker::new(Arc::clone(&host.inbox));
    if let Some(control) = &host.control {
        let waker = Arc::clone(waker);
        control.answer(crate::wake::hook::TOPIC, move |report| {
            let waker = Arc::clone(&waker);
            async move { waker.hear(report).await }
        });
    }
    let end_of_input = CancellationToken::new();
    let serving = async {
        let server = Server::new(Arc::clone(&host), Arc::clone(waker), has_channel);
        let service = server.serve(Stdio::new(end_of_input.clone())).await?;
        let channel = Channel(service.peer().clone());
        let command = command.as_ref().map(|command| command as &dyn Route);
        let waking = waker.run(command.or(has_channel.then_some(&channel)));
        let mut waiting = pin!(service.waiting());
        tokio::select! {
            biased;
            () = end_of_input.cancelled() => waiting.await?,
            quit = &mut waiting => quit?,
            never = waking => never,
        };
        anyhow::Ok(())
    };
    // The service lingers to answer calls under way. Ending the jobs is what ends those calls.
    let disposing = async {
        end_of_input.cancelled().await;
        host.shut_down().await.ok();
        std::future::pending().await
    };
    let served = tokio::select! {
        served = serving => served.or_else(|error| end_of_input.is_cancelled().then_some(()).ok_or(error)),
        _signal = termination => Ok(()),
        // A reply would count its output and notices as told, with nobody there to read it.
        () = stdout::closed() => Ok(()),
        never = disposing => never,
    };
    host.shut_down().await?;
    served.map(|()| ExitCode::SUCCESS)
}
