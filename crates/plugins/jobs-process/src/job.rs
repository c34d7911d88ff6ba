//! A command as a job, and what it leaves running as another.

use std::io;

use jobs::{
    BoxError, CancellationToken, JobHandle, JobSpec, JobView, Outcome, Placement, Reclaim,
    Reclaimer, Starter, Status,
};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::monitor::Stalled;
use crate::platform::Feed;
use crate::tree::Terms;
use crate::{Command, Config, Directory, Exit, Launcher, Mask, Monitor, Program, Proposal, Tree};

const RECLAIMER: &str = "shell";
const MAX_LABEL_BYTES: usize = 200;
const LEFTOVERS_OUTPUT_LIMIT_BYTES: usize = 30_000;

impl Launcher {
    /// Has the hooks review `program`, and makes what runs it as a job.
    ///
    /// The job's output is its stdout and stderr. It has vitals, alerts if it stalls, and gets a
    /// [`Directory`] and an [`Exit`] as facts. Whatever the program leaves running goes on as a
    /// follow-on job. On a backend with a [`ProcessReclaimer`], both outlive the host.
    ///
    /// # Errors
    /// As for [`prepare`](Self::prepare). A program that cannot start makes the job `failed`.
    pub async fn starter(
        &self,
        program: Program,
        proposal: Proposal<'_>,
    ) -> Result<Starter, BoxError> {
        Ok(starter(self.clone(), self.prepare(program, proposal).await?))
    }

    /// As [`starter`](Self::starter), but **no hook is asked**.
    /// See [`prepare_unreviewed`](Self::prepare_unreviewed).
    pub fn starter_unreviewed(&self, program: Program) -> io::Result<Starter> {
        Ok(starter(self.clone(), self.prepare_unreviewed(program)?))
    }
}

fn starter(launcher: Launcher, command: Command) -> Starter {
    Starter::new(move |job| {
        let (label, directory) = (command.for_host.label.clone(), Directory::of(&command.workdir));
        job.set_fact(&directory);
        let home = job.persist(RECLAIMER, &Ticket::for_command(&command).to_text()?)?;
        let monitor = Monitor::new();
        let work = monitor.clone().equip(Starter::task(|job, cancel| async move {
            let (tree, feed) = launcher.spawn_job(command, home.as_ref()).await?;
            Ok(Running { tree, feed, monitor }.run_command(job, cancel, &label).await)
        }));
        work.run(job)
    })
}

/// Whether a job's program exited with code 0, or a follow-on job ran to its end.
pub fn succeeded(job: &JobView) -> bool {
    job.status == Status::Completed
        && (job.placement == Placement::FollowOn || job.facts.get().is_some_and(Exit::is_success))
}

/// Settles a command's job with `outcome`, and makes what it left running a follow-on job.
///
/// # Errors
/// The hand-over was refused. Stop the processes, and end the job with the outcome in the error.
pub fn hand_over_leftovers(
    job: &JobHandle,
    label: &str,
    outcome: Outcome,
    heir: Starter,
) -> Result<(), Outcome> {
    let mut label = format!("left running by {}: {label}", job.id());
    if label.len() > MAX_LABEL_BYTES {
        label.replace_range(label.floor_char_boundary(MAX_LABEL_BYTES - "…".len()).., "…");
    }
    let spec = JobSpec::new(job.id().kind, label).output_limit(LEFTOVERS_OUTPUT_LIMIT_BYTES);
    job.hand_over(outcome.clone(), spec, heir).map(drop).map_err(|refusal| {
        outcome.with_detail(format!("the processes that it left running were stopped: {refusal}"))
    })
}

/// What a later host needs to know. It is stored.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Ticket {
    /// For a follow-on job, the offset in the command's output at which it begins.
    leftovers_at: Option<u64>,
    stall_after_ms: u64,
    failure_remark: Option<String>,
}

impl Ticket {
    fn for_command(command: &Command) -> Self {
        let (stall_after_ms, remark) = (command.for_host.stall_after_ms, &command.failure_remark);
        Self { leftovers_at: None, stall_after_ms, failure_remark: remark.clone() }
    }

    fn to_text(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }

    /// Version 0.1 stored nothing for a command, and the bare offset for a follow-on job.
    fn from_text(text: &str) -> serde_json::Result<Self> {
        match text.parse() {
            Ok(offset) => Ok(Self { leftovers_at: Some(offset), ..Self::default() }),
            Err(_) if text.is_empty() => {
                Ok(Self { stall_after_ms: Config::default().stall_after_ms, ..Self::default() })
            }
            Err(_) => serde_json::from_str(text),
        }
    }
}

/// Finds the jobs of [`Launcher::starter`] again after a restart. Give it to a backend that
/// survives one.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProcessReclaimer;

impl Reclaimer for ProcessReclaimer {
    fn name(&self) -> &str {
        RECLAIMER
    }

    fn reclaim(&self, found: Reclaim) -> Starter {
        Starter::new(move |job| {
            let Ticket { leftovers_at, stall_after_ms, failure_remark } =
                Ticket::from_text(&found.ticket)?;
            let may_stall = !found.is_visit && found.job.facts.get::<Stalled>().is_none();
            let terms = Terms {
                workdir: None,
                mask: Mask::of(std::env::vars_os()),
                stall_after_ms: if may_stall { stall_after_ms } else { 0 },
                failure_remark,
                withheld: None,
            };
            let offset = leftovers_at.unwrap_or(0).saturating_add(found.job.output.end);
            let (tree, feed) = Tree::reattach(&found.home, offset, found.is_visit, terms)?;
            let monitor = Monitor::new();
            monitor.note_output_before(feed.silence());
            let running = Running { tree, feed, monitor: monitor.clone() };
            let work = Starter::task(async move |job, cancel| match leftovers_at {
                None => Ok(running.run_command(job, cancel, &found.job.label).await),
                Some(_) => running.run_leftovers(job, cancel).await,
            });
            monitor.equip(work).run(job)
        })
    }
}

struct Running {
    tree: Tree,
    feed: Feed,
    monitor: Monitor,
}

impl Running {
    async fn run_command(
        mut self,
        job: JobHandle,
        cancel: CancellationToken,
        label: &str,
    ) -> Outcome {
        let Self { tree, feed, monitor } = &mut self;
        let ended = monitor.outlives_command(tree, &job, &cancel);
        if !feed.during(&job, monitor, ended).await || tree.is_stopped() {
            let gone = feed.during(&job, monitor, tree.gone(&cancel)).await;
            return tree.conclude(gone);
        }

        let outcome = tree.conclude(Ok(()));
        // Sent only after the hand-over, because a refusal leaves the processes to this job.
        let (bequest, inheritance) = oneshot::channel::<Self>();
        let ticket = Ticket { leftovers_at: Some(feed.offset()), ..Ticket::default() };
        let heir = monitor.equip(Starter::new(move |job| {
            job.persist(RECLAIMER, &ticket.to_text()?)?;
            Starter::task(async |job, cancel| inheritance.await?.run_leftovers(job, cancel).await)
                .run(job)
        }));
        let Err(once_stopped) = hand_over_leftovers(&job, label, outcome.clone(), heir) else {
            bequest.send(self).ok();
            return outcome;
        };
        tree.stop();
        match feed.during(&job, monitor, tree.gone(&cancel)).await {
            Ok(()) => once_stopped,
            trouble => tree.conclude(trouble),
        }
    }

    async fn run_leftovers(
        self,
        job: JobHandle,
        cancel: CancellationToken,
    ) -> Result<Outcome, BoxError> {
        let Self { mut tree, mut feed, monitor } = self;
        monitor.follow(&tree);
        feed.during(&job, &monitor, tree.gone(&cancel)).await?;
        Ok(tree.ending.of_leftovers())
    }
}
