//! What hosts and workers tell each other. A change that the other side cannot read needs a new
//! activity name, which an older worker then refuses.

use std::path::PathBuf;
use std::time::Duration;

use jobs::{BoxError, Ending, Facts, Outcome};
use serde::{Deserialize, Serialize};
use temporalio_common::ActivityDefinition;

pub(crate) const TETHER_QUEUE: &str = "jobhost.tethers";
const MAX_QUEUE_BYTES: usize = 200;

/// The activity that runs a command.
#[derive(Default)]
pub(crate) struct RunCommand;

impl ActivityDefinition for RunCommand {
    type Input = Order;
    type Output = Reports;

    fn name(&self) -> &str {
        "jobhost.command.v1"
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    /// The name of the tool.
    pub(crate) shell: String,
    /// In base64, so that 1 MiB of any text fits in Temporal's 2 MiB. JSON's escapes might not.
    pub(crate) command: String,
    pub(crate) workdir: Option<PathBuf>,
    /// The session that asked, for the worker's hook.
    pub(crate) session: String,
    pub(crate) max_output_bytes: u64,
    /// Whether a later host may come for the output.
    pub(crate) is_persisted: bool,
    /// Whether the host waits for a line, so that the command must not buffer them.
    #[serde(default)]
    pub(crate) is_watched: bool,
    /// If there are none, the activities' own timeouts are the limits.
    pub(crate) max_silence: Option<MaxSilence>,
}

impl Order {
    pub(crate) fn max_host_silence(&self) -> Option<Duration> {
        self.max_silence.map(|limits| limits.host)
    }
}

/// How long each side can be silent while Temporal answers the other.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct MaxSilence {
    pub(crate) host: Duration,
    pub(crate) worker: Duration,
}

/// A command is one job, or two if it leaves processes running. Each has its own output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Part {
    Shell,
    Leftovers,
}

/// How each part ended, in the order of [`Part`].
pub(crate) type Reports = Vec<Report>;

/// How a part ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Report {
    #[serde(with = "EndingDef")]
    ending: Ending,
    detail: Option<String>,
    #[serde(default)]
    facts: Facts,
    /// By the worker's clock.
    pub(crate) ended_at_ms: Option<u64>,
    pub(crate) output_len: u64,
    pub(crate) has_leftovers: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Ending", rename_all = "lowercase")]
enum EndingDef {
    Completed,
    Killed,
    Failed,
}

impl Report {
    pub(crate) fn outcome(&self) -> Outcome {
        let mut outcome = Outcome::from(self.ending);
        (outcome.detail, outcome.facts) = (self.detail.clone(), self.facts.clone());
        outcome
    }

    pub(crate) fn with_detail(self, clause: impl Into<String>) -> Self {
        Self { detail: self.outcome().with_detail(clause).detail, ..self }
    }
}

impl From<Outcome> for Report {
    fn from(Outcome { ending, detail, facts, ended_at_ms, .. }: Outcome) -> Self {
        Self { ending, detail, facts, ended_at_ms, output_len: 0, has_leftovers: false }
    }
}

pub(crate) fn check_queue(name: &str) -> Result<(), BoxError> {
    if !(1..=MAX_QUEUE_BYTES).contains(&name.len()) || name.contains(char::is_control) {
        return Err(format!("queue must be one line of 1 to {MAX_QUEUE_BYTES} bytes").into());
    }
    if name == TETHER_QUEUE {
        return Err(format!("queue {name} is reserved; choose another").into());
    }
    Ok(())
}
