//! Interactive terminals for a model: `terminal_open`, `terminal_send` and `terminal_screen`.
//!
//! ```
//! use jobs_process::Launcher;
//! use serde_json::json;
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> jobs::Result<()> {
//! # let (jobs, agent) = (jobs_local::LocalRegistry::shared(), jobs::AgentId::new("main"));
//! # let _owner = jobs.register_owner(tool_jobs::Inbox::new(&agent)).await?;
//! # let mut tools = tool_jobs::Toolbox::attach(jobs, Default::default())?;
//!
//! tool_terminal::add_tools(&mut tools, Launcher::new(Default::default()))?;
//!
//! let reply = tools.call(&agent, "terminal_open", json!({ "command": "read -p Code: x; exit $x" })).await;
//! assert_eq!(reply.text, "Code:\nstarted background job terminal-1");
//!
//! let typed = json!({ "terminal_id": "terminal-1", "text": "0" });
//! let reply = tools.call(&agent, "terminal_send", typed).await;
//! assert_eq!(reply.text, "0\n[status: completed, exited (exit code: 0)]");
//! # Ok(()) }
//! ```
//!
//! A `terminal` job holds the processes and all their output. Each `terminal_send` is a `pty-send`
//! job, which types, reads the terminal's job on the model's behalf, and ends when the program
//! wants more.

#![cfg(unix)]

mod keys;
mod lookout;
mod patience;
mod relay;
mod screen;
mod seat;
mod send;
mod shell;
mod terminal;
mod terminals;
mod tools;
mod typing;
mod until;

use jobs_process::Launcher;
use tool_jobs::Toolbox;

pub use crate::lookout::WaitingForInput;
pub use crate::seat::Seat;
pub use crate::terminals::{NotOpen, Terminals};

/// Adds the three tools, and registers the kinds `terminal` and `pty-send`. The result is needed
/// only to let people [join](Terminals::join) terminals.
pub fn add_tools(toolbox: &mut Toolbox, launcher: Launcher) -> jobs::Result<Terminals> {
    let terminals = Terminals::new(launcher)?;
    toolbox
        .add(tools::TerminalOpen(terminals.clone()))
        .add(tools::TerminalSend(terminals.clone()))
        .add(tools::TerminalScreen(terminals.clone()));
    Ok(terminals)
}
