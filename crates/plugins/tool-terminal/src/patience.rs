//! Waiting on a terminal's program. No event says that it has blocked, so this looks repeatedly.

use std::io;
use std::time::{Duration, Instant};

use jobs_process::Demand;
use tokio::time::{sleep, timeout};

use crate::terminal::Terminal;

/// A program that cannot be seen to wait is taken to be done after this much silence.
pub(crate) const QUIET: Duration = Duration::from_millis(500);
/// A program that takes single keys may check for them without ever blocking.
const NEVER_BLOCKS: Duration = Duration::from_secs(2);
/// How long after the last key a program that never blocks may still be starting.
const STARTUP: Duration = Duration::from_secs(1);
/// Most answers come sooner than a timer can tick, so for this long there is no pause between looks.
const EAGER: Duration = Duration::from_millis(1);
const MIN_PAUSE: Duration = Duration::from_millis(1);
const MAX_PAUSE: Duration = Duration::from_millis(200);

/// How a program came to rest.
#[derive(Clone, Copy)]
pub(crate) enum Rest {
    Waiting,
    Quiet,
}

impl Rest {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Waiting => "waiting for input",
            Self::Quiet => "quiet (unconfirmed)",
        }
    }
}

struct Look {
    demand: Demand,
    /// For how long every look has agreed on whether the program is busy.
    steady: Duration,
    /// For how long nothing has been printed.
    silent: Duration,
}

impl Terminal {
    /// Returns once the program has done all that it will do without more input.
    pub(crate) async fn at_rest(&self) -> Rest {
        self.watch(|look| match look.demand {
            Demand::Waiting => Some(Rest::Waiting),
            Demand::Polling => (look.steady >= QUIET).then_some(Rest::Waiting),
            Demand::Listening | Demand::Unknown => {
                (look.steady.min(look.silent) >= QUIET).then_some(Rest::Quiet)
            }
            Demand::Blocked | Demand::Working => None,
        })
        .await
    }

    /// Returns once the program is ready for keys. Typed sooner, they could be discarded, go to the
    /// wrong program, or be echoed ahead of a hidden prompt. `on_delay` is called while it is not.
    pub(crate) async fn ready(&self, is_mid_text: bool, on_delay: impl Fn()) -> io::Result<()> {
        self.watch(|look| {
            let mode = match self.pty.input_mode() {
                Ok(mode) => mode,
                Err(error) => return Some(Err(error)),
            };
            let is_ready = match look.demand {
                Demand::Waiting | Demand::Polling => true,
                Demand::Listening if is_mid_text => true,
                Demand::Unknown if is_mid_text && !mode.echoes => true,
                Demand::Listening | Demand::Unknown => look.steady.max(look.silent) >= QUIET,
                Demand::Blocked | Demand::Working => {
                    !mode.gathers_lines && look.steady >= NEVER_BLOCKS
                }
            };
            if !is_ready {
                on_delay();
            }
            is_ready.then_some(Ok(()))
        })
        .await
    }

    /// Returns once the program has got far enough to block on something, or has had time to.
    ///
    /// A signal must wait for this: if one comes while bash is starting a command, bash can lose
    /// the terminal to that command and exit.
    pub(crate) async fn started(&self) {
        let blocked = self.watch(|look| (look.demand != Demand::Working).then_some(()));
        let age = self.keyboard.lock().typed_at.elapsed();
        timeout(STARTUP.saturating_sub(age), blocked).await.ok();
    }

    async fn watch<T>(&self, judge: impl Fn(Look) -> Option<T>) -> T {
        let began = Instant::now();
        let (mut was_busy, mut changed_at) = (true, began);
        loop {
            let printed = self.printed.notified();
            let (now, demand) = (Instant::now(), self.demand());
            let is_busy = matches!(demand, Demand::Blocked | Demand::Working);
            if std::mem::replace(&mut was_busy, is_busy) != is_busy {
                changed_at = now;
            }
            let silent = self.display.lock().printed_at.elapsed();
            if let Some(verdict) = judge(Look { demand, steady: now - changed_at, silent }) {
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
            let pause = (silent.min(now - began) / 4).min(MAX_PAUSE);
            if pause > MIN_PAUSE {
                timeout(pause, printed).await.ok();
            }
        }
    }
}
