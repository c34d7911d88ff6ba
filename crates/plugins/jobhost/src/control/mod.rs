//! The socket through which this user's other processes reach a running host.
//!
//! A connection carries one [`Request`] and its answer. Hanging up withdraws the request.

mod client;
mod server;
mod sockets;
mod wire;

pub(crate) use self::client::Remote;
pub(crate) use self::server::{Control, Service};
pub(crate) use self::sockets::live_sockets;
pub(crate) use self::wire::{HostInfo, Request};
