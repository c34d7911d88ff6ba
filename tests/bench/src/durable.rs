//! What surviving a restart costs.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use jobs_bench::{Owner, each_us, heading, local_tools, median, median_of, row};
use jobs_durable::{DurableRegistry, Options};
use jobs_process::Launcher;
use tool_jobs::Toolbox;
use tool_shell::{Shell, ShellReclaimer};

const RECORDS: usize = 10_000;

async fn open(dir: &Path) -> Result<Owner> {
    let mut options = Options::default().reclaim_with(ShellReclaimer);
    options.limits.max_finished_jobs_per_owner = RECORDS;
    let jobs = Arc::new(DurableRegistry::open(dir, options).await?);
    Owner::new(&Toolbox::attach(jobs, Default::default())?, "night").await
}

pub(crate) async fn run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let [busy, empty, full] = ["busy", "empty", "full"].map(|name| scratch.path().join(name));
    heading("Durable backend");

    let mut owners = [open(&busy).await?, Owner::new(&local_tools(true)?, "day").await?];
    for owner in &mut owners {
        owner.tools.add(Shell::bash(Launcher::new(Default::default())));
    }
    for (command, rounds) in
        [("true", 500), ("echo hello", 500), ("head -c 64M /dev/zero | tr '\\0' x", 5)]
    {
        let mut samples = [Vec::new(), Vec::new()];
        for _ in 0..rounds {
            for (owner, samples) in owners.iter().zip(&mut samples) {
                samples
                    .push(each_us(1, async || owner.run_in_background(command).await).await? / 1e3);
            }
        }
        let [durable, local] = samples.map(median);
        let name =
            if rounds > 5 { format!("run `{command}`") } else { "run 64 MiB of output".into() };
        row(&name, "ms", durable, "no store", local);
    }

    drop(open(&empty).await?);
    let owner = open(&full).await?;
    each_us(RECORDS, async || owner.lifecycle().await).await?;
    drop(owner);
    let reopen_ms = async |dir: &Path| {
        let mut opened = None;
        Ok(each_us(1, async || Ok(opened.replace(open(dir).await?).is_none())).await? / 1e3)
    };
    let when_empty = median_of(21, async || reopen_ms(&empty).await).await?;
    let when_full = median_of(21, async || reopen_ms(&full).await).await?;
    row("reopen 10,000 records", "ms", when_full, "reopen an empty store", when_empty);
    Ok(())
}
