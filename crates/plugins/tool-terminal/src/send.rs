//! The `pty-send` job: it types, and lasts until the program wants more.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jobs::{
    AgentId, BoxError, CancellationToken, JobHandle, JobRegistry, JobView, Outcome, Seen, Starter,
    Status,
};
use jobs_process::Exit;
use tool_jobs::Context;

use crate::keys::{Keys, Reader};
use crate::patience::{QUIET, Rest};
use crate::relay::Relay;
use crate::terminal::{Display, Stroke, Terminal};

const HELD_UP: &str = "not all typed yet, as the program is not ready for input";

pub(crate) fn starter(cx: Context<'_>, terminal: Arc<Terminal>, keys: Keys) -> Starter {
    let (jobs, agent) = (Arc::clone(cx.jobs()), cx.agent.clone());
    Starter::new(move |job| {
        let send = Sending::begin(jobs, agent, terminal, job.clone())?;
        Starter::task(|_, cancel| async move { send.run(keys, &cancel).await }).run(job)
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

    async fn run(&self, mut keys: Keys, cancel: &CancellationToken) -> Result<Outcome, BoxError> {
        let Self { jobs, agent, terminal, job } = self;
        // If the terminal ends now, this job tells of it.
        let _claim = jobs.claim(agent.caller(), terminal.id()).await?;
        let mut relay = Relay { jobs, agent, from: terminal, to: job, has_skipped: false };
        let outcome = tokio::select! {
            biased;
            closed = relay.until_closed() => self.tell_of(closed?, cancel).await?,
            outcome = self.converse(&mut keys, cancel) => outcome.unwrap_or_else(Outcome::failed),
        };
        relay.finish().await?;
        Ok(keys.shortfall().into_iter().fold(outcome, Outcome::with_detail))
    }

    async fn converse(&self, keys: &mut Keys, cancel: &CancellationToken) -> io::Result<Outcome> {
        let exchange = async {
            self.type_in(keys).await?;
            Ok(self.report(Outcome::completed(), self.terminal.at_rest().await))
        };
        match cancel.run_until_cancelled(exchange).await {
            Some(outcome) => outcome,
            None if keys.has_begun() => self.interrupt().await,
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
            terminal.pty.write(&self.next_piece(keys)?).await?;
            terminal.stirred.notify_waiters();
        }
        if is_held_up.into_inner() {
            self.job.update_progress("");
        }
        Ok(())
    }

    /// Takes the next keys, in the form that the program needs, and notes that they are typed.
    fn next_piece(&self, keys: &mut Keys) -> io::Result<Vec<u8>> {
        let mode = self.terminal.pty.input_mode()?;
        let keyboard = &mut *self.terminal.keyboard.lock();
        let Display { screen, shell, .. } = &mut *self.terminal.display.lock();
        let prompt = screen.before_cursor();
        let is_continuing = keyboard.last.is_entry
            && screen.has_line_editor()
            && screen.editor_left_at() < keyboard.last.offset;
        let reader = match (is_continuing, screen.takes_pastes()) {
            // A prompt ends in one blank at most.
            (true, _) => Reader::Continuing { has_indented: prompt.ends_with("  ") },
            (false, true) => Reader::TakesPastes,
            (false, false) => Reader::Plain,
        };
        let piece = keys.next_piece(mode, reader, &mut keyboard.line_bytes)?;
        if !piece.trim_ascii().is_empty() {
            shell.move_on();
        }
        let is_entry = screen.has_line_editor() && piece.ends_with(b"\r");
        keyboard.last = Stroke { at: Instant::now(), offset: screen.offset(), prompt, is_entry };
        Ok(piece)
    }

    /// Adds to `outcome` how the program came to rest, and how the shell's commands ended.
    fn report(&self, outcome: Outcome, rest: Rest) -> Outcome {
        self.terminal.note_told(Some(rest));
        let codes = self.terminal.display.lock().shell.take_codes();
        let outcome = outcome.with_detail(match rest {
            Rest::Waiting => "waiting for input".to_owned(),
            Rest::Quiet => format!(
                "quiet (unconfirmed): the program may still be working; job_output {} has what follows",
                self.terminal.id()
            ),
        });
        let last = codes.last.map(|code| Exit::Code(code.into()).to_string());
        last.into_iter().chain(codes.earlier()).fold(outcome, Outcome::with_detail)
    }

    async fn interrupt(&self) -> io::Result<Outcome> {
        let terminal = &self.terminal;
        terminal.started().await;
        terminal.pty.interrupt()?;
        let grace = Duration::from_millis(terminal.command.kill_grace_ms);
        Ok(match tokio::time::timeout(grace + 2 * QUIET, terminal.at_rest()).await {
            Ok(rest) => self.report(Outcome::killed(), rest),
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
        Ok(match closed.status {
            Status::Failed => Outcome::failed(exited),
            _ => Outcome::completed().with_detail(exited),
        })
    }
}
