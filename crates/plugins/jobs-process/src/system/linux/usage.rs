//! A tree's CPU time and memory.

use std::fs;
use std::time::Duration;

use rustix::param::{clock_ticks_per_second, page_size};

use crate::system::vocabulary::{Identity, Usage};

/// `None` once the supervisor is gone.
pub(crate) fn usage_below(supervisor: Identity) -> Option<Usage> {
    let (mut usage, mut ticks) = (Usage::default(), supervisor.stat()?.reaped_ticks);
    for stat in supervisor.stats_below() {
        ticks += stat.own_ticks + stat.reaped_ticks;
        usage.is_running |= stat.is_running;
        usage.resident_bytes += stat.resident_pages * page_size() as u64;
        usage.processes.extend((!stat.is_zombie).then_some(stat.identity));
    }
    usage.cpu = Duration::from_millis(ticks * 1000 / clock_ticks_per_second());
    Some(usage)
}

/// The resident memory, with each shared page split among those who share it. This walks their page
/// tables, and so takes milliseconds for each gibibyte.
pub(crate) fn proportional_bytes(usage: &Usage) -> u64 {
    let proportional = |process: Identity| {
        let totals = fs::read_to_string(format!("/proc/{}/smaps_rollup", process.pid)).ok()?;
        let kib = totals.lines().find_map(|line| line.strip_prefix("Pss:")?.strip_suffix("kB"))?;
        Some(kib.trim().parse::<u64>().ok()? * 1024)
    };
    // Another user's process shows no more than this.
    let resident = |process: Identity| Some(process.stat()?.resident_pages * page_size() as u64);
    usage.processes.iter().filter_map(|&each| proportional(each).or_else(|| resident(each))).sum()
}
