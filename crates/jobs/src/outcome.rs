//! How a job ended, as its producer tells it.

use crate::{Fact, Facts, Status};

/// The final [`Status`] values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// See [`Status::Completed`].
    Completed,
    /// See [`Status::Killed`].
    Killed,
    /// See [`Status::Failed`].
    Failed,
}

impl From<Ending> for Status {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Completed => Self::Completed,
            Ending::Killed => Self::Killed,
            Ending::Failed => Self::Failed,
        }
    }
}

/// How a job ended.
///
/// ```
/// let outcome = jobs::Outcome::completed().with_detail("3 pages").with_detail("1 skipped");
/// assert_eq!(outcome.detail.as_deref(), Some("3 pages; 1 skipped"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The final status.
    pub ending: Ending,
    /// One line for the status, such as `exit code: 0`. After a kill, the registry adds who asked
    /// and why, unless the work completed before it landed.
    pub detail: Option<String>,
    /// The answer of a final-output job. It follows any streamed output, and every read returns it.
    pub result: Option<String>,
    /// What programs should know of the ending. They join the job's facts.
    pub facts: Facts,
    /// See [`ended_at_ms`](Self::ended_at_ms()).
    pub ended_at_ms: Option<u64>,
}

impl Outcome {
    /// The work ran to its end. The owner hears of it even after its own kill, which came too late.
    pub fn completed() -> Self {
        Ending::Completed.into()
    }

    /// The work stopped because it was asked to.
    pub fn killed() -> Self {
        Ending::Killed.into()
    }

    /// The work broke, or could not be stopped. The owner hears of it even after its own kill.
    pub fn failed(cause: impl ToString) -> Self {
        Self::from(Ending::Failed).with_detail(cause.to_string())
    }

    /// Adds a clause to the detail.
    pub fn with_detail(mut self, clause: impl Into<String>) -> Self {
        self.detail = Some(match self.detail {
            Some(detail) => format!("{detail}; {}", clause.into()),
            None => clause.into(),
        });
        self
    }

    /// Attaches a fact, such as an exit code.
    pub fn with_fact(mut self, fact: &impl Fact) -> Self {
        self.facts = self.facts.with(fact);
        self
    }

    /// Dates an ending that was found late, in milliseconds since the Unix epoch.
    pub fn ended_at_ms(mut self, ms: u64) -> Self {
        self.ended_at_ms = Some(ms);
        self
    }

    /// Sets the final result.
    pub fn with_result(mut self, result: impl Into<String>) -> Self {
        self.result = Some(result.into());
        self
    }
}

impl From<Ending> for Outcome {
    fn from(ending: Ending) -> Self {
        Self { ending, detail: None, result: None, facts: Facts::default(), ended_at_ms: None }
    }
}
