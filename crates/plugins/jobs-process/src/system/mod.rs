//! What the system tells about processes. Where it tells nothing, the answers are empty.

cfg_select! {
    target_os = "linux" => {
        mod linux;
        pub(crate) use linux::*;
    }
    _ => {
        mod other;
        pub(crate) use other::*;
    }
}

mod vocabulary;

pub(crate) use vocabulary::{Identity, MARK, Roots, Usage, Waits};

// Compiled everywhere, so that it cannot rot where it is not used.
#[cfg(all(test, target_os = "linux"))]
#[expect(dead_code)]
mod other;
