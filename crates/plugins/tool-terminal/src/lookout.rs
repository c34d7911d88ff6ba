//! Notices that a program has come to wait for input while nobody was looking.

use std::time::{Duration, Instant};

use jobs::{Alert, Fact};
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use crate::patience::{Observer, QUIET, Rest};
use crate::terminal::Terminal;

const TOPIC: &str = "prompt";
/// The least time between looks, and the silence that a prompt must have kept.
const PACE: Duration = Duration::from_millis(250);
/// A program can begin or cease to wait without printing, so looks thin out but never stop.
const MAX_PAUSE: Duration = Duration::from_secs(600);

/// Whether a terminal's program is waiting for input: a [`Fact`] of each live `terminal` job.
///
/// It follows the program within about a second of its last output.
///
/// ```
/// use tool_terminal::WaitingForInput;
///
/// fn is_waiting(job: &jobs::JobView) -> bool {
///     job.facts.get() == Some(WaitingForInput(true))
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitingForInput(pub bool);

impl Fact for WaitingForInput {
    const NAME: &'static str = "waiting_for_input";
}

impl Terminal {
    /// Keeps the fact and the alert up to date.
    pub(crate) async fn look_out<Never>(&self) -> Never {
        let (mut observer, mut was_waiting) = (Observer::new(self), false);
        let mut changed_at = Instant::now();
        loop {
            let stirred = self.stirred.notified();
            sleep(PACE).await;
            let (began, look) = (Instant::now(), observer.look().await);
            let is_waiting = look.rest() == Some(Rest::Waiting);
            if std::mem::replace(&mut was_waiting, is_waiting) != is_waiting {
                self.job.set_fact(&WaitingForInput(is_waiting));
                changed_at = began;
            }
            if is_waiting && look.silent >= PACE {
                self.alert_if_news();
            } else if look.is_busy() && look.steady >= QUIET {
                self.attention.lock().known_wait = None;
                self.withdraw_alert();
            }
            // A large tree is costly to look at.
            sleep((began.elapsed() * 100).min(QUIET)).await;
            let age = changed_at.elapsed();
            let pause = if is_waiting && look.silent >= PACE { age * 8 } else { age / 2 };
            if timeout(pause.min(MAX_PAUSE), stirred).await.is_ok() {
                changed_at = Instant::now();
            }
        }
    }

    fn alert_if_news(&self) {
        if self.keyboard.lock().holder.is_some() {
            return;
        }
        let screen = &self.display.lock().screen;
        let mut attention = self.attention.lock();
        if attention.visitors > 0 {
            return;
        }
        let ending = screen.ending();
        // While the same wait lasts, a redrawn screen or a background job's line asks for nothing.
        let is_news = attention
            .known_wait
            .as_ref()
            .is_none_or(|known| *known != ending && screen.could_be_prompt());
        attention.known_wait = Some(ending);
        if is_news && screen.text_end() > attention.seen_to {
            let why = match screen.is_full_screen() {
                true => "its program is waiting for input (terminal_screen shows it)",
                false => "its program is waiting for input",
            };
            self.job.alert(Alert::new(why).about(TOPIC).for_output_at(screen.text_end() - 1));
        }
    }

    /// Notes how the model is being told that the program came to rest, if it did.
    pub(crate) fn note_told(&self, rest: Option<Rest>) {
        let known = (rest == Some(Rest::Waiting)).then(|| self.display.lock().screen.ending());
        self.attention.lock().known_wait = known;
    }

    /// The screen, for the model, which then needs no alert for it.
    pub(crate) fn show_screen(&self, max_bytes: usize) -> String {
        let screen = &mut self.display.lock().screen;
        self.follow_size(screen);
        self.attention.lock().seen_to = screen.offset();
        self.withdraw_alert();
        screen.picture(max_bytes)
    }

    pub(crate) fn withdraw_alert(&self) {
        self.job.withdraw_alert(TOPIC);
    }
}
