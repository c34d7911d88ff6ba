//! What the benchmarks share: a harness to measure, the peer, and the table of results.

use std::collections::HashSet;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use jobs::testing::ManualJob;
use jobs::{AgentId, Guard, Hooks, JobId, JobKind, JobRegistry, JobSpec, Outcome, Starter, Watch};
use jobs_local::{Config, LocalRegistry};
use serde_json::{Value, json};
use tool_jobs::{Inbox, Toolbox};

/// The script that drives DeepSeek Harness's job packages.
pub const PEER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peer/main.mjs");

/// A line of output.
pub const LINE: &str =
    "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx\n";

/// Runs one group of the peer's workloads, and returns its figures by name.
pub fn peer(group: &str) -> Result<impl Fn(&str) -> f64> {
    let mut node = Command::new("node");
    let run = node
        .args(["--expose-gc", PEER, group])
        .stderr(Stdio::inherit())
        .output()
        .context("node")?;
    ensure!(run.status.success(), "the peer failed");
    let figures: Value = serde_json::from_slice(&run.stdout)?;
    Ok(move |name: &str| figures[name].as_f64().unwrap_or(f64::NAN))
}

/// Prints the head of a Markdown table.
pub fn heading(title: &str) {
    println!("\n| {title} | Ours | Beside | Its figure | Ratio |\n|---|--:|---|--:|--:|");
}

/// Prints two costs, and how many times ours goes into the other.
pub fn row(work: &str, unit: &str, ours: f64, beside: &str, theirs: f64) {
    let [ours, theirs, ratio] = [ours, theirs, theirs / ours].map(rounded);
    println!("| {work} | {ours} {unit} | {beside} | {theirs} {unit} | {ratio} |");
}

/// One sample of a cost: the work, the unit and the amount.
pub type Figure = (&'static str, &'static str, f64);

/// Prints a row for each work that both sides have samples of, with their medians.
pub fn compare(ours: &[Figure], beside: &str, theirs: &[Figure]) {
    let mut seen = HashSet::new();
    for &(work, unit, _) in theirs.iter().filter(|figure| seen.insert(figure.0)) {
        let [ours, theirs] = [ours, theirs].map(|all| {
            median(all.iter().filter(|figure| figure.0 == work).map(|figure| figure.2).collect())
        });
        row(work, unit, ours, beside, theirs);
    }
}

/// The result of `step`, and the milliseconds that it took.
pub fn timed<T>(step: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let began = Instant::now();
    Ok((step()?, began.elapsed().as_secs_f64() * 1e3))
}

/// The median time of `count` runs of `step`.
pub fn median_ms<T>(count: usize, mut step: impl FnMut() -> Result<T>) -> Result<f64> {
    Ok(median((0..count).map(|_| Ok(timed(&mut step)?.1)).collect::<Result<_>>()?))
}

/// To three significant digits.
pub fn rounded(value: f64) -> String {
    let decimals = if value > 0.0 { 2.0 - value.log10().floor() } else { 0.0 };
    format!("{value:.*}", decimals.max(0.0) as usize)
}

/// The middle sample.
pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The microseconds that each of `count` runs of `step` takes, on average.
pub async fn each_us<T>(count: usize, mut step: impl AsyncFnMut() -> Result<T>) -> Result<f64> {
    let began = Instant::now();
    for _ in 0..count {
        std::hint::black_box(step().await?);
    }
    Ok(began.elapsed().as_secs_f64() * 1e6 / count as f64)
}

/// The median of `count` samples.
pub async fn median_of(count: usize, mut sample: impl AsyncFnMut() -> Result<f64>) -> Result<f64> {
    let mut samples = Vec::new();
    for _ in 0..count {
        samples.push(sample().await?);
    }
    Ok(median(samples))
}

/// Runs a future on a runtime of one thread, like the peer's.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

/// The tools on an in-process registry that keeps up to 100,000 records an owner.
pub fn local_tools(spills: bool) -> Result<Toolbox> {
    let mut config = Config::default();
    config.max_finished_jobs_per_owner = 100_000;
    if !spills {
        config.spill_bytes_total = 0;
    }
    Ok(Toolbox::attach(Arc::new(LocalRegistry::new(config)?), Default::default())?)
}

/// A registered agent.
pub struct Owner {
    /// Its identity.
    pub id: AgentId,
    /// What it calls.
    pub tools: Toolbox,
    inbox: Arc<Inbox>,
    _registration: Guard,
}

impl Owner {
    /// It is busy, so its notices are injected.
    pub async fn new(tools: &Toolbox, session: impl ToString) -> Result<Self> {
        let id = AgentId::new(session.to_string());
        let inbox = Inbox::new(&id);
        inbox.next_step();
        let _registration = tools.jobs().register_owner(inbox.clone()).await?;
        Ok(Self { id, tools: tools.clone(), inbox, _registration })
    }

    /// The registry.
    pub fn jobs(&self) -> &dyn JobRegistry {
        &**self.tools.jobs()
    }

    /// Starts a job that is done at once, takes its notice, and reads its result.
    pub async fn lifecycle(&self) -> Result<JobId> {
        let done = async { Outcome::completed().with_result("ok") };
        let starter = Starter::new(|_job| Ok(Hooks::new(done, |_cause| Ok(()))));
        let spec = JobSpec::new(JobKind::BASH, "trivial").owned_by(&self.id);
        let id = self.jobs().start(spec, starter).await?;
        self.jobs().watch(self.id.caller(), id, Watch::Ending).await?;
        ensure!(self.inbox.next_step().len() == 1, "no notice");
        ensure!(self.jobs().read(self.id.caller(), id).await?.text == "ok", "no result");
        Ok(id)
    }

    /// Starts a job that runs until it is dropped, with the shell's output limit.
    pub async fn manual(&self) -> Result<ManualJob> {
        let spec = JobSpec::new(JobKind::BASH, "pending").owned_by(&self.id).output_limit(30_000);
        Ok(ManualJob::start(self.jobs(), spec).await?)
    }

    /// Starts a command, waits for it to succeed, and reads it. The tools must include `bash`.
    pub async fn run_in_background(&self, command: &str) -> Result<()> {
        let args = json!({ "command": command, "run_in_background": true });
        let tool_jobs::Value::Started(id) = self.tools.call(&self.id, "bash", args).await.value
        else {
            bail!("it did not start");
        };
        let read = self.call("job_output", json!({ "job_id": id, "wait": true })).await?;
        ensure!(read.ends_with("exit code: 0]") && self.inbox.next_step().is_empty(), "{read}");
        Ok(())
    }

    /// Calls a tool, which must succeed.
    pub async fn call(&self, tool: &str, args: Value) -> Result<String> {
        let reply = self.tools.call(&self.id, tool, args).await;
        ensure!(!reply.is_error(), "{}", reply.text);
        Ok(reply.text)
    }
}
