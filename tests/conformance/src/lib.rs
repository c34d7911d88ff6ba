//! The rules of the [`jobs`] contract, as tests that any backend can run.
//!
//! Write a factory that turns [`Limits`] into a fresh [`Backend`], and give it to [`suite!`] in a
//! test file. Each rule becomes a `#[test]` of its own.
//!
//! ```
//! use jobs_conformance::{Backend, Limits};
//!
//! async fn fresh(limits: Limits) -> Result<Backend, jobs::BoxError> {
//!     let registry = jobs_local::LocalRegistry::new(limits.config())?;
//!     Ok(Backend::new(registry.operator(), registry))
//! }
//!
//! jobs_conformance::suite!(fresh);
//! # fn main() {}
//! ```
//!
//! The backend may be far away. Rules run on a multi-threaded tokio runtime and the real clock, and
//! wait for events. To see that something does not happen, a rule runs a job of its own from start
//! to removal, and looks again. So calls must take effect in the order in which they are made.
//!
//! [`Link`] puts any backend at a distance, for tests of the code that calls one.

mod backend;
mod distant;
mod heard;
mod rig;
mod rules;
mod suite;
mod waiting;

pub use backend::{Backend, Limits, SuiteReclaimer};
pub use distant::{Distant, Link, drop_at};
#[doc(hidden)]
pub use suite::checks;
