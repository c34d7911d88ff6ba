//! The `jobhost` binary, driven as its users drive it.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod control;
mod subagent;
mod support;
