//! Wakes an idle agent when it has a notice.
//!
//! The inbox decides whether a notice may wake. This module keeps track of whether the agent is
//! idle, and pushes. No push is acknowledged, so none takes a notice out of the inbox.

mod report;
mod route;
mod state;
#[cfg(test)]
mod tests;
mod waker;

pub use self::report::{Event, Report};
pub use self::route::{Route, WakeStatus};
pub(crate) use self::state::Way;
pub(crate) use self::waker::Waker;
