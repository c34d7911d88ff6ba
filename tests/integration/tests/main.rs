//! What a model and a harness see of `jobs`, `jobs-local` and `tool-jobs` together.
//!
//! Run with `UPDATE_EXPECT=1` to accept a change to the texts in `snapshots/`.
#![cfg(test)]

mod alerts;
mod arguments;
mod config;
mod dropped;
mod foreground;
mod harness;
mod kill;
mod limits;
mod list;
mod notices;
mod options;
mod output;
mod plugin;
mod reported;
mod retention;
mod schemas;
mod texts;
mod watches;

const IS_DISTANT: bool = false;
