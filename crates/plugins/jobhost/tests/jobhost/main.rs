//! The `jobhost` binary, driven as its users drive it.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod attach;
mod cli;
mod control;
mod mcp;
mod operator;
mod run;
mod sandbox;
mod session;
mod setup;
mod subagent;
mod support;
#[cfg(feature = "temporal")]
mod temporal;
mod terminals;
mod top;
mod wait;
mod wake;
mod watches;
#[cfg(not(feature = "temporal"))]
mod without_temporal;
