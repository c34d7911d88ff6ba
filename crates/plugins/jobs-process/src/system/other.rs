//! A system whose process table we cannot read.

use super::vocabulary::{Identity, Roots, Usage, Waits};

pub(crate) fn identify(_pid: i32) -> Option<Identity> {
    None
}

pub(crate) fn roots_above(_command: i32) -> Option<Roots> {
    None
}

pub(crate) fn usage_below(_supervisor: Identity) -> Option<Usage> {
    None
}

pub(crate) fn proportional_bytes(usage: &Usage) -> u64 {
    usage.resident_bytes
}

pub(crate) fn waits_of(_processes: &[Identity]) -> Waits {
    Waits::default()
}

pub(crate) fn kill_strays(_roots: Roots) -> Vec<String> {
    Vec::new()
}

pub(crate) fn oom_kills() -> Option<u64> {
    None
}

pub(crate) struct OomScore;

impl OomScore {
    pub(crate) fn new() -> Self {
        Self
    }

    pub(crate) fn raised_for<T>(&self, spawn: impl FnOnce() -> T) -> T {
        spawn()
    }
}
