//! The settings that choose a route. Hooks need none.

use jobs::{Error, Result};
use serde::{Deserialize, Serialize};

pub(super) const MESSAGE: &str = "{message}";
pub(super) const CONVERSATION: &str = "{conversation}";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    /// A program and its arguments, among which the placeholders are filled in.
    pub(crate) wake_command: Vec<String>,
    /// Whether to push `notifications/claude/channel`.
    pub(crate) wake_channel: bool,
}

impl Config {
    pub(crate) fn validate(&self) -> Result<()> {
        // Inside a longer argument, such as a script for `sh -c`, a job's label could become code.
        let misplaces = |(index, arg): (usize, &String)| {
            let is_misplaced = |name| arg.contains(name) && (arg != name || index == 0);
            [MESSAGE, CONVERSATION].into_iter().any(is_misplaced)
        };
        let problem = if self.wake_command.iter().enumerate().any(misplaces) {
            format!("wake_command takes {MESSAGE} and {CONVERSATION} only as whole arguments")
        } else if self.wake_channel && !self.wake_command.is_empty() {
            "wake_channel and wake_command would both wake the agent; set only one".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::InvalidConfig(problem))
    }
}
