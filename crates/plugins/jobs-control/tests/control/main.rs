//! A registry behind a real control socket.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod crowds;
mod fuzz;
mod operator;

use std::time::Duration;

use jobs::testing::{ManualJob, attach_silent_controller};
use jobs::{JobKind, JobSpec};
use jobs_control::{Control, HostInfo, RemoteHost};
use jobs_local::LocalRegistry;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;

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
    async fn send(&self, bytes: impl AsRef<[u8]>) -> UnixStream {
        let mut stream = UnixStream::connect(self.host.socket()).await.unwrap();
        stream.write_all(bytes.as_ref()).await.ok();
        stream
    }
}

/// Fails a test that would otherwise hang.
async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), work).await.expect("gave up waiting")
}
