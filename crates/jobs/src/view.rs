//! What callers see of a job.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Facts, JobId, JobKind, SessionId, utf8};

/// `running`, perhaps `stopping`, then exactly one of the other three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// At work.
    Running,
    /// Asked to stop, and not yet stopped.
    Stopping,
    /// Ran to its end, whatever it found there.
    Completed,
    /// Stopped on request.
    Killed,
    /// Broke, or could not be stopped.
    Failed,
}

impl Status {
    /// Whether this status is final.
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Running | Self::Stopping)
    }

    /// The lowercase name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Stopping => "stopping",
            Self::Completed => "completed",
            Self::Killed => "killed",
            Self::Failed => "failed",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// How a job stands to its owner's slots and lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Placement {
    /// It holds a slot while it is live.
    #[default]
    Background,
    /// A caller [stays with it](crate::JobSpec::in_foreground). It is in no slot and no list.
    Foreground,
    /// It is what another job [left running](crate::JobHandle::hand_over). It takes no slot.
    FollowOn,
}

/// A job at one moment. Its texts are as the producer wrote them, so clean them before display.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JobView {
    /// The job's id.
    pub id: JobId,
    /// The job's kind.
    pub kind: JobKind,
    /// What the job does.
    pub label: Arc<str>,
    /// The owning session, if any.
    pub owner: Option<SessionId>,
    /// Where it is in its life.
    pub status: Status,
    /// The latest progress line, while it is live.
    pub progress: Option<Arc<str>>,
    /// How and why it ended, once it has.
    pub detail: Option<Arc<str>>,
    /// When it started, in milliseconds since the Unix epoch.
    pub started_at_ms: u64,
    /// When it settled, in milliseconds since the Unix epoch.
    pub finished_at_ms: Option<u64>,
    /// How far its output reaches.
    pub output: Offsets,
    /// The cap on each result and notice about it that a model sees.
    pub output_limit_bytes: Option<usize>,
    /// Whether it is in the background.
    #[serde(default)]
    pub placement: Placement,
    /// Why it needs attention, while it has an [`Alert`](crate::Alert) that is not told yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alert: Option<Arc<str>>,
    /// What its producer and its owner's tools have attached.
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    pub facts: Facts,
}

impl JobView {
    /// An unowned, running job with no output, for a backend or a store to fill in.
    pub fn new(id: JobId, label: impl Into<Arc<str>>, started_at_ms: u64) -> Self {
        Self {
            id,
            kind: id.kind,
            label: label.into(),
            owner: None,
            status: Status::Running,
            progress: None,
            detail: None,
            started_at_ms,
            finished_at_ms: None,
            output: Offsets::default(),
            output_limit_bytes: None,
            placement: Placement::default(),
            alert: None,
            facts: Facts::default(),
        }
    }
}

/// Positions in a job's output, in bytes from its very start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Offsets {
    /// Where the model's next read starts.
    pub cursor: u64,
    /// Where the output ends, a final result included.
    pub end: u64,
}

/// An unbroken stretch of raw output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk {
    /// How many bytes between the requested offset and this chunk are no longer retained.
    pub gap: u64,
    /// The offset of the first byte.
    pub offset: u64,
    /// The bytes, as the producer wrote them.
    pub bytes: Vec<u8>,
    /// How many bytes beyond this chunk are no longer retained.
    pub later_gaps: u64,
}

impl Chunk {
    /// The offset at which to read next.
    pub fn end(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }

    /// Fits the chunk for reading as text up to `end`: what lies beyond is cut off, and the
    /// remains of a character that the gap broke are counted to the gap.
    pub fn for_text(mut self, end: u64) -> Self {
        let requested = self.offset - self.gap;
        if self.gap > 0 {
            let stray = utf8::stray_head(&self.bytes);
            self.bytes.drain(..stray);
            self.offset += stray as u64;
        }
        self.offset = self.offset.min(end).max(requested);
        self.gap = self.offset - requested;
        let room = end.saturating_sub(self.offset);
        self.bytes.truncate(usize::try_from(room).unwrap_or(usize::MAX));
        self
    }
}
