//! What crosses a control socket.
//!
//! A connection carries one [`Request`] and what answers it, each as a line of JSON. Hanging up
//! withdraws the request. Every later line is a `Result<_, Refusal>`.

use std::time::Duration;

use jobs::{Error, JobId, Watch};
use serde::{Deserialize, Serialize};

/// The most that a host reads as one line.
pub(crate) const MAX_REQUEST_BYTES: usize = 64 * 1024;
/// The most that a client reads as one line.
pub(crate) const MAX_ANSWER_BYTES: usize = 256 * 1024 * 1024;
/// The most output in one chunk.
pub(crate) const MAX_CHUNK_BYTES: usize = 256 * 1024;

/// Each variant names the type of its answer.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub(crate) enum Request {
    /// `HostInfo`
    Describe,
    /// `Vec<JobView>`
    List,
    /// `JobView`
    Get { id: JobId },
    /// `Some((Chunk, usize))`: the chunk without its bytes, and how many of them follow, raw.
    Read { id: JobId, offset: u64, max_bytes: usize },
    /// The same for each chunk, and `None` after the last.
    Follow { id: JobId, offset: u64 },
    /// `JobView`
    Watch { id: JobId, until: Watch },
    /// `Option<Vitals>`
    Vitals { id: JobId, min_silence: Duration },
    /// `Kill`
    Kill { id: JobId, reason: Option<String> },
    /// Whatever the topic's handler sends.
    Topic { name: String, body: serde_json::Value },
}

/// The errors that an operator tells apart keep their kind.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Refusal {
    NotFound(JobId),
    Expired(JobId),
    Other(String),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::NotFound(id) => Self::NotFound(id),
            Error::Expired(id) => Self::Expired(id),
            Error::Backend(cause) => Self::Other(cause.to_string()),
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

pub(crate) fn unreadable(cause: impl std::fmt::Display) -> Error {
    let version = env!("CARGO_PKG_VERSION");
    Error::Backend(format!("this host (version {version}) cannot read the request: {cause}").into())
}
