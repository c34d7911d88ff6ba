//! What a model and a harness see of `jobs`, `jobs-local` and `tool-jobs` together.
//!
//! Run with `UPDATE_EXPECT=1` to accept a change to the texts in `snapshots/`.
#![cfg(test)]

mod arguments;
mod config;
mod foreground;
mod harness;
mod limits;
mod list;
mod notices;
mod output;
mod reported;
mod retention;
mod texts;
