//! What crosses a control socket: a line of JSON each way, and after an answer any raw output.

use std::io;

use jobs::{Error, JobId, SessionId};
use serde::{Deserialize, Serialize};

/// Each variant names the type of its answer, which travels as `Result<_, Refusal>`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub(crate) enum Request {
    /// [`HostInfo`]
    Describe,
    /// `Vec<JobView>`
    List,
    /// `JobView`
    Get { id: JobId },
    /// `Some(`[`ChunkHead`]`)`, and then the bytes.
    Read { id: JobId, offset: u64, max_bytes: usize },
    /// The same for each chunk, and `None` after the last.
    Follow { id: JobId, offset: u64 },
    /// `JobView`, once the job has ended or has output past the offset.
    Watch { id: JobId, output_past: Option<u64> },
    /// `bool`: whether the job was still live.
    Kill { id: JobId, reason: Option<String> },
    /// `Option<String>`: what the client's hook should tell the model.
    Hook(crate::wake::Report),
}

/// What tells one host from another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HostInfo {
    pub(crate) session: SessionId,
    /// Where its commands run.
    pub(crate) directory: String,
    /// Who drives it, such as the name that its MCP client gave.
    pub(crate) client: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ChunkHead {
    pub(super) gap: u64,
    pub(super) offset: u64,
    pub(super) len: usize,
    pub(super) later_gaps: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Refusal {
    NotFound(JobId),
    Expired(JobId),
    Other(String),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::NotFound(id) => Self::NotFound(id),
            Error::Expired(id) => Self::Expired(id),
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::NotFound(id) => Self::NotFound(id),
            Refusal::Expired(id) => Self::Expired(id),
            Refusal::Other(message) => Self::Backend(message.into()),
        }
    }
}

pub(super) fn line(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
