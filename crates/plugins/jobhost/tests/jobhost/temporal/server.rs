//! A Temporal server of a test's own, which keeps its state through a restart.

use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::support::{Process, Scratch, eventually};

pub(super) struct Server {
    process: Option<Process>,
    port: u16,
    scratch: Scratch,
}

impl Server {
    pub(super) fn start() -> Self {
        // Below the ports that the kernel hands out, so that no client takes it meanwhile.
        let mut ports = std::iter::repeat_with(|| fastrand::u16(5000..10_000));
        let port = ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap();
        let mut server = Self { process: None, port, scratch: Scratch::new() };
        server.restart_after(Duration::ZERO);
        server
    }

    pub(super) fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub(super) fn restart_after(&mut self, outage: Duration) {
        self.process = None;
        std::thread::sleep(outage);
        let mut serve = Command::new("temporal");
        serve.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port"]);
        serve.arg(self.port.to_string()).arg("--db-filename").arg(self.scratch.path("db"));
        self.process = Some(Process::spawn(serve.stdout(Stdio::null()).stderr(Stdio::null())));

        let mut ask = Command::new("temporal");
        ask.args(["activity", "list", "--address", &self.address()]);
        eventually("a server", || ask.output().unwrap().status.success().then_some(()));
    }
}
