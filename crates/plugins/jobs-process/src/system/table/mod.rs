//! Without a subreaper, a tree is found by reading the whole process table.
//!
//! That is how macOS does it. `--cfg process_table` has Linux do the same, for the tests.

cfg_select! {
    target_os = "macos" => {
        mod apple;
        use apple as source;
    }
    _ => {
        mod stand_in;
        use stand_in as source;
    }
}

mod entry;
mod family;
mod marks;
mod survey;

pub(crate) use entry::Entry;
pub(crate) use family::Family;
pub(crate) use marks::take_mark;
pub(crate) use source::waits_of;
pub(crate) use survey::*;
