//! Kinds, and the process-wide list of them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::{PoisonError, RwLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

static PLUGIN_KINDS: RwLock<Vec<JobKind>> = RwLock::new(Vec::new());

/// A namespace of job ids, such as the `bash` in `bash-3`.
///
/// A name starts with a lowercase ASCII letter, which more of them, digits, `-` and `_` may follow.
/// Any such name parses, but only a registered kind can start jobs.
///
/// ```
/// use jobs::JobKind;
///
/// let crawl = JobKind::register("crawl")?;
/// assert_eq!(JobKind::registered(), [JobKind::BASH, JobKind::SUBAGENT, crawl]);
/// assert!(JobKind::register("Two Words").is_err());
/// # Ok::<(), jobs::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(with = "String", inline, description = "A job kind, such as `bash`.")]
#[serde(into = "String", try_from = "String")]
pub struct JobKind([u8; Self::MAX_LEN]); // Inline and zero-padded, which makes ids `Copy`.

impl JobKind {
    /// The longest name, in bytes.
    pub const MAX_LEN: usize = 24;
    /// A shell command.
    pub const BASH: Self = Self::padded("bash");
    /// A task delegated to another agent.
    pub const SUBAGENT: Self = Self::padded("subagent");
    const BUILT_IN: [Self; 2] = [Self::BASH, Self::SUBAGENT];

    /// Adds a kind for the whole process. Registering a name again returns the same kind.
    pub fn register(name: &str) -> Result<Self> {
        let kind = name.parse()?;
        let mut kinds = PLUGIN_KINDS.write().unwrap_or_else(PoisonError::into_inner);
        if !Self::BUILT_IN.contains(&kind) && !kinds.contains(&kind) {
            kinds.push(kind);
        }
        Ok(kind)
    }

    /// The built-in kinds, then the others in the order of their registration.
    pub fn registered() -> Vec<Self> {
        let kinds = PLUGIN_KINDS.read().unwrap_or_else(PoisonError::into_inner);
        [&Self::BUILT_IN, kinds.as_slice()].concat()
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        let len = self.0.iter().position(|&byte| byte == 0).unwrap_or(Self::MAX_LEN);
        str::from_utf8(&self.0[..len]).unwrap_or_default()
    }

    const fn padded(name: &str) -> Self {
        let mut bytes = [0; Self::MAX_LEN];
        bytes.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
        Self(bytes)
    }
}

/// Every call looks a job up, and words hash faster than a slice.
impl Hash for JobKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_chunks().0.iter().for_each(|&word| state.write_u64(u64::from_ne_bytes(word)));
    }
}

impl FromStr for JobKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let valid = name.len() <= Self::MAX_LEN
            && name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
        if valid { Ok(Self::padded(name)) } else { Err(Error::InvalidKind(name.to_owned())) }
    }
}

impl TryFrom<String> for JobKind {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl From<JobKind> for String {
    fn from(kind: JobKind) -> Self {
        kind.as_str().to_owned()
    }
}

impl fmt::Display for JobKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for JobKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
