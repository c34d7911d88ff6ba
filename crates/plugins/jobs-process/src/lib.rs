//! Process trees that never outlive their host: spawn, capture, stop.
//!
//! ```
//! use jobs::CancellationToken;
//! use jobs_process::{Config, Launcher};
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), jobs::BoxError> {
//!
//! let launcher = Launcher::new(Config::default());
//! let mut command = launcher.command("/bin/sh", None)?;
//! command.args = vec!["-c".into(), "echo hello".into()];
//!
//! let (mut tree, mut capture) = launcher.spawn(command).await?;
//! let (mut output, stop) = (Vec::new(), CancellationToken::new());
//! capture.during(|bytes| output.extend_from_slice(bytes), tree.gone(&stop)).await?;
//! assert_eq!(output, b"hello\n");
//! # Ok(()) }
//! ```
//!
//! # How it works
//! ```text
//! host ── forker ─┬─ supervisor ── command ── …
//!                 └─ supervisor ── command ── …
//! ```
//! The *forker* is the host's own executable, started again and taken over before `main`, so there
//! is nothing to install or set up. Being small and single-threaded, it forks cheaply and safely.
//!
//! A *supervisor* runs one command at a time. It is a subreaper, so no descendant can leave its
//! subtree. It stops the tree when asked, or when its socket to the host closes. If a supervisor is
//! killed, its tree falls to the forker, which kills that in turn.
//!
//! This crate must be linked into the executable, not loaded from a shared library.

#![cfg(unix)]

mod capture;
mod command;
mod detached;
mod environment;
mod exit;
mod helper;
mod hook;
mod launcher;
mod link;
mod pty;
mod socket_path;
mod tree;
mod wire;

pub use capture::Capture;
pub use command::Command;
pub use detached::Feed;
pub use exit::Exit;
pub use hook::{CommandHook, Proposal};
pub use launcher::{Config, Launcher, Pipes};
pub use pty::{Demand, InputMode, Pty};
pub use socket_path::SocketPath;
pub use tree::{Event, Tree, Trouble};
