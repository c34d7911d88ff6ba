//! What a store keeps of one job.

use std::sync::Arc;

use jobs::{Alert, JobId, JobView};
use serde::{Deserialize, Serialize};

/// All there is to a job, except its output and its work.
///
/// A store needs only `job.id` and `job.owner`, and can keep the whole as JSON. Later versions
/// will read what this one wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// What callers see. A live job's output may reach further than this says.
    pub job: JobView,
    /// How much of the output's end is the final result.
    pub result_bytes: u64,
    /// The size of its segments when this was saved.
    pub stored_bytes: u64,
    /// Whether the owner needs no notice.
    pub reported: bool,
    /// Why a live job was asked to stop, if it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop_cause: Option<Arc<str>>,
    /// What the owner has not been told yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<Alert>,
    /// How a live job's work is found again, if it can be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket: Option<Ticket>,
    /// The name of a live job's [home](crate::Store::home): its own id, or a predecessor's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home: Option<JobId>,
}

/// What a producer gave to [`persist`](jobs::JobHandle::persist).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ticket {
    /// The name of the reclaimer.
    pub reclaimer: String,
    /// What the reclaimer is given.
    pub text: String,
}
