//! Finding and signalling what a helper has started, as well as the system allows.

use rustix::process::Pid;

cfg_select! {
    target_os = "linux" => {
        mod linux;
        pub(super) use linux::{Process, adopt_orphans, roots};
    }
    _ => {
        mod groups;
        pub(super) use groups::{Process, adopt_orphans, roots};
    }
}

/// Where to look for processes.
#[derive(Clone, Copy)]
pub(super) enum Search<'a> {
    /// Everything that came from this command.
    Command(#[cfg_attr(target_os = "linux", allow(dead_code))] Pid),
    /// The children for which this is true.
    Children(&'a dyn Fn(Pid) -> bool),
}

// Compiled everywhere, so that it cannot rot where it is not used.
#[cfg(all(test, target_os = "linux"))]
#[expect(dead_code)]
mod groups;
