//! The terminal tools as a model calls them, with bash and coreutils as the programs.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod endings;
mod output;
mod refusals;
mod support;
mod typing;
mod waiting;
