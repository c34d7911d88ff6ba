//! `jobhost setup` and `jobhost doctor`: a client's settings, written and checked.

mod client;
mod doctor;
mod document;
mod hooks;
mod install;
mod program;
mod server;

pub(crate) use self::client::Client;
pub(crate) use self::doctor::doctor;
pub(crate) use self::install::setup;
