//! The terminal tools as a model calls them, with bash and coreutils as the programs.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod attention;
mod endings;
mod output;
mod refusals;
mod shell;
mod support;
mod typing;
#[cfg(process_table)]
mod unseen;
mod until;
mod waiting;
