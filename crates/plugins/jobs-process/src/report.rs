//! What a platform says of a tree.

use serde::{Deserialize, Serialize};

use crate::{Exit, Trouble};

/// From whatever watches a tree, to the host.
///
/// Journals store these, and a supervisor can be older than its host. So these, what they hold and
/// its orders may only gain variants at the end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Report {
    Started {
        pid: i32,
    },
    NotStarted(String),
    Suspended,
    Resumed,
    Exited(Exit),
    Gone(Result<(), Trouble>),
    Stopping {
        is_unclaimed: bool,
    },
    LostOutput(String),
    /// Comes just before `Started`.
    #[cfg(unix)]
    Roots(crate::system::Roots),
    /// The tree is being killed, for this cause.
    OverCap(String),
    /// Comes just before the `Exited` of a failure that the kernel's killer may have caused.
    OutOfMemory,
}
