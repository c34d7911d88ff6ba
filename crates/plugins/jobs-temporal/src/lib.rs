//! Shell jobs on other machines. Temporal schedules, watches and cancels them, and their output
//! travels through a shared folder or S3.
//!
//! ```
//! use jobs_process::Launcher;
//! use jobs_temporal::{Cluster, Config};
//! use tool_shell::Shell;
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), jobs::BoxError> {
//! # let jobs = jobs_local::LocalRegistry::shared();
//! # let mut tools = tool_jobs::Toolbox::attach(jobs, Default::default())?;
//! # let shared_folder = tempfile::tempdir()?;
//!
//! let mut config = Config::default();
//! config.output_store = Some(shared_folder.path().display().to_string());
//! let cluster = Cluster::new("127.0.0.1:7233", config)?;
//!
//! let mut process = jobs_process::Config::default();
//! process.withhold_env.push(jobs_temporal::SETTINGS_ENV.into());
//! tools.add(cluster.shell(Shell::bash(Launcher::new(process))));
//!
//! let bash = tools.definitions().find(|tool| tool.name == "bash").unwrap();
//! assert!(bash.parameters["properties"]["queue"].is_object());
//! # Ok(()) }
//! ```
//!
//! The other machines run [`Cluster::work`].
//!
//! # How it works
//! ```text
//!        ┌─ command: starts, cancels ─▶ Temporal ◀─ takes, heartbeats ─┐
//! host ──┼─ tether: heartbeats ───────▶ Temporal ◀─ awaits its end ────┼── worker ── tool-shell
//!        └─ reads, deletes ───────────▶  store   ◀─ writes ────────────┘
//! ```
//! A command is one standalone activity with a single attempt. Beside it runs a *tether*, an
//! activity that does nothing and that the host heartbeats. So each side can see in Temporal when
//! the other is gone.

#![cfg(unix)]

mod cluster;
mod config;
mod host;
mod liveness;
mod output;
mod protocol;
mod tether;
mod worker;

pub use cluster::{Cluster, SETTINGS_ENV};
pub use config::Config;
pub use host::RemoteShell;
