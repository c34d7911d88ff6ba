//! Serves any [`Toolbox`](tool_jobs::Toolbox) over MCP, with its notices and wakes.
//!
//! ```no_run
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), jobs::BoxError> {
//! let jobs = jobs_local::LocalRegistry::shared();
//! let tools = tool_jobs::Toolbox::attach(jobs, Default::default())?;
//! let server = jobs_mcp::Server::builder(tools, "my-session").start().await?;
//! server.serve_stdio().await?;
//! # Ok(()) }
//! ```
//!
//! A notice rides on the next tool result of the agent that started the job. An idle agent is woken
//! by the first of these that there is:
//!
//! 1. a hook of the client's that waits in [`Server::hear`];
//! 2. a [`Route`], such as a command that types into the client;
//! 3. the end of an MCP task, if the client has that extension.
//!
//! With none of them, the model is told to wait with a tool.

mod call;
mod clients;
mod connection;
mod conversation;
mod conversations;
mod protocol;
mod replies;
mod rpc;
mod seat;
mod server;
mod service;
mod subagents;
mod tasks;
mod transport;
mod wake;

pub use protocol::Origin;
pub use rpc::{MAX_MESSAGE_BYTES, MAX_MESSAGE_VALUES};
pub use server::{Builder, Server};
pub use transport::Transport;
pub use wake::{Event, Report, Route, WakeStatus};
