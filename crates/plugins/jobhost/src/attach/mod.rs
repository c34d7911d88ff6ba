//! A person at a job's terminal: both ends of the conversation that carries keys and frames.

mod host;
mod keyboard;
mod person;

use jobs::JobId;
use serde::{Deserialize, Serialize};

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
