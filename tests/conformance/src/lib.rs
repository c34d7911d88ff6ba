//! The rules of the [`jobs`] contract, as tests that any backend can run.
//!
//! Write a factory that turns [`Limits`] into a fresh [`Backend`], and give it to [`suite!`] in a
//! test file. Each rule becomes a `#[test]` of its own.
//!
//! ```
//! use jobs_conformance::{Backend, Limits};
//!
//! async fn fresh(limits: Limits) -> Result<Backend, jobs::BoxError> {
//!     let mut config = jobs_local::Config::default();
//!     config.max_concurrent_jobs_per_owner = limits.max_concurrent_jobs_per_owner;
//!     // And so on, for each limit.
//!     let registry = jobs_local::LocalRegistry::new(config)?;
//!     Ok(Backend::new(registry.operator(), registry))
//! }
//!
//! jobs_conformance::suite!(fresh);
//! # fn main() {}
//! ```
//!
//! A rule runs on a single-threaded tokio runtime with a paused clock, and calls the backend from
//! further threads to race it. So a backend must measure its deadlines with tokio's timers, and do
//! its background work in tokio's tasks.

mod backend;
mod distant;
mod rig;
mod rules;
mod suite;

pub use backend::{Backend, Limits, SuiteReclaimer};
pub use distant::{Distant, Link, drop_at};
#[doc(hidden)]
pub use suite::checks;
