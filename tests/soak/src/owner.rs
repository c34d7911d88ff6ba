//! An agent that does things at random, and checks all that it is told.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use futures_util::FutureExt;
use jobs::{
    AgentId, Error, JobId, JobRegistry, JobSpec, JobView, Kill, NoticeKind, Placement, Watch,
};
use serde_json::json;
use tokio::time::{sleep, timeout};
use tool_jobs::{Input, Value};

use crate::host::{Host, LIMIT, MAX_LIVE};
use crate::ledger::{Ledger, Tally};
use crate::leftovers::PATIENCE;
use crate::work::{COMMANDS, any_starter};

const MOMENT: Duration = Duration::from_millis(5);

/// Jobs still to be started.
#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub(crate) jobs: usize,
    pub(crate) shell_jobs: usize,
}

impl Share {
    fn len(self) -> usize {
        self.jobs + self.shell_jobs
    }

    /// Takes out a part for one instance.
    fn split_off(&mut self, rng: &mut Rng) -> Self {
        let (jobs, shell_jobs) = match self.shell_jobs > 0 && rng.bool() {
            true => (rng.usize(..20), rng.usize(1..20)),
            false => (rng.usize(1..300), 0),
        };
        let part = Self { jobs: jobs.min(self.jobs), shell_jobs: shell_jobs.min(self.shell_jobs) };
        self.jobs -= part.jobs;
        self.shell_jobs -= part.shell_jobs;
        part
    }
}

/// Starts a session's share of the jobs, in one instance after another.
pub(crate) async fn work_off(
    host: Arc<Host>,
    session: String,
    mut share: Share,
    mut rng: Rng,
) -> Result<Tally> {
    let mut tally = Tally::default();
    while share.len() > 0 {
        let part = share.split_off(&mut rng);
        if part.len() == 0 {
            continue;
        }
        let _turn = host.shell_users.acquire_many(u32::from(part.shell_jobs > 0)).await?;
        let id = AgentId::new(&*session);
        let instance = Instance {
            host: &host,
            jobs: &**host.tools.jobs(),
            ledger: Ledger::new(&id),
            id,
            started: Vec::new(),
            promoted: HashSet::new(),
            wakes: 0,
            rng: rng.fork(),
            tally: &mut tally,
        };
        instance.live(part).await.with_context(|| session.clone())?;
    }
    Ok(tally)
}

struct Instance<'a> {
    host: &'a Host,
    jobs: &'a dyn JobRegistry,
    id: AgentId,
    ledger: Arc<Ledger>,
    started: Vec<JobId>,
    /// Jobs that may hold a slot past the limit.
    promoted: HashSet<JobId>,
    /// Turns that notices have opened since a person last spoke.
    wakes: u32,
    rng: Rng,
    tally: &'a mut Tally,
}

impl Instance<'_> {
    async fn live(mut self, mut share: Share) -> Result<()> {
        let _listener = self.jobs.subscribe(Some(self.id.scope()), self.ledger.clone());
        let _registration = self.jobs.register_owner(self.ledger.clone()).await?;
        while share.len() > 0 {
            let is_shell = self.rng.usize(..share.len()) < share.shell_jobs;
            self.start(is_shell).await?;
            *if is_shell { &mut share.shell_jobs } else { &mut share.jobs } -= 1;
            self.meddle().await?;
        }
        if self.rng.u8(..4) == 0 {
            self.tally.count("owners disposed of in mid-work");
        } else {
            self.hear_every_ending().await?;
            self.tally.count("owners disposed of after hearing every ending");
        }
        timeout(PATIENCE, self.jobs.dispose_owner(&self.id)).await.context("disposal hangs")??;
        // Another thread may still be delivering the last events.
        let began = Instant::now();
        while !self.ledger.is_complete() && began.elapsed() < PATIENCE {
            sleep(MOMENT).await;
        }
        let is_notice = |input: &Input| matches!(input, Input::Notice(_));
        ensure!(!self.ledger.inbox.next_step().iter().any(is_notice), "a notice after disposal");
        self.ledger.audit(self.tally)
    }

    async fn start(&mut self, is_shell: bool) -> Result<()> {
        let began = Instant::now();
        while !if is_shell { self.try_command().await? } else { self.try_task().await? } {
            self.tally.count("starts refused at the limit");
            ensure!(began.elapsed() < PATIENCE, "no slot comes free");
            if let Some(job) = self.rng.choice(self.live_jobs().await?) {
                self.stop_as_operator(job.id).await;
            }
        }
        self.tally.count(if is_shell { "starts of bash jobs" } else { "starts of other jobs" });
        Ok(())
    }

    /// Returns whether there was a slot, as does the next.
    async fn try_task(&mut self) -> Result<bool> {
        let spec = JobSpec::new(self.host.kind, "work").owned_by(&self.id);
        match self.jobs.start(spec, any_starter(self.rng.fork())).await {
            Ok(id) => self.started.push(id),
            Err(Error::StartFailed(_)) => self.tally.count("starters that failed"),
            Err(Error::LimitReached(_) | Error::TooManyLive(_)) => return Ok(false),
            Err(other) => bail!(other),
        }
        Ok(true)
    }

    async fn try_command(&mut self) -> Result<bool> {
        let in_background = self.rng.bool();
        let args = json!({
            "command": self.rng.choice(COMMANDS),
            "workdir": self.host.workdir.path(),
            "run_in_background": in_background,
            "timeout_ms": self.rng.u64(1..400),
        });
        let reply = self.host.tools.call(&self.id, "bash", args).await;
        let no_room = [Error::LimitReached(LIMIT), Error::TooManyLive(MAX_LIVE)];
        match reply.value {
            Value::Started(id) => {
                self.started.push(id);
                self.promoted.extend((!in_background).then_some(id));
            }
            Value::Output { job, .. } => self.saw(&job),
            _ if no_room.iter().any(|error| reply.text == error.to_string()) => return Ok(false),
            _ => bail!(reply.text),
        }
        Ok(true)
    }

    async fn live_jobs(&self) -> Result<Vec<JobView>> {
        let live = self.jobs.list(self.id.caller(), 0).await?.jobs;
        let unpromoted = live.iter().filter(|job| !self.promoted.contains(&job.id));
        let in_slots = unpromoted.filter(|job| job.placement == Placement::Background).count();
        ensure!(in_slots <= LIMIT, "{in_slots} jobs were started into {LIMIT} slots");
        ensure!(live.len() <= MAX_LIVE, "{} jobs are live at once", live.len());
        Ok(live)
    }

    /// Gives the job a moment to end by itself, and then asks it to.
    async fn stop_as_operator(&self, id: JobId) {
        let ended = || self.host.operator.watch(id, Watch::Ending);
        if timeout(MOMENT, ended()).await.is_err()
            && self.host.operator.kill(id, None).await.is_ok()
        {
            timeout(MOMENT * 20, ended()).await.ok();
        }
    }

    fn saw(&mut self, job: &JobView) {
        if job.status.is_finished() {
            self.ledger.saw_ending(job.id);
        }
    }

    async fn meddle(&mut self) -> Result<()> {
        let recent = &self.started[self.started.len().saturating_sub(LIMIT)..];
        let Some(&id) = self.rng.choice(recent) else { return Ok(()) };
        match self.rng.u8(..4) {
            0 => self.take_turn(),
            _ => match self.touch(id).await {
                Ok(()) | Err(Error::Expired(_) | Error::CancelFailed(..) | Error::StillLive(_)) => {
                    Ok(())
                }
                Err(other) => bail!(other),
            },
        }
    }

    async fn touch(&mut self, id: JobId) -> jobs::Result<()> {
        let (jobs, agent) = (self.jobs, self.id.clone());
        let caller = agent.caller();
        match self.rng.u8(..12) {
            0 => match jobs.kill(caller, id, Some("no longer needed")).await? {
                Kill::Requested => self.ledger.killed(id),
                Kill::AlreadyFinished => {}
            },
            1 => {
                let operator = Arc::clone(&self.host.operator);
                tokio::spawn(async move { operator.kill(id, None).await });
            }
            2 => self.saw(&jobs.wait(caller, id, MOMENT).await?),
            3 => {
                let mut wait = jobs.wait(caller, id, PATIENCE);
                match (&mut wait).now_or_never() {
                    Some(job) => self.saw(&job?),
                    // The job may end before the wait is dropped.
                    None => tokio::task::yield_now().await,
                }
            }
            4 => {
                jobs.remove(caller, id).await?;
                self.ledger.saw_ending(id);
            }
            5..8 => self.saw(&jobs.read(caller, id).await?.job),
            8 => jobs.alert(caller, id, "its owner wants a look".into()).await?,
            9 => drop(jobs.vitals(caller, id, Duration::ZERO).await?),
            _ => tokio::task::yield_now().await,
        }
        Ok(())
    }

    fn take_turn(&mut self) -> Result<()> {
        if self.ledger.inbox.held_back() > 0 {
            self.ledger.inbox.send("go on");
        }
        let Some(inputs) = self.ledger.inbox.try_next_turn() else { return Ok(()) };
        self.wakes += 1;
        for input in inputs {
            match input {
                Input::Human(_) => self.wakes = 0,
                Input::Notice(notice) if notice.kind == NoticeKind::Alert => {
                    self.ledger.took_alert(notice.job)?;
                    self.tally.count("alerts told");
                }
                Input::Notice(notice) => {
                    self.ledger.took_notice(notice.job)?;
                    self.tally.count("notices told");
                }
            }
        }
        let budget = self.host.tools.config().max_consecutive_wakes;
        ensure!(self.wakes <= budget, "the wake budget is overspent");
        Ok(())
    }

    async fn hear_every_ending(&mut self) -> Result<()> {
        let began = Instant::now();
        while let Some(job) = self.rng.choice(self.live_jobs().await?) {
            ensure!(began.elapsed() < PATIENCE, "{} never ends", job.id);
            self.stop_as_operator(job.id).await;
        }
        let began = Instant::now();
        loop {
            // The ending of a follow-on job waits for a turn, and opens none.
            self.ledger.inbox.send("anything else?");
            self.take_turn()?;
            let Some(id) = self.ledger.untold() else { return Ok(()) };
            ensure!(began.elapsed() < PATIENCE, "the notice of {id} was lost");
            sleep(MOMENT).await;
        }
    }
}
