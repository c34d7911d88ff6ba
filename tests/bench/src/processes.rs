//! What a process and its helpers cost, from `/proc`.

use std::fs;

use anyhow::{Context, Result};

/// A process and its descendants, without the jobs' own `sleep` commands.
pub(crate) fn with_helpers(pid: u32) -> Vec<u32> {
    tree(pid).into_iter().filter(|&pid| !is_sleep(pid)).collect()
}

fn is_sleep(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name == "sleep\n")
}

fn tree(pid: u32) -> Vec<u32> {
    let lists = of_each_thread(pid, "children");
    let children = lists.iter().flat_map(|list| list.split_whitespace()).flat_map(str::parse);
    children.flat_map(tree).chain([pid]).collect()
}

fn of_each_thread(pid: u32, file: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.flat_map(|thread| fs::read_to_string(thread.path().join(file))).collect()
}

/// A field that is given in kB, summed over processes, in MiB.
pub(crate) fn mib(pids: &[u32], file: &str, field: &str) -> Result<f64> {
    let of = |pid| {
        let text = fs::read_to_string(format!("/proc/{pid}/{file}"))?;
        let value =
            text.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
        Ok(value.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    };
    pids.iter().map(of).sum()
}

/// Shared pages are split among those that share them.
pub(crate) fn proportional_mib(pids: &[u32]) -> Result<f64> {
    mib(pids, "smaps_rollup", "Pss:")
}

/// As above, without the pages of files, which the system can drop and other hosts share.
pub(crate) fn anonymous_mib(pids: &[u32]) -> Result<f64> {
    mib(pids, "smaps_rollup", "Pss_Anon:")
}

pub(crate) fn cpu_ms(pids: &[u32]) -> f64 {
    let stats = pids.iter().flat_map(|&pid| of_each_thread(pid, "schedstat"));
    stats.filter_map(|stat| stat.split(' ').next()?.parse::<f64>().ok()).sum::<f64>() / 1e6
}
