//! A backend of the [`jobs`] contract that survives restarts.
//!
//! It is `jobs-local` with a memory: that crate decides everything, and this one writes each job's
//! state to SQLite and its output to plain files. When a session's owner registers, its jobs come
//! back. Those that their producer has [persisted](jobs::JobHandle::persist) go on, and the other
//! live ones settle `failed`.
//!
//! ```
//! use jobs::{AgentId, JobRegistry};
//! use jobs_durable::{DurableRegistry, Options};
//! use std::sync::Arc;
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), jobs::BoxError> {
//! # let scratch = tempfile::tempdir()?;
//! # let dir = scratch.path();
//!
//! let options = Options::default().reclaim_with(tool_shell::ShellReclaimer);
//! let jobs = Arc::new(DurableRegistry::open(dir, options).await?);
//! let tools = tool_jobs::Toolbox::attach(jobs.clone(), Default::default())?;
//! let _owner = jobs.register_owner(tool_jobs::Inbox::new(&AgentId::new("night"))).await?;
//! // …
//! jobs.detach().await;
//! # Ok(()) }
//! ```
//!
//! # What is written when
//! 1. A job's row, before its starter runs. So an id is never reused, and no work is unknown.
//! 2. Output, before anyone can read it.
//! 3. The cursor, before the read returns.
//! 4. That the owner knows of an ending, a second *after* it was told. So a crash can repeat a
//!    notice, and cannot lose one.

mod directory;
mod keeper;
mod options;
mod output;
mod recovery;
mod registry;
mod sink;
mod store;

pub use directory::{StoreError, remove_if_unused};
pub use options::{Config, Options};
pub use registry::DurableRegistry;
