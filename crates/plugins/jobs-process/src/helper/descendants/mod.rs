//! Finding and signalling what a helper has started, as well as the system allows.

cfg_select! {
    any(target_os = "macos", process_table) => {
        mod table;
        pub(super) use table::{Descendants, Process, orphans, prepare};
    }
    _ => {
        mod subreaper;
        pub(super) use subreaper::{Descendants, Process, orphans, prepare};
    }
}
