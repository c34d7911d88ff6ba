//! Linux tells through `/proc`.

mod oom;
mod process;
mod strays;
mod usage;
mod waits;

#[cfg(process_table)]
pub(super) use process::Stat;

pub(crate) use oom::{OomScore, oom_kills};
pub(crate) use process::{identify, read_pids, roots_above};
pub(crate) use strays::kill_strays;
pub(crate) use usage::{proportional_bytes, usage_below};
pub(crate) use waits::waits_of;

/// Below a subreaper, a command needs no mark but the one in its environment.
pub(crate) fn take_mark(_supervisor: super::Identity) -> std::io::Result<()> {
    Ok(())
}
