//! The `pty-send` job: it types, and lasts until the program wants more.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jobs::{
    AgentId, BoxError, CancellationToken, Ending, Fact, JobHandle, JobRegistry, JobView, Outcome,
    Seen, Starter, Status,
};
use jobs_process::Exit;
use serde::{Deserialize, Serialize};
use tool_jobs::Context;

use crate::keys::Keys;
use crate::patience::{QUIET, Rest};
use crate::relay::Relay;
use crate::terminal::Terminal;
use crate::until::{Until, Verdict};

const HELD_UP: &str = "not all typed yet, as the program is not ready for input";

/// The send has ended, but its program was not seen to finish.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unfinished(bool);

impl Fact for Unfinished {
    const NAME: &'static str = "program_unfinished";
}

pub(crate) fn starter(
    cx: Context<'_>,
    terminal: Arc<Terminal>,
    keys: Keys,
    until: Option<Until>,
) -> Starter {
    let (jobs, agent) = (Arc::clone(cx.jobs()), cx.agent.clone());
    Starter::new(move |job| {
        let send = Sending::begin(jobs, agent, terminal, job.clone())?;
        Starter::task(|_, cancel| async move { send.run(keys, until, &cancel).await }).run(job)
    })
}

/// Holds the terminal's keyboard until it is dropped.
struct Sending {
    jobs: Arc<dyn JobRegistry>,
    agent: AgentId,
    terminal: Arc<Terminal>,
    job: JobHandle,
}

impl Drop for Sending {
    fn drop(&mut self) {
        self.terminal.job.update_progress("");
        self.terminal.keyboard.lock().holder = None;
    }
}

impl Sending {
    fn begin(
        jobs: Arc<dyn JobRegistry>,
        agent: AgentId,
        terminal: Arc<Terminal>,
        job: JobHandle,
    ) -> Result<Self, String> {
        let holder = *terminal.keyboard.lock().holder.get_or_insert(job.id());
        if holder != job.id() {
            return Err(format!(
                "{} takes one send at a time, and is busy with {holder}; \
                 wait for that with job_output, or interrupt it with job_kill",
                terminal.id()
            ));
        }
        Ok(Self { jobs, agent, terminal, job })
    }

    async fn run(
        &self,
        mut keys: Keys,
        until: Option<Until>,
        cancel: &CancellationToken,
    ) -> Result<Outcome, BoxError> {
        let Self { jobs, agent, terminal, job } = self;
        terminal.job.update_progress(format!("its output goes to {}", job.id()));
        // If the terminal ends now, this job tells of it.
        let _claim = jobs.claim(agent.caller(), terminal.id()).await?;
        let unread = jobs.get(agent.caller(), terminal.id()).await?.output.cursor;
        let until = until.as_ref().map(|until| (until, unread));
        let mut relay =
            Relay { jobs, agent, from: terminal, to: job, skipped_from: None, watch: None };
        let outcome = tokio::select! {
            biased;
            closed = relay.until_closed() => self.tell_of(closed?, cancel).await?,
            outcome = self.converse(&mut keys, until, cancel) => outcome.unwrap_or_else(Outcome::failed),
        };
        relay.finish().await?;
        Ok(keys.shortfall().into_iter().fold(outcome, Outcome::with_detail))
    }

    async fn converse(
        &self,
        keys: &mut Keys,
        until: Option<(&Until, u64)>,
        cancel: &CancellationToken,
    ) -> Result<Outcome, BoxError> {
        let exchange = async {
            self.type_in(keys).await?;
            let Some((until, unread)) = until else {
                return Ok(self.report(
                    Outcome::completed(),
                    None,
                    Some(self.terminal.at_rest().await),
                ));
            };
            let reader = (&*self.jobs, &self.agent);
            let Verdict { has_matched, rest } =
                until.wait(reader, &self.terminal, unread, keys.last_line()).await?;
            let search = if has_matched { "pattern seen" } else { "pattern not seen" };
            Ok(self.report(Outcome::completed(), Some(search), rest))
        };
        match cancel.run_until_cancelled(exchange).await {
            Some(outcome) => outcome,
            None if keys.has_begun() => Ok(self.interrupt().await?),
            // Whatever is running is not this send's doing.
            None => Ok(Outcome::killed()),
        }
    }

    async fn type_in(&self, keys: &mut Keys) -> io::Result<()> {
        let (terminal, is_held_up) = (&self.terminal, AtomicBool::new(false));
        let on_delay = || {
            if !is_held_up.swap(true, Ordering::Relaxed) {
                self.job.update_progress(HELD_UP);
            }
        };
        while !keys.rest().is_empty() {
            if keys.is_urgent() {
                terminal.started().await;
            } else {
                terminal.ready(keys.has_begun(), on_delay).await?;
            }
            terminal.pty.write(&terminal.next_piece(keys)?).await?;
            terminal.stirred.notify_waiters();
        }
        if is_held_up.into_inner() {
            self.job.update_progress("");
        }
        Ok(())
    }

    /// Adds to `outcome` how the search and the program ended, and the shell's commands.
    fn report(&self, mut outcome: Outcome, search: Option<&str>, rest: Option<Rest>) -> Outcome {
        let terminal = &self.terminal;
        terminal.note_told(rest);
        if rest == Some(Rest::Waiting) {
            outcome =
                search.into_iter().chain(["waiting for input"]).fold(outcome, Outcome::with_detail);
        } else {
            let (cause, id) = (search.unwrap_or("quiet (unconfirmed)"), terminal.id());
            outcome = outcome.with_fact(&Unfinished(true)).with_detail(format!(
                "{cause}: the program may still be working; job_output {id} has what follows"
            ));
        }
        let codes = terminal.display.lock().shell.take_codes();
        if let Some(exit) = codes.last.map(|code| Exit::Code(code.into())) {
            outcome = outcome.with_fact(&exit).with_detail(exit.to_string());
        }
        let has_failed = outcome.ending == Ending::Completed && codes.has_failure();
        let remarks = if has_failed { (terminal.failure_remarks)() } else { Vec::new() };
        codes.earlier().into_iter().chain(remarks).fold(outcome, Outcome::with_detail)
    }

    async fn interrupt(&self) -> io::Result<Outcome> {
        let terminal = &self.terminal;
        terminal.started().await;
        terminal.pty.interrupt()?;
        let grace = Duration::from_millis(terminal.command.kill_grace_ms);
        Ok(match tokio::time::timeout(grace + 2 * QUIET, terminal.at_rest()).await {
            Ok(rest) => self.report(Outcome::killed(), None, Some(rest)),
            Err(_elapsed) => Outcome::failed(format!(
                "the program is still running after Ctrl-C; job_kill {} stops it",
                terminal.id()
            )),
        })
    }

    async fn tell_of(&self, closed: JobView, cancel: &CancellationToken) -> jobs::Result<Outcome> {
        let exited = format!("exited ({})", closed.detail.as_deref().unwrap_or_default());
        if cancel.is_cancelled() {
            // The end of a killed job may go untold, so the terminal keeps its own notice.
            return Ok(Outcome::killed().with_detail(exited));
        }
        self.jobs.acknowledge(self.agent.caller(), closed.id, Seen::ENDING).await?;
        let outcome = match closed.status {
            Status::Failed => Outcome::failed(exited),
            _ => Outcome::completed().with_detail(exited),
        };
        Ok(closed.facts.get::<Exit>().iter().fold(outcome, Outcome::with_fact))
    }
}
