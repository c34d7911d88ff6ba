//! Why a command cannot be confined as asked.

use std::path::PathBuf;

/// Why a command may not run. Each message says what a person can do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The client's policy is not understood, or what enforces a policy is not available.
    #[error(
        "the sandbox cannot be set up: {0}. The user can set sandbox = \"off\" to run commands \
         unconfined"
    )]
    Unenforceable(String),
    /// Claude Code's sandbox has a rule that the workspace would not keep.
    #[error(
        "Claude Code's sandbox has a rule that cannot be enforced here: {rule} in {file:?}. The \
         user can set sandbox = \"workspace\" to confine commands without that rule"
    )]
    Unmatched {
        /// As the file has it.
        rule: String,
        /// The settings file.
        file: PathBuf,
    },
    /// The system does not allow the namespace in which paths in the project are read-only.
    #[error(
        "the sandbox cannot keep the project's .claude, .mcp.json, git hooks and the like \
         read-only, because this system allows no mount namespace: {0}. The user can allow user \
         namespaces, or set sandbox_unprotected = true to confine commands without that"
    )]
    NoNamespace(std::io::Error),
    /// A command could change something that decides what runs unconfined.
    #[error(
        "the sandbox would let commands change {path:?}, and so get out, because they can write \
         under {root:?}. The user can move it elsewhere, start in another directory, or set \
         sandbox = \"off\""
    )]
    Exposed {
        /// What must not change.
        path: PathBuf,
        /// The writable place that holds it, or a link on the way to it.
        root: PathBuf,
    },
    /// The text would be typed into a program that is confined differently, or not at all.
    #[error("that terminal was not opened under the sandbox now in force; open a new one")]
    OtherTerminal,
    /// The command would run on another machine.
    #[error(
        "a sandbox is in force, which does not reach other machines; run it here, without queue. \
         The user can set sandbox = \"off\" to allow it"
    )]
    Elsewhere,
}
