//! What can go wrong with a tree.

use serde::{Deserialize, Serialize};

use crate::Exit;

/// Why a tree did not end in good order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Trouble {
    /// These processes belong to another user, or are stuck in the kernel.
    #[error("could not stop {}", .0.join(", "))]
    Survivors(Vec<String>),
    /// The supervisor ended in this way, so the tree was killed.
    #[error("its supervisor died ({0}), so its processes were killed")]
    SupervisorDied(Exit),
    /// Both the supervisor and the forker are gone, and the tree could not be searched for.
    #[error("its supervision was lost, so its processes may still be running")]
    Unsupervised,
    /// The command could not start, while no host was there to hear it.
    #[error("{0}")]
    NotStarted(String),
    /// A later host found no sign that the command had started.
    #[error("its host went away before it had started, and it was not run again")]
    NeverStarted,
    /// A later host found no supervisor, and no record of an ending.
    #[error("it could not be recovered: its supervisor is gone, as after a reboot")]
    Vanished,
    /// Both the supervisor and the forker are gone, so the host searched for the tree.
    #[error("its supervision was lost, so all of its processes that could be found were killed")]
    Orphaned,
}

impl Trouble {
    /// Names the first few.
    pub(crate) fn survivors(names: impl IntoIterator<Item = String>) -> Self {
        Self::Survivors(names.into_iter().take(8).collect())
    }
}
