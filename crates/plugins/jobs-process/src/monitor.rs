//! Looks after a job's tree while it runs: its vitals, the stall alert, and its ending.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jobs::{Alert, CancellationToken, Fact, JobHandle, Outcome, Starter, Vitals, VitalsHook};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout};

use crate::meter::Meter;
use crate::platform::Probe;
use crate::{Event, Tree};

/// Descendants that end this soon after their command are still part of it, not leftovers.
const STRAGGLER_WAIT: Duration = Duration::from_millis(200);

/// The directory that a job's program started in. It is a [`Fact`] of every job that runs one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Directory(pub PathBuf);

impl Fact for Directory {
    const NAME: &str = "directory";
}

impl Directory {
    /// Facts are JSON, which has only text.
    pub(crate) fn of(path: &Path) -> Self {
        Self(path.to_string_lossy().into_owned().into())
    }
}

/// The job has had its one stall alert, perhaps under an earlier host.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stalled(bool);

impl Fact for Stalled {
    const NAME: &str = "stalled";
}

/// Looks after the tree of one job, for a producer that handles the streams itself.
/// [`Launcher::starter`](crate::Launcher::starter) does all of this for any other.
///
/// ```
/// use jobs::Starter;
/// use jobs_process::{Command, Launcher, Monitor};
///
/// fn shouting(launcher: Launcher, command: Command) -> Starter {
///     let monitor = Monitor::new();
///     monitor.clone().equip(Starter::task(async move |job, cancel| {
///         let (mut tree, mut capture) = launcher.spawn(command).await?;
///         let record = |bytes: &[u8]| {
///             monitor.note_output();
///             job.append_bytes(&bytes.to_ascii_uppercase());
///         };
///         Ok(capture.during(record, monitor.run_to_end(&mut tree, &job, &cancel)).await)
///     }))
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Monitor {
    state: Arc<Mutex<State>>,
    alerts_on_stall: bool,
}

#[derive(Debug)]
struct State {
    printed_at: Instant,
    probe: Probe,
    meter: Meter,
    /// The job, while its stall alert still holds.
    stalled: Option<JobHandle>,
}

impl Default for Monitor {
    fn default() -> Self {
        Self::new()
    }
}

impl Monitor {
    /// The job counts as silent from now.
    pub fn new() -> Self {
        let (probe, meter, stalled) = Default::default();
        let state = State { printed_at: Instant::now(), probe, meter, stalled };
        Self { state: Arc::new(Mutex::new(state)), alerts_on_stall: true }
    }

    /// For a job that is meant to sit idle, such as a terminal.
    pub fn without_stall_alert(self) -> Self {
        Self { alerts_on_stall: false, ..self }
    }

    /// Makes the job that `starter` begins answer for its [`vitals`](Self::vitals).
    pub fn equip(&self, starter: Starter) -> Starter {
        let vitals = self.vitals_hook();
        Starter::new(|job| {
            let mut hooks = starter.run(job)?;
            hooks.vitals = Some(vitals);
            Ok(hooks)
        })
    }

    /// What [`equip`](Self::equip) adds, for a producer that makes its own hooks.
    pub fn vitals_hook(&self) -> VitalsHook {
        let monitor = self.clone();
        Arc::new(move |min_silence| {
            let monitor = monitor.clone();
            Box::pin(async move { monitor.vitals(min_silence).await })
        })
    }

    /// Call it whenever the job prints.
    pub fn note_output(&self) {
        self.note_output_before(Duration::ZERO);
    }

    /// What makes output the job's.
    pub(crate) fn recorder(&self, job: &JobHandle) -> impl Fn(&[u8]) {
        |bytes| {
            self.note_output();
            job.append_bytes(bytes);
        }
    }

    pub(crate) fn note_output_before(&self, age: Duration) {
        let (now, mut state) = (Instant::now(), self.state.lock());
        state.printed_at = now.checked_sub(age).unwrap_or(now);
        let stalled = state.stalled.take();
        drop(state);
        stalled.inspect(|job| job.withdraw_alert(Stalled::NAME));
    }

    fn silence(&self) -> Duration {
        self.state.lock().printed_at.elapsed()
    }

    /// The whole tree's vitals, if the job has been silent for `min_silence`. With no recent
    /// measurement of its CPU time to go by, this takes 100 ms.
    pub async fn vitals(&self, min_silence: Duration) -> Option<Vitals> {
        let (probe, meter) = {
            let state = self.state.lock();
            (state.probe.clone(), state.meter.clone())
        };
        if self.silence() < min_silence {
            return None;
        }
        let mut vitals = meter.vitals(&probe).await?;
        let silence = Some(self.silence()).filter(|&silence| silence >= min_silence)?;
        vitals.silent_ms = silence.as_millis().try_into().ok()?;
        Some(vitals)
    }

    /// Waits for the command and its stragglers, stops whatever is left then, and says how the job
    /// ended. The job gets its [`Directory`] and [`Exit`](crate::Exit).
    pub async fn run_to_end(
        &self,
        tree: &mut Tree,
        job: &JobHandle,
        cancel: &CancellationToken,
    ) -> Outcome {
        tree.terms.workdir.as_deref().inspect(|dir| job.set_fact(&Directory::of(dir)));
        if self.outlives_command(tree, job, cancel).await {
            tree.stop();
        }
        let gone = tree.gone(cancel).await;
        tree.conclude(gone)
    }

    /// Waits for the command and its stragglers, and says whether any process is left.
    pub(crate) async fn outlives_command(
        &self,
        tree: &mut Tree,
        job: &JobHandle,
        cancel: &CancellationToken,
    ) -> bool {
        self.follow(tree);
        let stall_after = Duration::from_millis(tree.terms.stall_after_ms);
        let exit = async {
            loop {
                match tree.next(cancel).await {
                    Event::Suspended => job.update_progress("suspended by a signal"),
                    Event::Resumed => job.update_progress(""),
                    Event::Exited(_) | Event::Gone(_) => break,
                }
            }
        };
        tokio::select! {
            biased;
            () = exit => {}
            never = self.alert_on_stall(job, stall_after) => never,
        }
        timeout(STRAGGLER_WAIT, tree.gone(cancel)).await.is_err()
    }

    pub(crate) fn follow(&self, tree: &Tree) {
        self.state.lock().probe = tree.hold.probe();
    }

    async fn alert_on_stall<Never>(&self, job: &JobHandle, stall_after: Duration) -> Never {
        if self.alerts_on_stall && !stall_after.is_zero() {
            self.stall(stall_after).await;
            let span = match stall_after.as_secs_f32() {
                seconds @ ..120.0 => format!("{seconds:.0}s"),
                seconds => format!("{:.0}m", seconds / 60.0),
            };
            let why = format!("it has been silent and used no CPU for {span}, so it may be stuck");
            job.set_fact(&Stalled(true));
            job.alert(Alert::new(why).about(Stalled::NAME));
            self.state.lock().stalled = Some(job.clone());
        }
        std::future::pending().await
    }

    /// Returns once the tree has printed and done nothing for `span`, with no cause to wait.
    async fn stall(&self, span: Duration) {
        const LOOKS: u32 = 4;
        let (mut idle_looks, mut cpu_before) = (0, None);
        loop {
            sleep(span / LOOKS).await;
            let probe = self.state.lock().probe.clone();
            let Some(usage) = probe.usage() else { continue };
            // Even a deadlocked runtime has timers, which take about this much.
            let is_idle = |before| usage.cpu.abs_diff(before) <= span / 1000;
            if !usage.is_running && cpu_before.is_some_and(is_idle) {
                idle_looks += 1;
            } else {
                (idle_looks, cpu_before) = (0, Some(usage.cpu));
            }
            if idle_looks >= LOOKS && self.silence() >= span {
                let waits = probe.waits(&usage);
                if waits.ports.is_empty() && !waits.watches_files {
                    return;
                }
                (idle_looks, cpu_before) = (0, Some(usage.cpu));
            }
        }
    }
}
