//! Job ids.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, JobKind, Result};

/// `<kind>-N`, counted per kind from 1 and never reused.
///
/// Ids are guessable. What keeps one agent from another's jobs is the [`Caller`](crate::Caller).
///
/// ```
/// let id: jobs::JobId = "pty-send-12".parse()?;
/// assert_eq!((id.kind.as_str(), id.number), ("pty-send", 12));
/// assert_eq!(id.to_string(), "pty-send-12");
/// # Ok::<(), jobs::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(with = "String", inline, description = "A job id, such as `bash-3`.")]
#[serde(into = "String", try_from = "String")]
pub struct JobId {
    /// The namespace.
    pub kind: JobKind,
    /// The position within it.
    pub number: u64,
}

impl FromStr for JobId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (kind, number) = text.rsplit_once('-')?;
            Some(Self { kind: kind.parse().ok()?, number: number.parse().ok()? })
        };
        parse().ok_or_else(|| Error::InvalidId(text.chars().take(80).collect()))
    }
}

impl TryFrom<String> for JobId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<JobId> for String {
    fn from(id: JobId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.kind, self.number)
    }
}

impl fmt::Debug for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
