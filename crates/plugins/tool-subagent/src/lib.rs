//! The `subagent` tool: a task delegated to another agent, in the foreground or as a background job.
//!
//! A [`Provider`] supplies the other agent. [`Cli`] runs any headless agent program, and `jobs-rig`
//! runs one in process. For all of them, this crate makes the child an owner of jobs, wakes it when
//! those end, caps the depth of delegation, and clears the child's jobs away before it settles.
//!
//! ```
//! use jobs_process::Launcher;
//! use serde_json::json;
//! use tool_subagent::{Cli, Config, Subagent};
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> jobs::Result<()> {
//! # let (jobs, agent) = (jobs_local::LocalRegistry::shared(), jobs::AgentId::new("main"));
//! # let _owner = jobs.register_owner(tool_jobs::Inbox::new(&agent)).await?;
//! # let mut tools = tool_jobs::Toolbox::attach(jobs, Default::default())?;
//!
//! let shouter = Cli::new(Launcher::new(Default::default()), "tr", ["a-z", "A-Z"]);
//! tools.add(Subagent::new(shouter, &Config::default())?);
//!
//! let task = json!({ "description": "shout", "prompt": "hello" });
//! assert_eq!(tools.call(&agent, "subagent", task).await.text, "HELLO\n[status: completed]");
//! # Ok(()) }
//! ```

mod child;
mod cli;
mod config;
mod depth;
mod provider;
mod tool;

pub use cli::Cli;
pub use config::Config;
pub use depth::{DEPTH_VARIABLE, MAX_DEPTH};
pub use provider::{Answer, Child, Conversation, Provider, Task};
pub use tool::Subagent;
