//! The same tests, with a backend whose calls suspend before and after they take effect.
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

const IS_DISTANT: bool = true;
