//! All that the portable modules need of an operating system.
//!
//! | Item | Its job |
//! |---|---|
//! | `Launcher::{start, start_piped}` | Starts a command, with what the [`Pool`] keeps for that. |
//! | [`Hold::next`] | The next report, which it has noted in the ending. `Gone` repeats. Cancel safe. |
//! | `Hold::{takes_orders, stop}` | Stops the whole tree, as dropping the hold does. |
//! | `Hold::probe`, [`Probe`] | Measures the tree, and does not keep it alive. |
//! | [`Capture`], [`Stdin`] | The host's ends of the streams. |
//! | [`Feed`], `Launcher::spawn_job`, `Tree::reattach` | Jobs, which may outlive their host. |
//! | [`bash`] | Finds bash, and gets a script into it. |
//! | [`outlast_limits`] | Keeps the user's limits from ending the host. |

#[cfg(windows)]
pub use crate::windows::{Capture, outlast_limits};
#[cfg(windows)]
pub(crate) use crate::windows::{Feed, Hold, Pool, Probe, Stdin, bash};
#[cfg(unix)]
pub use crate::{capture::Capture, limits::outlast_limits};
#[cfg(unix)]
pub(crate) use crate::{
    detached::Feed,
    pool::Pool,
    script as bash,
    spawn::Stdin,
    supervised::{Hold, Probe},
};
