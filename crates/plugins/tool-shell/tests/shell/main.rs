//! Real commands, run through the tools as a model would run them.
//!
//! Every command ends by itself within a minute, and tests signal only what they started, by pidfd.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod command;
mod environment;
mod foreground;
mod leftovers;
mod limits;
mod output;
mod pwsh;
mod script;
mod supervision;
mod support;
mod tree;
mod vitals;
mod watched;
