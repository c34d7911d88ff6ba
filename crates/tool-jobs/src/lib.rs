//! Background jobs in a model's hands: three tools, a prompt section and notices of endings and alerts.
//!
//! A harness attaches a [`Toolbox`] to a registry, and gives each agent an [`Inbox`].
//!
//! ```
//! use jobs::{AgentId, JobKind, JobRegistryExt, JobSpec, Outcome};
//! use serde_json::json;
//! use tool_jobs::{Config, Inbox, Toolbox};
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> jobs::Result<()> {
//!
//! let jobs = jobs_local::LocalRegistry::shared();
//! let tools = Toolbox::attach(jobs.clone(), Config::default())?;
//! let agent = AgentId::new("main");
//! let inbox = Inbox::new(&agent);
//! let _owner = jobs.register_owner(inbox.clone()).await?;
//!
//! let spec = JobSpec::new(JobKind::SUBAGENT, "sum").owned_by(&agent);
//! jobs.spawn(spec, |_, _| async { Ok(Outcome::completed().with_result("42")) }).await?;
//!
//! let woken_by = inbox.next_turn().await;
//! assert!(woken_by[0].text().starts_with("background job subagent-1 (subagent: sum) finished"));
//! let reply = tools.call(&agent, "job_output", json!({ "job_id": "subagent-1" })).await;
//! assert_eq!(reply.text, "42\n[status: completed]");
//! # Ok(()) }
//! ```
//!
//! A plugin adds a tool of its own by implementing [`Tool`], and starts its jobs with
//! [`Context::launch`], which gives any kind `until`, `notify_on` and a move to the background.

mod arguments;
mod config;
mod controller;
mod inbox;
mod launch;
mod ledger;
mod options;
mod output;
mod prompt;
mod render;
mod reply;
mod schema;
mod show;
pub mod text;
mod tool;
mod toolbox;
mod tools;
mod watch;

pub use config::{Config, Delivery};
pub use inbox::{Inbox, Input, Outlook};
pub use launch::Launch;
pub use options::CallOptions;
pub use output::Pattern;
pub use prompt::PromptSection;
pub use render::{Renderer, ScreenSize};
pub use reply::{CallError, Reply, Value};
pub use tool::{Context, Definition, Effect, Tool};
pub use toolbox::Toolbox;
pub use watch::NotifyOn;
