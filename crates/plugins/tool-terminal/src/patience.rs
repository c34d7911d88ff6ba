//! Waiting on a terminal's program. No event says that it has blocked, so this looks repeatedly.

use std::io;
use std::time::{Duration, Instant};

use jobs_process::{Demand, InputMode, Pty};
use tokio::time::{sleep, timeout};

use crate::terminal::{Display, Keyboard, Terminal};

/// A program that cannot be seen to wait is taken to have paused after this much silence.
pub(crate) const QUIET: Duration = Duration::from_millis(500);
/// A prompt can come in several writes.
const PROMPT_SETTLES: Duration = Duration::from_millis(30);
/// A program that takes single keys may check for them without ever blocking.
const NEVER_BLOCKS: Duration = Duration::from_secs(2);
/// How long after the last key a program that never blocks may still be starting.
const STARTUP: Duration = Duration::from_secs(1);
/// Most answers come sooner than a timer can tick, so for this long there is no pause between looks.
const EAGER: Duration = Duration::from_millis(1);
const MIN_PAUSE: Duration = Duration::from_millis(1);
const MAX_PAUSE: Duration = Duration::from_millis(200);

/// How a program came to rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rest {
    Waiting,
    Quiet,
}

/// What the screen says of a program that takes input but may have other work.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prompt {
    /// It has printed a prompt since it was last typed to.
    New,
    /// Its line editor has shown what was typed, and has not accepted it yet.
    Editing,
    Absent,
}

pub(crate) struct Look {
    demand: Demand,
    prompt: Prompt,
    /// For how long every look has agreed on whether the program is busy.
    pub(crate) steady: Duration,
    /// For how long nothing has been printed.
    pub(crate) silent: Duration,
}

impl Look {
    pub(crate) fn is_busy(&self) -> bool {
        is_busy(self.demand)
    }

    /// `None` while the program may have more to do without more input.
    pub(crate) fn rest(&self) -> Option<Rest> {
        match (self.demand, self.prompt) {
            (Demand::Waiting, _) => Some(Rest::Waiting),
            _ if self.is_busy() => None,
            (_, Prompt::New) if self.silent >= PROMPT_SETTLES => Some(Rest::Waiting),
            (Demand::Polling, _) => (self.steady >= QUIET).then_some(Rest::Waiting),
            _ if self.steady.min(self.silent) < QUIET => None,
            (_, Prompt::Absent) => Some(Rest::Quiet),
            _ => Some(Rest::Waiting),
        }
    }

    fn is_ready(&self, mode: InputMode, is_mid_text: bool, is_entry: bool) -> bool {
        match self.demand {
            Demand::Waiting | Demand::Polling => true,
            _ if self.is_busy() => !mode.gathers_lines && self.steady >= NEVER_BLOCKS,
            _ if self.rest().is_some() => true,
            // A line editor must first show whether it has accepted the line before.
            _ if is_mid_text && is_entry => {
                self.prompt == Prompt::Editing && self.silent >= PROMPT_SETTLES
            }
            Demand::Unknown if mode.echoes => self.steady.max(self.silent) >= QUIET,
            _ => is_mid_text || self.steady.max(self.silent) >= QUIET,
        }
    }
}

fn is_busy(demand: Demand) -> bool {
    matches!(demand, Demand::Blocked | Demand::Working)
}

/// A series of looks at one terminal.
pub(crate) struct Observer<'a> {
    terminal: &'a Terminal,
    was_busy: bool,
    changed_at: Instant,
}

impl<'a> Observer<'a> {
    pub(crate) fn new(terminal: &'a Terminal) -> Self {
        Self { terminal, was_busy: true, changed_at: Instant::now() }
    }

    pub(crate) async fn look(&mut self) -> Look {
        let (now, demand) = (Instant::now(), self.terminal.demand().await);
        if std::mem::replace(&mut self.was_busy, is_busy(demand)) != is_busy(demand) {
            self.changed_at = now;
        }
        let prompt = match demand {
            Demand::Waiting | Demand::Blocked | Demand::Working => Prompt::Absent,
            _ => self.prompt(demand),
        };
        let silent = self.terminal.display.lock().printed_at.elapsed();
        Look { demand, prompt, steady: now - self.changed_at, silent }
    }

    fn prompt(&self, demand: Demand) -> Prompt {
        let Ok(mode) = self.terminal.pty.input_mode() else { return Prompt::Absent };
        let Keyboard { last: typed, prompts, .. } = &*self.terminal.keyboard.lock();
        let Display { screen, shell, .. } = &*self.terminal.display.lock();
        if !Pty::SHOWS_WAITS && screen.offset() > typed.offset {
            // Where no wait can be seen, the shell's word and a hidden line must do.
            let is_asking = match mode.gathers_lines {
                true => !mode.echoes && screen.before_cursor().trim_end().ends_with(':'),
                false => shell.is_at_prompt(),
            };
            if is_asking {
                return Prompt::New;
            }
        }
        if mode.gathers_lines || screen.is_full_screen() {
            return Prompt::Absent;
        }
        if screen.has_line_editor() {
            return match screen.editor_came_at() >= typed.offset {
                true => Prompt::New,
                false if screen.offset() > typed.offset => Prompt::Editing,
                false => Prompt::Absent,
            };
        }
        // Text before the cursor could as well be `Building... `, from the far end of a connection.
        let prompt = screen.before_cursor();
        let is_prompt = !prompt.trim().is_empty()
            && (prompts.contains(&prompt) || (demand == Demand::Idling && prompt.ends_with(' ')));
        if is_prompt && screen.offset() > typed.offset { Prompt::New } else { Prompt::Absent }
    }
}

impl Terminal {
    /// Returns once the program has done all that it will do without more input.
    pub(crate) async fn at_rest(&self) -> Rest {
        self.watch(Look::rest).await
    }

    /// Returns once a program that has just started is at rest, or has settled down to other work.
    pub(crate) async fn first_pause(&self) -> Option<Rest> {
        self.watch(|look| {
            let is_occupied = look.demand == Demand::Blocked && look.steady >= QUIET;
            look.rest().map(Some).or(is_occupied.then_some(None))
        })
        .await
    }

    /// Returns once the program is ready for keys. Typed sooner, they could be discarded, go to the
    /// wrong program, or be echoed ahead of a hidden prompt. `on_delay` is called while it is not.
    pub(crate) async fn ready(&self, is_mid_text: bool, on_delay: impl Fn()) -> io::Result<()> {
        let is_entry = self.keyboard.lock().last.is_entry;
        self.watch(|look| match self.pty.input_mode() {
            Ok(mode) if !look.is_ready(mode, is_mid_text, is_entry) => {
                on_delay();
                None
            }
            mode => Some(mode.map(drop)),
        })
        .await
    }

    /// Returns once the program has got far enough to block on something, or has had time to.
    ///
    /// A signal must wait for this: if one comes while bash is starting a command, bash can lose
    /// the terminal to that command and exit.
    pub(crate) async fn started(&self) {
        let blocked = self.watch(|look| (look.demand != Demand::Working).then_some(()));
        let age = self.keyboard.lock().last.at.elapsed();
        timeout(STARTUP.saturating_sub(age), blocked).await.ok();
    }

    async fn watch<T>(&self, judge: impl Fn(&Look) -> Option<T>) -> T {
        let (began, mut observer) = (Instant::now(), Observer::new(self));
        loop {
            let (stirred, now) = (self.stirred.notified(), Instant::now());
            let look = observer.look().await;
            if let Some(verdict) = judge(&look) {
                return verdict;
            }
            if began.elapsed() < EAGER {
                // The program may need this very core.
                std::thread::yield_now();
                tokio::task::yield_now().await;
                continue;
            }
            // Looking takes a tenth of the time at most, and grows rarer as a silence goes on.
            sleep((now.elapsed() * 10).clamp(MIN_PAUSE, MAX_PAUSE)).await;
            let pause = (look.silent.min(now - began) / 4).min(MAX_PAUSE);
            if pause > MIN_PAUSE {
                timeout(pause, stirred).await.ok();
            }
        }
    }
}
