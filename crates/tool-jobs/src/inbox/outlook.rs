//! What a model must know of its wakes, so as not to end a turn that nothing will follow.

/// What can still wake an idle agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outlook {
    /// An ending or an alert.
    Any,
    /// One wake is left, which is kept for an ending.
    EndingsOnly,
    /// The last wake is spent, until a person writes.
    Spent,
    /// Nothing ever does: delivery is quiet, or the host has no way to open a turn.
    Never,
}

impl Outlook {
    pub(crate) fn new(budget: u32, spent: u32) -> Self {
        match (budget, budget.saturating_sub(spent)) {
            (0, _) => Self::Never,
            (_, 0) => Self::Spent,
            (_, 1) => Self::EndingsOnly,
            _ => Self::Any,
        }
    }

    /// A line for the model, unless it has nothing to worry about.
    pub fn advice(self) -> Option<&'static str> {
        Some(match self {
            Self::Any => return None,
            Self::EndingsOnly => {
                "[One wake is left until the user writes, and only a job's ending can use it. \
                 To catch an alert, wait with job_output or job_list.]"
            }
            Self::Spent => {
                "[That was your last wake until the user writes. Do not end your turn to wait for \
                 a job: wait with job_output or job_list.]"
            }
            Self::Never => {
                "[Nothing can wake you here. Do not end your turn to wait for a job: wait with \
                 job_output or job_list.]"
            }
        })
    }
}
