//! The in-process backend of the [`jobs`] contract.
//!
//! ```
//! use jobs::JobRegistry;
//! use jobs_local::{Config, LocalRegistry};
//! use std::sync::Arc;
//!
//! let backend = LocalRegistry::new(Config::default())?;
//!
//! let for_people = backend.operator();
//! let for_plugins: Arc<dyn JobRegistry> = Arc::new(backend);
//! # Ok::<(), jobs::Error>(())
//! ```
//!
//! It is the one home of the lifecycle. To survive restarts, give it a [`Store`].
//!
//! # Invariants
//! 1. A job's status and its owner's slot count change together, under both locks. So no start
//!    passes a limit, and whoever sees an ending finds its slot free.
//! 2. Locks are taken in the order owner, job, its successor, then the registry-wide ones, of
//!    which only `unannounced` is held while another is taken. No two owners are locked at once.
//! 3. No code of a producer, listener, controller or agent runs under a lock, destructors included.
//!    A store's does.
//! 4. A job's events are queued under its lock and delivered by one thread at a time, with the
//!    announcement last.
//! 5. No method changes anything across an `await`, which is why all are cancel safe.

mod attention;
mod config;
mod disposal;
mod driver;
mod job;
mod keeper;
mod lifecycle;
mod lodging;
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
mod store;
mod unwind;

pub use config::Config;
pub use registry::LocalRegistry;
pub use store::{OutputStore, Record, Recovery, Store, Ticket};
