//! Runs many jobs over many owners, with random kills, disposals and badly behaved producers. It
//! fails if a notice is lost or doubled, or if anything is left over. It needs Linux's `/proc`.

mod host;
mod ledger;
mod leftovers;
mod owner;
mod work;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use clap::builder::RangedU64ValueParser;
use fastrand::Rng;
use tokio::runtime::Builder;
use tokio::task::JoinSet;

use crate::host::Host;
use crate::ledger::Tally;
use crate::leftovers::{Baseline, eventually_none, heap_bytes};
use crate::owner::Share;

/// What an empty registry may keep: its tables stay as large as they have ever been.
const TABLE_BYTES_PER_OWNER: usize = 8 * 1024;
/// Mostly the buffer through which a thread reads commands' output.
const BYTES_PER_THREAD: usize = 320 * 1024;
/// More than a small machine has cores, so that some are preempted in awkward places.
const THREADS: usize = 4;

static PANICS: AtomicUsize = AtomicUsize::new(0);

/// Runs many jobs, some of them badly behaved, and checks that nothing is lost or left over.
#[derive(Clone, Copy, Parser)]
struct Plan {
    /// In-process jobs.
    #[arg(long, default_value_t = 1_000_000)]
    jobs: usize,
    /// Real bash jobs.
    #[arg(long, default_value_t = 10_000)]
    shell_jobs: usize,
    /// Sessions at work at once. Each is disposed of and registered again many times.
    #[arg(long, default_value_t = 1000, value_parser = RangedU64ValueParser::<usize>::from(1..))]
    owners: usize,
    /// Decides what owners and producers do. How their threads interleave is up to the system.
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> Result<()> {
    let plan = Plan::parse();
    // The producers' panics bypass this hook, so any that reaches it is a fault, even if contained.
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        PANICS.fetch_add(1, Ordering::Relaxed);
        print(panic);
    }));

    // Whatever libraries set up once is then in the baseline.
    println!("Warming up");
    run(Plan { jobs: 200, shell_jobs: 2, owners: 2, ..plan })?;
    let baseline = Baseline::take()?;

    println!("Running");
    let began = Instant::now();
    run(plan)?;
    baseline.check()?;
    ensure!(PANICS.load(Ordering::Relaxed) == 0, "something other than a producer panicked");
    println!("Passed in {:.1?}", began.elapsed());
    Ok(())
}

fn run(plan: Plan) -> Result<()> {
    let runtime = Builder::new_multi_thread().worker_threads(THREADS).enable_all().build()?;
    let host = Arc::new(Host::new()?);
    let heap_before = heap_bytes();
    print!("{}", runtime.block_on(run_owners(&host, plan))?);

    // Checked while the host is whole, because dropping it would clean up after it.
    eventually_none("tasks", || Ok(runtime.metrics().num_alive_tasks()))?;
    eventually_none("records", || Ok(runtime.block_on(host.operator.list())?.len()))?;
    eventually_none("commands", || leftovers::processes_in(host.workdir.path()))?;
    eventually_none("spill files and bytes", || leftovers::stored_in(host.spill_dir.path()))?;
    let kept = heap_bytes().saturating_sub(heap_before);
    println!("{kept:>10} bytes of heap kept by the idle host");
    let allowed = BYTES_PER_THREAD * THREADS + TABLE_BYTES_PER_OWNER * plan.owners;
    ensure!(kept <= allowed, "the host has grown");

    drop(host);
    eventually_none("helper processes", leftovers::children)
}

async fn run_owners(host: &Arc<Host>, plan: Plan) -> Result<Tally> {
    let (mut rng, mut owners) = (Rng::with_seed(plan.seed), JoinSet::new());
    for index in 0..plan.owners {
        let part = |total| (total + index) / plan.owners;
        let share = Share { jobs: part(plan.jobs), shell_jobs: part(plan.shell_jobs) };
        owners.spawn(owner::work_off(
            Arc::clone(host),
            format!("owner-{index}"),
            share,
            rng.fork(),
        ));
    }
    let mut total = Tally::default();
    while let Some(tally) = owners.join_next().await {
        total.merge(tally??);
    }
    Ok(total)
}
