//! What commands must do on every system. The puppet stands in for the shell, and ends by itself
//! within a minute.

#![allow(clippy::unwrap_used)]

mod shells;
mod streams;
mod support;
mod tree;
mod vitals;
#[cfg(windows)]
mod windows;
