//! What a model is taught about jobs.

use crate::{Config, Outlook};

const HABITS: &str = "\
Run builds, servers and other long work as background jobs, and carry on with something else. \
You are told once when each job ends or needs attention, so do not poll or sleep. \
Start a server with until set to its ready line, and notify_on to the errors that you want to hear of. \
Wait for a batch with one job_list call. Read a job's output before you rely on its result. \
Stop jobs that you no longer need with job_kill.";

const WHEN_IDLE: &str = "With nothing else to do, end your turn or wait with job_output.";

/// A part of the system prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PromptSection {
    /// Identifies it among the harness's other sections.
    pub name: String,
    /// Sections go in rising order.
    pub order: i32,
    /// The text for the model.
    pub text: String,
}

pub(crate) fn section(config: &Config) -> PromptSection {
    let when_idle = Outlook::new(config.wake_budget(), 0).advice().unwrap_or(WHEN_IDLE);
    PromptSection { name: "tool:jobs".into(), order: 106, text: format!("{HABITS} {when_idle}") }
}
