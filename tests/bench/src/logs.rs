//! Rendering and searching, on small and large logs of four sorts.

use std::fmt::Write;

use anyhow::{Result, ensure};
use jobs_bench::{Owner, each_us, local_tools, median_of, rounded};
use serde_json::json;
use tool_jobs::Renderer;

pub(crate) const NEEDLE: &str = "error: the needle\n";
pub(crate) const PATTERN: &str = r"(?i)\berror\b.*needle";

pub(crate) fn log(sort: &str, bytes: usize) -> Result<String> {
    let (mut log, mut n) = (String::new(), 0_u64);
    while log.len() < bytes {
        n += 1;
        let (item, ms) = (n * 7919 % 100_003, n * 31 % 997);
        match sort {
            "plain" => writeln!(log, "INFO worker-{} handled /api/items/{item} in {ms} ms", n % 8),
            "coloured" => writeln!(
                log,
                "\x1b[1m\x1b[32m   Compiling\x1b[0m crate-{item} \x1b[2mv1.{ms}.0\x1b[0m"
            ),
            "redrawn" => write!(
                log,
                "\r\x1b[K\x1b[32m   Compiling\x1b[0m crate-{item} in {ms} µs\n\x1b[36m Building\x1b[0m [=> ] {n}\r"
            ),
            _ => writeln!(log, "情報 задача {item} завершена за {ms} µs — größe ✓"),
        }?;
    }
    Ok(log + "\n" + NEEDLE)
}

pub(crate) async fn run() -> Result<()> {
    let owner = Owner::new(&local_tools(true)?, "reader").await?;
    println!("\n| Log | Render all | Read | `grep` | `until` |\n|---|--:|--:|--:|--:|");
    for (size, bytes, samples, unit, scale) in
        [("1 kB", 1000, 300, "µs", 1.0), ("50 MiB", 50 << 20, 5, "ms", 1e3)]
    {
        for sort in ["plain", "coloured", "redrawn", "non-ASCII"] {
            let log = log(sort, bytes)?;
            let render = async || {
                let mut renderer = Renderer::default();
                for chunk in log.as_bytes().chunks(64 * 1024) {
                    renderer.feed(chunk);
                    std::hint::black_box(renderer.take_lines());
                }
                Ok(())
            };
            let mut times = vec![median_of(samples, async || each_us(1, render).await).await?];
            for argument in [None, Some("grep"), Some("until")] {
                times.push(median_of(samples, async || read(&owner, &log, argument).await).await?);
            }
            let cells = times.iter().map(|time| format!(" {} {unit} |", rounded(time / scale)));
            println!("| {size}, {sort} |{}", String::from_iter(cells));
        }
    }
    Ok(())
}

/// One `job_output` call on a job that has printed `log`.
async fn read(owner: &Owner, log: &str, argument: Option<&str>) -> Result<f64> {
    let job = owner.manual().await?;
    job.append(log);
    let mut args = json!({ "job_id": job.id() });
    if let Some(name) = argument {
        args[name] = PATTERN.into();
    }
    let call = async || {
        ensure!(owner.call("job_output", args.clone()).await?.contains(NEEDLE));
        Ok(())
    };
    let (time, id) = (each_us(1, call).await?, job.id());
    drop(job);
    owner.jobs().wait(owner.id.caller(), id, std::time::Duration::MAX).await?;
    owner.jobs().remove(owner.id.caller(), id).await?;
    Ok(time)
}
