//! `jobhost mcp`

mod replies;
mod server;
mod stdio;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use rmcp::ServiceExt;
use tokio_util::sync::CancellationToken;

use self::server::Server;
use self::stdio::Stdio;
use crate::host::Host;
use crate::settings::Settings;
use crate::signals;

pub(crate) async fn serve(settings: Settings, session: Option<String>) -> Result<ExitCode> {
    let termination = signals::termination()?;
    let host = Arc::new(Host::start(settings, session).await?);
    let end_of_input = CancellationToken::new();
    let serving = async {
        let service =
            Server::new(Arc::clone(&host)).serve(Stdio::new(end_of_input.clone())).await?;
        service.waiting().await?;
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
        never = disposing => never,
    };
    host.shut_down().await?;
    served.map(|()| ExitCode::SUCCESS)
}
