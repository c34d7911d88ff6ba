//! Puts any registry in `jobhost ls`, `tail`, `kill`, `wait` and `top`.
//!
//! ```no_run
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), jobs::BoxError> {
//! let registry = jobs_local::LocalRegistry::new(Default::default())?;
//! let _control = jobs_control::Control::open(registry.operator(), "my-agent")?;
//! # Ok(()) }
//! ```
//!
//! A *host* is a process that holds a [`Control`]. It listens on a Unix socket, or on Windows a
//! named pipe, which [`hosts`] finds in the user's [`state_dir`]. Only the same user is admitted,
//! and no client can hold up the host or make it use more than a bounded amount of memory.
//!
//! A host can also answer questions of its own: see [`Control::answer`].

mod client;
mod control;
mod info;
mod link;
mod places;
mod server;
mod sockets;
mod state_dir;
mod wire;

pub use client::{RemoteHost, hosts};
pub use control::Control;
pub use info::HostInfo;
pub use link::Link;
pub use state_dir::{STATE_DIR_VARIABLE, state_dir};
