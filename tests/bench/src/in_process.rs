//! The three core crates, through the Rust API and the tools.

use std::collections::VecDeque;
use std::hint::black_box;
use std::sync::Barrier;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use futures_util::{FutureExt, StreamExt};
use jobs::JobRegistryExt;
use jobs_bench::{
    LINE, Owner, block_on, each_us, heading, local_tools, median, median_of, peer, row,
};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tool_jobs::Toolbox;

pub(crate) async fn run() -> Result<()> {
    let peer = peer("core")?;
    heading("In process");

    let (empty, full) = (local_tools(false)?, local_tools(false)?);
    let veteran = Owner::new(&full, "veteran").await?;
    each_us(100_000, async || veteran.lifecycle().await).await?;
    let mut samples = [const { Vec::new() }; 3];
    for _ in 0..2000 {
        samples[0].push(lifecycles(&empty, "one").await?);
        samples[1].push(lifecycles(&full, "one").await?);
        samples[2].push(each_us(100, bare_task).await?);
    }
    let [when_empty, when_full, bare] = samples.map(median);
    row("start, settle, notice, read", "µs", when_empty, "peer", peer("lifecycle"));
    row("the same", "µs", when_empty, "`tokio::spawn` and a oneshot", bare);
    row("the same, 100,000 records held", "µs", when_full, "peer", peer("lifecycleWhenFull"));
    row("the same", "µs", when_full, "ours, empty", when_empty);
    let [one, two] =
        [1, 2].map(|threads| (0..7).map(|_| on_threads(threads)).collect::<Result<_>>());
    row("start to disposal, two threads", "µs", median(two?), "ours, one thread", median(one?));

    let owner = Owner::new(&empty, "reader").await?;
    let job = owner.manual().await?;
    let json = format!(r#"{{"job_id":"{}"}}"#, job.id());
    let read = async || {
        job.append(LINE);
        owner.call("job_output", serde_json::from_str(&json)?).await
    };
    let ours = median_of(200, async || each_us(1000, read).await).await?;
    row("`job_output`, JSON to text, 80 B", "µs", ours, "peer", peer("jobOutput"));

    row("list 10 jobs among 10,000", "µs", listing().await?, "peer", peer("list"));
    for (name, bytes) in [("80 B", 80), ("4 KiB", 4096)] {
        let (ours, copy) = appends(&owner, bytes).await?;
        row(&format!("append {name}, with an observer"), "ns", ours, "a locked copy", copy);
    }
    Ok(())
}

/// Like the peer's figure, this leaves out the owner's registration and disposal.
async fn lifecycles(tools: &Toolbox, session: &str) -> Result<f64> {
    let owner = Owner::new(tools, session).await?;
    each_us(100, async || owner.lifecycle().await).await
}

async fn bare_task() -> Result<()> {
    let (sender, receiver) = oneshot::channel();
    tokio::spawn(async move { sender.send(()) });
    Ok(receiver.await?)
}

/// The time for each job when so many threads, each with its own runtime and owners, share a registry.
fn on_threads(threads: usize) -> Result<f64> {
    const BATCHES: usize = 2000;
    let (tools, start) = (local_tools(false)?, Barrier::new(threads));
    let work = |thread: usize| {
        let (tools, session) = (tools.clone(), thread.to_string());
        start.wait();
        block_on(each_us(BATCHES, async || lifecycles(&tools, &session).await))
    };
    std::thread::scope(|scope| {
        let workers = Vec::from_iter((0..threads).map(|thread| scope.spawn(move || work(thread))));
        let mut slowest = 0.0_f64;
        for worker in workers {
            slowest = slowest.max(worker.join().map_err(|_| anyhow!("a worker panicked"))??);
        }
        Ok(slowest / 100.0 / threads as f64)
    })
}

async fn listing() -> Result<f64> {
    let (tools, mut owners, mut jobs) = (local_tools(false)?, Vec::new(), Vec::new());
    for session in 0..1000 {
        let owner = Owner::new(&tools, session).await?;
        for _ in 0..10 {
            jobs.push(owner.manual().await?);
        }
        owners.push(owner);
    }
    let list = async || {
        ensure!(tools.jobs().list(owners[0].id.caller(), 50).await?.jobs.len() == 10);
        Ok(())
    };
    median_of(200, async || each_us(1000, list).await).await
}

/// The observer waits for output, and catches up after each 64 KiB. Only the appends are timed.
async fn appends(owner: &Owner, size: usize) -> Result<(f64, f64)> {
    const RING_BYTES: usize = 256 * 1024;
    let (job, bytes, count) = (owner.manual().await?, vec![b'x'; size], 64 * 1024 / size);
    let mut observer = owner.jobs().follow(owner.id.caller(), job.id(), 0);
    let ring = Mutex::new(VecDeque::from(vec![0; RING_BYTES]));
    let each_ns = |append: &dyn Fn(&[u8])| {
        let began = Instant::now();
        (0..count).for_each(|_| append(black_box(&bytes)));
        began.elapsed().as_secs_f64() * 1e9 / count as f64
    };
    let (mut ours, mut copies) = (Vec::new(), Vec::new());
    for _ in 0..5000 {
        while observer.next().now_or_never().is_some() {}
        ours.push(each_ns(&|bytes| job.append_bytes(bytes)));
        copies.push(each_ns(&|bytes| {
            let mut ring = ring.lock();
            ring.drain(..bytes.len());
            ring.extend(bytes);
        }));
    }
    Ok((median(ours), median(copies)))
}
