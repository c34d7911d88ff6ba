//! A registry behind a real control socket.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod crowds;
mod fuzz;
mod operator;

use std::path::Path;
use std::time::Duration;

use jobs::testing::{ManualJob, attach_silent_controller};
use jobs::{JobKind, JobSpec};
use jobs_control::{Control, HostInfo, RemoteHost};
use jobs_local::LocalRegistry;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

struct Rig {
    registry: LocalRegistry,
    control: Control,
    host: RemoteHost,
    _dir: TempDir,
}

impl Rig {
    async fn new() -> Self {
        let (dir, registry) =
            (TempDir::new().unwrap(), LocalRegistry::new(Default::default()).unwrap());
        attach_silent_controller(&registry).keep();
        let control = Control::listen(dir.path(), registry.operator(), HostInfo::new("s")).unwrap();
        let host = jobs_control::hosts(dir.path()).await.unwrap().remove(0);
        Self { registry, control, host, _dir: dir }
    }

    async fn start(&self, label: &str) -> ManualJob {
        ManualJob::start(&self.registry, JobSpec::new(JobKind::BASH, label)).await.unwrap()
    }

    /// A connection on which `bytes` have been sent, as far as the host would take them.
    async fn send(&self, bytes: impl AsRef<[u8]>) -> impl AsyncRead + Unpin {
        let mut stream = connect(self.host.socket()).await;
        stream.write_all(bytes.as_ref()).await.ok();
        stream
    }
}

#[cfg(unix)]
async fn connect(socket: &Path) -> impl AsyncRead + AsyncWrite + Unpin {
    tokio::net::UnixStream::connect(socket).await.unwrap()
}

#[cfg(windows)]
async fn connect(socket: &Path) -> impl AsyncRead + AsyncWrite + Unpin {
    let pipe = format!(r"\\.\pipe\{}", socket.file_stem().unwrap().display());
    soon(async {
        loop {
            match tokio::net::windows::named_pipe::ClientOptions::new().open(&pipe) {
                Ok(stream) => return stream,
                Err(_busy) => tokio::time::sleep(Duration::from_millis(1)).await,
            }
        }
    })
    .await
}

/// Fails a test that would otherwise hang.
async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), work).await.expect("gave up waiting")
}
