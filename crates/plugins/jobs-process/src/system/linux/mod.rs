//! Linux tells through `/proc`.

mod oom;
mod process;
mod strays;
mod usage;
mod waits;

pub(crate) use oom::{OomScore, oom_kills};
pub(crate) use process::{identify, read_pids, roots_above};
pub(crate) use strays::kill_strays;
pub(crate) use usage::{proportional_bytes, usage_below};
pub(crate) use waits::waits_of;
