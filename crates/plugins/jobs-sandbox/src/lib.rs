//! Confines commands to a workspace, or to the sandbox of the client that asks.
//!
//! A [`Sandbox`] is a command hook, so it covers every tool that shares the launcher.
//!
//! ```
//! use jobs_process::Launcher;
//! use jobs_sandbox::{Client, Config, Mode, Sandbox};
//! # let project = tempfile::tempdir()?;
//!
//! let mut config = Config::default();
//! config.sandbox = Mode::Workspace;
//! config.sandbox_network = Some(false);
//! let sandbox = Sandbox::new(config, project.path()).protect("/etc/my-agent.toml");
//!
//! # if cfg!(target_os = "linux") {
//! let policy = sandbox.policy(Client::default())?.expect("the workspace is always confined");
//! assert!(policy.to_string().ends_with("no network"));
//! # }
//! let launcher = Launcher::new(Default::default()).with_hook(sandbox);
//! # Ok::<(), jobs::BoxError>(())
//! ```
//!
//! It fails closed: what cannot be confined as asked is refused. It never reads a command's text.
//! The kernel enforces the workspace, through Landlock, seccomp and mounts, and Codex's launcher
//! enforces Codex's policy. The workspace needs Linux, and the launcher Linux or macOS.

mod claude;
mod client;
mod codex;
mod config;
#[cfg_attr(not(target_os = "linux"), path = "no_kernel.rs")]
mod kernel;
mod paths;
mod policy;
mod protected;
mod refusal;
mod sandbox;
mod workspace;

pub use client::Client;
pub use config::{Config, Mode};
pub use policy::Policy;
pub use refusal::Refusal;
pub use sandbox::Sandbox;
