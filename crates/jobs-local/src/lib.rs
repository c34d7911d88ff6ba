//! The in-process backend of the [`jobs`] contract.
//!
//! ```
//! use jobs::JobRegistry;
//! use jobs_local::{Config, LocalRegistry};
//! use std::sync::Arc;
//!
//! let mut config = Config::default();
//! config.spill_dir = Some(std::env::temp_dir());
//! let backend = LocalRegistry::new(config)?;
//!
//! let for_people = backend.operator();
//! let for_plugins: Arc<dyn JobRegistry> = Arc::new(backend);
//! # Ok::<(), jobs::Error>(())
//! ```
//!
//! # Invariants
//! 1. A job's status and its owner's slot count change together, under both locks. So no start
//!    passes a limit, and whoever sees an ending finds its slot free.
//! 2. Locks are taken in the order owner, job, then the registry-wide ones, of which only
//!    `unannounced` is held while another is taken. No two owners are locked at once.
//! 3. No code of a producer, listener, controller or agent runs under a lock, destructors included.
//! 4. A job's events are queued under its lock and delivered by one thread at a time, with the
//!    announcement last.
//! 5. No method changes anything across an `await`, which is why all are cancel safe.

mod attention;
mod config;
mod disposal;
mod driver;
mod job;
mod lifecycle;
mod news;
mod output;
mod owner;
mod registry;
mod restore;
mod retention;
mod scoped;
mod settle;
mod shared;
mod start;
mod stop;
mod unwind;

pub use config::Config;
pub use driver::drain_sources;
pub use registry::LocalRegistry;
pub use restore::Snapshot;
