//! Windows holds a tree in a job object, which the host alone has a handle to.
//!
//! A command is in its job from its creation, and no descendant can leave. The system ends them all
//! when that handle closes, as it does however the host dies. So there are no helper processes:
//! one thread watches each tree, and one each stream.

pub(crate) mod bash;
mod capture;
mod command_line;
mod create;
mod handle;
mod hold;
mod job_object;
mod member;
mod pipe;
mod ports;
mod search;
mod spawn;
mod watcher;

pub use capture::Capture;
pub(crate) use hold::{Hold, Probe};
pub(crate) use spawn::{Feed, Pool, Stdin};

/// Makes this process outlast the limits that shells usually set. Windows has none, so here it
/// does nothing.
pub fn outlast_limits() {}
