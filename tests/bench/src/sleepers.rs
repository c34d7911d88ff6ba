//! What a thousand idle shell jobs cost, helpers included.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jobs_bench::{PEER, heading, rounded, row};

use crate::processes::{cpu_ms, mib, proportional_mib, with_helpers};

pub(crate) fn run() -> Result<()> {
    let ours = measure(&mut Command::new(crate::sibling("sleepers")?))?;
    let peer = measure(Command::new("node").args(["--expose-gc", PEER, "sleepers"]))?;
    let floor = measure(&mut Command::new(crate::sibling("forks")?))?;
    heading("1,000 sleeping shell jobs");
    row("memory", "MiB", ours[0], "peer", peer[0]);
    row("the same, with page tables", "MiB", ours[1], "peer", peer[1]);
    row("the same", "MiB", ours[1], "1,000 forks of a C program that do nothing", floor[1]);
    println!("\nCPU in 2 idle seconds: {} ms; the peer, {} ms", rounded(ours[2]), rounded(peer[2]));
    Ok(())
}

/// The program prints a line once it has started the jobs, and ends them 8 seconds later.
fn measure(program: &mut Command) -> Result<[f64; 3]> {
    let mut child = program.stdout(Stdio::piped()).spawn()?;
    BufReader::new(child.stdout.take().context("no stdout")?).read_line(&mut String::new())?;
    sleep(Duration::from_secs(4));
    let pids = with_helpers(child.id());
    let (memory, tables) = (proportional_mib(&pids)?, mib(&pids, "status", "VmPTE:")?);
    let before = cpu_ms(&pids);
    sleep(Duration::from_secs(2));
    let cpu = cpu_ms(&pids) - before;
    ensure!(child.wait()?.success());
    Ok([memory, memory + tables, cpu])
}
