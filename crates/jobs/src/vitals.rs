//! Signs of life, measured on request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a live job's work is doing now, which tells a hang from a computation.
///
/// ```
/// let mut vitals = jobs::Vitals::default();
/// vitals.ports.push(5173);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Vitals {
    /// How long it has printed nothing.
    pub silent_ms: u64,
    /// Its use of CPU over the last few seconds. One core is 100.
    pub cpu_percent: u32,
    /// The memory that it holds.
    pub memory_bytes: u64,
    /// How many processes it has.
    pub processes: u32,
    /// The ports on which it listens, in rising order.
    pub ports: Vec<u16>,
}
