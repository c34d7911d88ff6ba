//! The `jobhost` binary, driven as its users drive it.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "some helpers serve only Linux"))]

#[cfg(unix)]
mod attach;
#[cfg(unix)]
mod cli;
#[cfg(target_os = "linux")]
mod control;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod operator;
mod portable;
#[cfg(unix)]
mod run;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod session;
#[cfg(unix)]
mod setup;
#[cfg(unix)]
mod subagent;
mod support;
#[cfg(feature = "temporal")]
mod temporal;
#[cfg(unix)]
mod terminals;
#[cfg(unix)]
mod top;
#[cfg(unix)]
mod wait;
#[cfg(unix)]
mod wake;
#[cfg(unix)]
mod watches;
#[cfg(not(feature = "temporal"))]
#[cfg(unix)]
mod without_temporal;
