//! One open terminal: the `terminal` job, and what its sends and visitors share with it.

use std::io;
use std::time::{Duration, Instant};

use jobs::{CancellationToken, JobHandle, JobId, Outcome};
use jobs_process::{Command, Demand, Mask, Monitor, Pty, Tree};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::yield_now;

use crate::screen::{Request, Screen, Size};
use crate::shell::Shell;

const READ_BYTES: usize = 4096;
/// More than a terminal can hold. Beyond it, a writer is refilling the terminal.
const MAX_DRAIN_BYTES: usize = 128 * 1024;
/// Other calls get their turn after this much drawing.
const TIME_SLICE: Duration = Duration::from_millis(1);
/// Once no process is left, output that takes longer than this to draw is only recorded.
const LAST_DRAWING: Duration = Duration::from_millis(200);

pub(crate) struct Terminal {
    pub(crate) job: JobHandle,
    pub(crate) pty: Pty,
    /// As it was started.
    pub(crate) command: Command,
    pub(crate) failure_remarks: Box<dyn Fn() -> Vec<String> + Send + Sync>,
    monitor: Monitor,
    /// Locked for each read, which keeps the output in order whoever reads it.
    pub(crate) display: Mutex<Display>,
    pub(crate) keyboard: Mutex<Keyboard>,
    pub(crate) attention: Mutex<Attention>,
    /// Something was printed or typed, or somebody has left.
    pub(crate) stirred: Notify,
    pub(crate) closed: CancellationToken,
}

pub(crate) struct Display {
    pub(crate) screen: Screen,
    pub(crate) shell: Shell,
    pub(crate) printed_at: Instant,
    mask: Mask,
    /// Read, but not yet drawn or recorded.
    backlog: Vec<u8>,
    answers_given: u64,
}

pub(crate) struct Keyboard {
    /// The send that is under way.
    pub(crate) holder: Option<JobId>,
    /// At most this much of an unfinished line is waiting in the system.
    pub(crate) line_bytes: usize,
    pub(crate) last: Stroke,
    /// The latest prompts that were typed at, the newest first.
    pub(crate) prompts: Vec<String>,
}

/// How things stood when a send last typed.
#[derive(Clone, Copy)]
pub(crate) struct Stroke {
    pub(crate) at: Instant,
    /// How far the output reached.
    pub(crate) offset: u64,
    /// Whether neither the system nor a line editor would show the keys as a line.
    pub(crate) is_hidden: bool,
    /// Whether the keys ended in Enter, and went to a line editor.
    pub(crate) is_entry: bool,
}

/// Who knows what the terminal shows.
#[derive(Default)]
pub(crate) struct Attention {
    /// The people who have joined.
    pub(crate) visitors: usize,
    /// The size from before they came, if they have changed it.
    pub(crate) own_size: Option<Size>,
    /// The model has seen the screen that the output up to here made.
    pub(crate) seen_to: u64,
    /// If the model has been told that the program waits: the end of the screen's text by then.
    pub(crate) known_wait: Option<String>,
}

impl Terminal {
    pub(crate) fn new(
        job: JobHandle,
        (tree, pty): (&Tree, Pty),
        command: Command,
        shell: Shell,
        monitor: Monitor,
    ) -> Self {
        let (now, screen, mask) = (Instant::now(), Screen::new(), tree.mask());
        job.set_fact(&screen.size().as_fact());
        let display =
            Display { screen, shell, printed_at: now, mask, backlog: Vec::new(), answers_given: 0 };
        let last = Stroke { at: now, offset: 0, is_hidden: false, is_entry: false };
        Self {
            job,
            pty,
            command,
            failure_remarks: Box::new(tree.failure_remarks()),
            monitor,
            display: Mutex::new(display),
            keyboard: Mutex::new(Keyboard {
                holder: None,
                line_bytes: 0,
                last,
                prompts: Vec::new(),
            }),
            attention: Mutex::default(),
            stirred: Notify::new(),
            closed: CancellationToken::new(),
        }
    }

    pub(crate) fn id(&self) -> JobId {
        self.job.id()
    }

    /// Records the output until no process is left.
    pub(crate) async fn run(&self, mut tree: Tree, cancel: &CancellationToken) -> Outcome {
        let _closing = self.closed.drop_guard_ref();
        let outcome = tokio::select! {
            biased;
            outcome = self.monitor.run_to_end(&mut tree, &self.job, cancel) => outcome,
            never = self.record() => never,
        };
        if tokio::time::timeout(LAST_DRAWING, self.drain()).await.is_err() {
            let Display { mask, backlog, .. } = &mut *self.display.lock();
            for _ in 0..MAX_DRAIN_BYTES / READ_BYTES {
                self.read(mask, backlog);
            }
            self.job.append_bytes(&std::mem::take(backlog));
        }
        outcome
    }

    async fn record<Never>(&self) -> Never {
        while self.pty.more_output().await.is_ok() {
            while self.draw() > 0 {
                yield_now().await;
            }
        }
        std::future::pending().await
    }

    /// If the program is waiting, the job then has all that it printed before it began to.
    pub(crate) async fn demand(&self) -> Demand {
        let answers_given = || self.display.lock().answers_given;
        let before = answers_given();
        let demand = self.pty.demand();
        if !matches!(demand, Demand::Blocked | Demand::Working) {
            self.drain().await;
        }
        // It may have been waiting for the terminal itself to answer.
        if answers_given() == before { demand } else { Demand::Working }
    }

    async fn drain(&self) {
        let (mut drained, mut slice_began) = (0, Instant::now());
        while drained < MAX_DRAIN_BYTES
            && let len @ 1.. = self.draw()
        {
            drained += len;
            if slice_began.elapsed() >= TIME_SLICE {
                yield_now().await;
                slice_began = Instant::now();
            }
        }
    }

    /// Moves some output to the screen and the job, and says how much. None means that none is left.
    fn draw(&self) -> usize {
        let Display { screen, shell, printed_at, mask, backlog, answers_given } =
            &mut *self.display.lock();
        if backlog.is_empty() {
            self.read(mask, backlog);
        }
        if backlog.is_empty() {
            return 0;
        }
        self.follow_size(screen);
        let size = screen.size();
        let len = screen.feed(backlog, Instant::now() + TIME_SLICE, |request| match request {
            Request::Answer(answer) => {
                // There is no room only if the program is not reading them.
                self.pty.try_write(answer.as_bytes()).ok();
                *answers_given += 1;
            }
            Request::Resize(size) => drop(self.pty.resize(size.rows, size.columns)),
            Request::Report { token, word } => shell.hear(&token, &word),
        });
        if screen.size() != size {
            self.job.set_fact(&screen.size().as_fact());
        }
        self.monitor.note_output();
        self.job.append_bytes(backlog.drain(..len).as_slice());
        *printed_at = Instant::now();
        self.stirred.notify_waiters();
        len
    }

    fn read(&self, mask: &mut Mask, backlog: &mut Vec<u8>) {
        backlog.extend_from_slice(&mask.apply(self.pty.read(&mut [0; READ_BYTES])));
    }

    /// A program can set the size, and only the program is told of that.
    pub(crate) fn follow_size(&self, screen: &mut Screen) {
        let size = self.pty.size().map(|(rows, columns)| Size::new(rows, columns));
        if let Some(size) = size.ok().filter(|&size| size != screen.size()) {
            screen.resize(size);
            self.job.set_fact(&size.as_fact());
        }
    }

    pub(crate) fn resize(&self, size: Size) -> io::Result<()> {
        let screen = &mut self.display.lock().screen;
        self.pty.resize(size.rows, size.columns)?;
        self.follow_size(screen);
        self.stirred.notify_waiters();
        Ok(())
    }
}
