//! A [`Store`](jobs_local::Store) in a directory, with which jobs survive restarts.
//!
//! `jobs-local` decides everything. This crate keeps its records in SQLite, and its output in plain
//! files.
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
//! jobs.detach().await?;
//! # Ok(()) }
//! ```

mod database;
mod directory;
mod error;
mod options;
mod registry;
mod store;

pub use error::StoreError;
pub use options::{Config, Options};
pub use registry::{DurableRegistry, remove_if_unused};
