//! The figures that need a counting allocator, which would slow every other benchmark.

use std::alloc::System;

use anyhow::Result;
use futures_util::{FutureExt, StreamExt};
use jobs::JobRegistryExt;
use jobs_bench::{Owner, block_on, each_us, heading, local_tools, peer, row};
use jobs_process::Launcher;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use tool_shell::Shell;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const RECORDS: usize = 100_000;
const COMMANDS: usize = 1000;

fn main() -> Result<()> {
    let peer = peer("heap")?;
    block_on(async {
        let owner = Owner::new(&local_tools(false)?, "one").await?;
        let region = Region::new(ALLOCATOR);
        each_us(RECORDS, async || owner.lifecycle().await).await?;
        let held = region.change().bytes_allocated - region.change().bytes_deallocated;
        heading("Heap");
        row("a finished, collected job", "B", held as f64 / RECORDS as f64, "peer", peer("record"));

        let mut commander = Owner::new(&local_tools(false)?, "two").await?;
        commander.tools.add(Shell::bash(Launcher::new(Default::default())));
        let region = Region::new(ALLOCATOR);
        each_us(COMMANDS, async || commander.run_in_background("true").await).await?;
        let of_commands = region.change().bytes_allocated - region.change().bytes_deallocated;
        let (ours, bare) = (of_commands as f64 / COMMANDS as f64, held as f64 / RECORDS as f64);
        row("a shell command's, with its facts", "B", ours, "ours, with none", bare);

        let job = owner.manual().await?;
        let mut observer = owner.jobs().follow(owner.id.caller(), job.id(), 0);
        job.append_bytes(&[b'x'; 1 << 20]);
        let mut allocations = 0;
        for bytes in [&[b'x'; 80][..], &[b'x'; 4096]].repeat(5000) {
            while observer.next().now_or_never().is_some() {}
            let region = Region::new(ALLOCATOR);
            job.append_bytes(bytes);
            allocations += region.change().allocations + region.change().reallocations;
        }
        println!(
            "\nAllocations in 10,000 warm appends, each of which wakes an observer: {allocations}"
        );
        Ok(())
    })
}
