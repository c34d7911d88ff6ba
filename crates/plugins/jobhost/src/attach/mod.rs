//! A person at a job's terminal: both ends of the conversation that carries keys and frames.

mod host;
mod keyboard;
mod person;

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use jobs::{JobId, JobView};
use serde::{Deserialize, Serialize};
use tool_terminal::WaitingForInput;
pub(crate) use tool_terminal::add_tools;

pub(crate) use self::host::offer;
pub(crate) use self::person::{Parting, join};

const TOPIC: &str = "attach";

/// Rows and columns.
type Size = (u16, u16);

/// The opening message. The host answers with frames of text, and with `None` after the last.
#[derive(Serialize, Deserialize)]
struct Join {
    id: JobId,
    size: Option<Size>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Input {
    Keys(Vec<u8>),
    Resize(Size),
}

/// Fails if the person cannot join any terminal from here.
pub(crate) fn check() -> Result<()> {
    let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    ensure!(has_terminal, "attach needs a terminal; `jobhost tail -f` does not");
    Ok(())
}

pub(crate) fn waits_for_input(job: &JobView) -> bool {
    !job.status.is_finished() && job.facts.get() == Some(WaitingForInput(true))
}
