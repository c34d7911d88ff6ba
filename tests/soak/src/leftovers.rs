//! Looks for processes, descriptors, files and memory that should be gone.

use std::alloc::System;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use rustix::io::Errno;
use rustix::process::{WaitId, WaitIdOptions, waitid};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// How long something may take before it counts as never happening. No command ends sooner by
/// itself, unless it is meant to.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// parking_lot's table of waiting threads grows with the most that there have been, and stays.
const HEAP_SLACK_BYTES: usize = 8 * 1024;

pub(crate) struct Baseline {
    descriptors: usize,
    heap_bytes: usize,
}

impl Baseline {
    pub(crate) fn take() -> Result<Self> {
        Ok(Self { descriptors: entries("/proc/self/fd")?.len(), heap_bytes: heap_bytes() })
    }

    pub(crate) fn check(&self) -> Result<()> {
        eventually_none("descriptors", || {
            Ok(Self::take()?.descriptors.saturating_sub(self.descriptors))
        })?;
        let kept = heap_bytes().saturating_sub(self.heap_bytes);
        println!("{kept:>10} bytes of heap left");
        ensure!(kept <= HEAP_SLACK_BYTES, "memory has leaked");
        Ok(())
    }
}

/// Waits for a count to reach zero.
pub(crate) fn eventually_none(what: &str, count: impl Fn() -> Result<usize>) -> Result<()> {
    let began = Instant::now();
    while let left @ 1.. = count()? {
        ensure!(began.elapsed() < PATIENCE, "{left} {what} are left");
        thread::sleep(Duration::from_millis(10));
    }
    println!("{:>10} {what} left", 0);
    Ok(())
}

pub(crate) fn heap_bytes() -> usize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated.saturating_sub(stats.bytes_deallocated)
}

pub(crate) fn processes_in(workdir: &Path) -> Result<usize> {
    let workdir = workdir.canonicalize()?;
    let is_there = |process: &&PathBuf| process.join("cwd").read_link().is_ok_and(|d| d == workdir);
    Ok(entries("/proc")?.iter().filter(is_there).count())
}

/// One if this process has any children, zombies included.
pub(crate) fn children() -> Result<usize> {
    let just_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    match waitid(WaitId::All, just_look) {
        Err(Errno::CHILD) => Ok(0),
        found => Ok(found.map(|_| 1)?),
    }
}

/// The files in a directory, plus the bytes of those that this process holds open with no name.
pub(crate) fn stored_in(dir: &Path) -> Result<usize> {
    let dir = dir.canonicalize()?;
    let mut stored = entries(&dir)?.len();
    for descriptor in entries("/proc/self/fd")? {
        if descriptor.read_link().is_ok_and(|file| file.starts_with(&dir)) {
            stored += descriptor.metadata()?.len() as usize;
        }
    }
    Ok(stored)
}

fn entries(dir: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect()
}
