//! Bash scripts as programs.

use crate::Program;
use crate::platform::bash;

impl Program {
    /// A bash script, which runs as it would from a file: no start-up file is read, and its text is
    /// not in the process list. On Unix it also gets through a wrapper that passes on only arguments.
    ///
    /// On Windows this is the bash of Git for Windows, and never the one that starts WSL.
    pub fn bash(script: &str) -> Self {
        bash::program(script)
    }

    /// Whether there is a bash for [`bash`](Self::bash) to run. On Unix that is assumed.
    pub fn has_bash() -> bool {
        bash::is_installed()
    }
}
