//! The signals that ask a host to end.

use std::io;

use tokio::signal::unix::{SignalKind, signal};

/// Handles them from now on. The future yields the number of the first to arrive.
pub(crate) fn termination() -> io::Result<impl Future<Output = u8>> {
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
