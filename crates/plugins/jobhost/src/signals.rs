//! The signals that ask a host to end.

use std::io;

/// Handles them from now on. The future yields the number of the first to arrive.
#[cfg(unix)]
pub(crate) fn termination() -> io::Result<impl Future<Output = u8>> {
    use tokio::signal::unix::{SignalKind, signal};

    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let mut arrivals = Vec::new();
    for kind in kinds {
        let mut stream = signal(kind)?;
        arrivals.push(Box::pin(async move {
            stream.recv().await;
            kind.as_raw_value() as u8
        }));
    }
    Ok(async { futures_util::future::select_all(arrivals).await.0 })
}

/// The same for the console's events. Each has the number of the signal that is most like it.
#[cfg(windows)]
pub(crate) fn termination() -> io::Result<impl Future<Output = u8>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

    let (mut close, mut interrupt, mut quit) = (ctrl_close()?, ctrl_c()?, ctrl_break()?);
    Ok(async move {
        tokio::select! {
            _ = close.recv() => 1,
            _ = interrupt.recv() => 2,
            _ = quit.recv() => 3,
        }
    })
}
