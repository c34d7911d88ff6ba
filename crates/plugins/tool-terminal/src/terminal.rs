//! One open terminal: the `terminal` job, and what its sends share with it.

use std::time::{Duration, Instant};

use jobs::{BoxError, CancellationToken, JobHandle, JobId, Outcome};
use jobs_process::{Demand, Event, Pty, Tree};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::screen::Screen;

const READ_BYTES: usize = 4096;
/// More than a terminal can hold. Beyond it, a writer is refilling the terminal.
const MAX_DRAIN_BYTES: usize = 128 * 1024;

pub(crate) struct Terminal {
    job: JobHandle,
    pub(crate) pty: Pty,
    /// How long the program gets to act on an interrupt.
    pub(crate) grace: Duration,
    /// Locked for each read, which keeps the output in order whoever reads it.
    pub(crate) display: Mutex<Display>,
    pub(crate) printed: Notify,
    pub(crate) keyboard: Mutex<Keyboard>,
}

pub(crate) struct Display {
    pub(crate) screen: Screen,
    pub(crate) printed_at: Instant,
    answers_given: u64,
}

pub(crate) struct Keyboard {
    /// The send that is under way.
    pub(crate) holder: Option<JobId>,
    /// At most this much of an unfinished line is waiting in the system.
    pub(crate) line_bytes: usize,
    pub(crate) typed_at: Instant,
}

impl Terminal {
    pub(crate) fn new(job: JobHandle, pty: Pty, grace: Duration) -> Self {
        let now = Instant::now();
        let display =
            Mutex::new(Display { screen: Screen::new(), printed_at: now, answers_given: 0 });
        let keyboard = Mutex::new(Keyboard { holder: None, line_bytes: 0, typed_at: now });
        Self { job, pty, grace, display, printed: Notify::new(), keyboard }
    }

    pub(crate) fn id(&self) -> JobId {
        self.job.id()
    }

    /// Records the output until no process is left.
    pub(crate) async fn run(
        &self,
        tree: Tree,
        cancel: &CancellationToken,
    ) -> Result<Outcome, BoxError> {
        let outcome = tokio::select! {
            biased;
            outcome = outlive(tree, cancel) => outcome,
            never = self.record() => never,
        };
        self.drain();
        outcome
    }

    async fn record<Never>(&self) -> Never {
        while self.pty.more_output().await.is_ok() {
            while self.read() > 0 {
                // A flood must not hold up other jobs' tool calls.
                tokio::task::yield_now().await;
            }
        }
        std::future::pending().await
    }

    /// If this says `Waiting`, the job has all that the program printed before it began to wait.
    pub(crate) fn demand(&self) -> Demand {
        let answers_given = || self.display.lock().answers_given;
        let before = answers_given();
        let demand = self.pty.demand();
        if let Demand::Waiting | Demand::Polling = demand {
            self.drain();
        }
        // It may have been waiting for the terminal itself to answer.
        if answers_given() == before { demand } else { Demand::Working }
    }

    fn drain(&self) {
        let mut drained = 0;
        while drained < MAX_DRAIN_BYTES
            && let len @ 1.. = self.read()
        {
            drained += len;
        }
    }

    fn read(&self) -> usize {
        let (mut display, mut buffer) = (self.display.lock(), [0; READ_BYTES]);
        let output = self.pty.read(&mut buffer);
        if output.is_empty() {
            return 0;
        }
        let answers = display.screen.feed(output);
        if !answers.is_empty() {
            // There is no room only if the program is not reading them.
            self.pty.try_write(answers.as_bytes()).ok();
            display.answers_given += 1;
        }
        display.printed_at = Instant::now();
        self.job.append_bytes(output);
        self.printed.notify_waiters();
        output.len()
    }
}

/// A terminal closes with its program, and takes along whatever that has left running.
async fn outlive(mut tree: Tree, cancel: &CancellationToken) -> Result<Outcome, BoxError> {
    while let Event::Suspended | Event::Resumed = tree.next(cancel).await {}
    let outcome = tree.outcome();
    let has_leftovers =
        tokio::time::timeout(Tree::STRAGGLER_WAIT, tree.gone(cancel)).await.is_err();
    let is_unasked = has_leftovers && !tree.is_stopped();
    tree.stop();
    tree.gone(cancel).await?;
    Ok(match is_unasked {
        true => outcome.with_detail("the processes that it left running were stopped"),
        false => outcome,
    })
}
