//! The kernel's out-of-memory killer.

use std::fs::{self, File};
use std::io::{Read, Write};

/// In thousandths of all memory, which the killer adds to what a process really uses. Enough to
/// outweigh a host, but not so much that an idle job goes before somebody else's runaway.
const HANDICAP: i32 = 250;
const MAX_ADJUSTMENT: i32 = 1000;

/// This process's `oom_score_adj`, which its children inherit.
pub(crate) struct OomScore(Option<(File, i32)>);

impl OomScore {
    pub(crate) fn new() -> Self {
        let open = || {
            let path = "/proc/self/oom_score_adj";
            let mut file = File::options().read(true).write(true).open(path).ok()?;
            let mut own = String::new();
            file.read_to_string(&mut own).ok()?;
            Some((file, own.trim().parse().ok()?))
        };
        Self(open())
    }

    /// What `spawn` starts is the killer's choice before the host or its helpers. To set that on
    /// the child afterwards would miss whatever it had forked by then.
    pub(crate) fn raised_for<T>(&self, spawn: impl FnOnce() -> T) -> T {
        let Some((file, own)) = &self.0 else { return spawn() };
        let set = |score: i32| (&*file).write_all(score.to_string().as_bytes()).ok();
        set((*own.max(&0) + HANDICAP).min(MAX_ADJUSTMENT));
        let spawned = spawn();
        set(*own);
        spawned
    }
}

/// How many processes it has killed in our memory cgroup, or else on the whole machine.
pub(crate) fn oom_kills() -> Option<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let counters = groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(':')? {
        ("memory", path) => Some(format!("/sys/fs/cgroup/memory{path}/memory.oom_control")),
        ("", path) => Some(format!("/sys/fs/cgroup{path}/memory.events")),
        _ => None,
    });
    counters.chain(["/proc/vmstat".into()]).find_map(|path| {
        let counts = fs::read_to_string(path).ok()?;
        counts.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
    })
}
