//! Programs as jobs, in process trees that never outlive their host.
//!
//! ```
#![doc = include_str!("../examples/sort.rs")]
//! ```
//!
//! | To | Use |
//! |---|---|
//! | run a [`Program`] as a job | [`Launcher::starter`] |
//! | refuse, wrap or confine what models run | [`CommandHook`] |
//! | give each agent its own directory and environment | [`Launcher::with_places`] |
//! | handle a program's streams yourself | [`Launcher::prepare`], a `spawn` method, and a [`Monitor`] |
//!
//! # How it works
//! On Windows each tree is in a job object, which the system empties when the host dies. On Unix:
//! ```text
//! host ── forker ─┬─ supervisor ── command ── …
//!                 └─ supervisor ── command ── …
//! ```
//! The *forker* is the host's own executable, started again and taken over before `main`, so there
//! is nothing to install or set up. Being small and single-threaded, it forks cheaply and safely.
//!
//! A *supervisor* runs one command at a time. On Linux it is a subreaper, so no descendant can leave
//! its subtree. On macOS it follows them through the process table, by ancestry, sessions and
//! inherited marks. It stops the tree when asked, or when its socket to the host closes. If a
//! supervisor is killed, the forker kills its tree in turn.
//!
//! This crate must be linked into the executable, not loaded from a shared library.

mod bash;
mod command;
mod config;
mod ending;
mod environment;
mod exit;
mod hook;
mod job;
mod launcher;
mod meter;
mod monitor;
mod other_process;
mod platform;
mod program;
mod report;
mod streams;
#[cfg_attr(windows, allow(dead_code, unused_imports, reason = "only its terms serve there"))]
mod system;
mod tree;
mod trouble;

#[cfg(unix)]
mod capture;
#[cfg(unix)]
mod detached;
#[cfg(unix)]
mod helper;
#[cfg(unix)]
mod journal;
#[cfg(unix)]
mod limits;
#[cfg(unix)]
mod link;
#[cfg(unix)]
mod pool;
#[cfg(unix)]
mod pty;
#[cfg(unix)]
mod script;
#[cfg(unix)]
mod socket_path;
#[cfg(unix)]
mod spawn;
#[cfg(unix)]
mod supervised;
#[cfg(unix)]
mod variables;
#[cfg(unix)]
mod wire;

#[cfg(windows)]
mod windows;

pub use command::{Command, Confinement, Mount};
pub use config::Config;
pub use environment::Mask;
pub use exit::Exit;
pub use hook::{CommandHook, Proposal};
pub use job::{ProcessReclaimer, hand_over_leftovers, succeeded};
pub use launcher::Launcher;
pub use monitor::{Directory, Monitor};
pub use other_process::OtherProcess;
pub use platform::{Capture, outlast_limits};
pub use program::{Place, Program};
#[cfg(unix)]
pub use pty::{Demand, InputMode, Pty};
#[cfg(unix)]
pub use socket_path::SocketPath;
pub use streams::Pipes;
pub use tree::{Event, Tree};
pub use trouble::Trouble;
