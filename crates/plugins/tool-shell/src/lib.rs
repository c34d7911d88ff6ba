//! The `bash` and `pwsh` tools: shell commands in the foreground or as background jobs.
//!
//! ```
//! use jobs_process::Launcher;
//! use serde_json::json;
//! use tool_shell::Shell;
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> jobs::Result<()> {
//! # let (jobs, agent) = (jobs_local::LocalRegistry::shared(), jobs::AgentId::new("main"));
//! # let _owner = jobs.register_owner(tool_jobs::Inbox::new(&agent)).await?;
//! # let mut tools = tool_jobs::Toolbox::attach(jobs, Default::default())?;
//!
//! let launcher = Launcher::new(Default::default());
//! tools.add(Shell::bash(launcher.clone()));
//! if let Some(pwsh) = Shell::pwsh(launcher) {
//!     tools.add(pwsh);
//! }
//!
//! let reply = tools.call(&agent, "bash", json!({ "command": "echo hello" })).await;
//! assert_eq!(reply.text, "hello\n[status: completed, exit code: 0]");
//! # Ok(()) }
//! ```

mod dialect;
mod tool;
mod unattended;

pub use jobs_process::{ProcessReclaimer as ShellReclaimer, hand_over_leftovers, succeeded};
pub use tool::{Args, Shell};
