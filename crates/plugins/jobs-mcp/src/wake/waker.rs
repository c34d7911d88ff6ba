//! Follows one agent's turns, and pushes its wakes.

use std::sync::Arc;

use jobs::Notice;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;
use tool_jobs::{Config, Delivery, Outlook, text};

use super::report::{Event, MARK, Report};
use super::route::{Route, WakeStatus};
use super::state::{Hooks, Readiness, State, Way};
use crate::seat::Seat;

const MAX_MESSAGE_BYTES: usize = 4000;

pub(crate) struct Waker {
    seat: Arc<Seat>,
    config: Config,
    route: Option<Arc<dyn Route>>,
    state: Mutex<State>,
    changed: Notify,
}

/// A tool call under way. Its result will carry the notices, so nobody need be woken.
pub(crate) struct Call<'a>(&'a Waker);

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.0.update(|state| state.calls -= 1);
    }
}

/// A hook that is listening. One that hangs up must not have a wake spent on it.
struct Listening<'a>(&'a Waker);

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.0.changed.notify_one();
    }
}

impl Waker {
    pub(crate) fn new(seat: Arc<Seat>, config: Config, route: Option<Arc<dyn Route>>) -> Self {
        let is_quiet = config.completion_delivery == Delivery::Quiet;
        let state = State { is_quiet, has_route: route.is_some(), ..State::default() };
        Self { seat, config, route, state: Mutex::new(state), changed: Notify::new() }
    }

    /// Serves a further conversation of the client that `first` serves. It is making its first call.
    pub(crate) fn follow(&self, first: &Self, conversation: &str) {
        let first = first.state.lock();
        self.update(|state| {
            (state.hooks, state.is_in_turn) = (first.hooks, first.is_in_turn.and(Some(true)));
            state.calling = Some(conversation.into());
        });
    }

    pub(crate) fn note_tasks(&self, has_tasks: bool) {
        self.update(|state| state.has_tasks = has_tasks);
    }

    pub(crate) fn begin_call(&self, conversation: Option<&str>) -> Call<'_> {
        self.update(|state| {
            state.calls += 1;
            state.pushed_at = None;
            if conversation.is_some() && state.calling.as_deref() != conversation {
                state.calling = conversation.map(str::to_owned);
                // Until now, other conversations' hooks could not be told from this one's.
                state.is_in_turn = state.is_in_turn.and(Some(true));
            }
        });
        Call(self)
    }

    pub(crate) fn way(&self) -> Way {
        self.state.lock().way()
    }

    pub(crate) fn outlook(&self) -> Outlook {
        match self.way() {
            Way::None(_) => Outlook::Never,
            _ => self.seat.inbox.outlook(&self.config),
        }
    }

    pub(crate) fn status(&self) -> WakeStatus {
        let state = self.state.lock();
        let (way, failure) = (state.way(), state.failure.as_deref());
        let explanation = match (way, failure) {
            (Way::Hook, _) => "a hook waits after each turn".into(),
            (Way::Route, _) => "the wake command runs".into(),
            (Way::Tasks, _) => "MCP tasks end with their jobs; other jobs need hooks".into(),
            (Way::None(why), None) => why.into(),
            (Way::None(why), Some(failure)) => format!("{why}: {failure}"),
        };
        let can_wake = !matches!(way, Way::None(_));
        WakeStatus { can_wake, explanation, held_back: self.seat.inbox.held_back_jobs() }
    }

    /// Returns what the hook should tell the model.
    pub(crate) async fn hear(&self, report: &Report) -> Option<String> {
        let _listening = Listening(self);
        let (answer, answered) = oneshot::channel();
        self.update(|state| {
            if let (Some(ours), Some(theirs)) = (&state.calling, &report.conversation)
                && ours != theirs
            {
                return;
            }
            state.hooked.clone_from(&report.conversation);
            state.pushed_at = None;
            state.hooks = match (&report.event, state.hooks) {
                _ if report.is_headless => Hooks::Headless,
                (Event::TurnEnd { waits: true }, _) => Hooks::Waiting,
                (Event::TurnEnd { .. } | Event::Prompt { starts_turn: false, .. }, _) => {
                    Hooks::NotWaiting
                }
                (_, Hooks::Unheard | Hooks::Headless) => Hooks::Waiting,
                (_, known) => known,
            };
            match report.event {
                Event::Prompt { is_human, is_wake, starts_turn } => {
                    if starts_turn {
                        (state.is_in_turn, state.waiting_hook) = (Some(true), None);
                    }
                    if is_wake {
                        state.unconfirmed.clear();
                    } else if is_human && let Some(missed) = self.refill(state) {
                        answer.send(missed).ok();
                    }
                }
                // The first prompt's hook may have run before this server did.
                Event::ToolUse { .. } => state.is_in_turn = Some(true),
                Event::TurnEnd { waits } => {
                    (state.is_in_turn, state.standing_by) = (Some(false), None);
                    state.waiting_hook = waits.then_some(answer);
                }
                Event::StandBy => state.standing_by = Some(answer),
            }
        });
        answered.await.ok()
    }

    /// Human input takes along the notices that woke nobody.
    fn refill(&self, state: &mut State) -> Option<String> {
        let mut missed = std::mem::take(&mut state.unconfirmed);
        missed.retain(|notice| !notice.is_withdrawn());
        missed.extend(self.seat.inbox.refill());
        (!missed.is_empty()).then(|| message(&missed, None))
    }

    /// Pushes each wake through a waiting hook, or else by the route.
    pub(crate) async fn run(&self) {
        loop {
            tokio::select! {
                biased;
                () = self.changed.notified() => {}
                notices = self.next_wake() => self.push(notices).await,
            }
        }
    }

    /// Goes by the readiness as it is now.
    async fn next_wake(&self) -> Vec<Notice> {
        let readiness = self.state.lock().readiness();
        match readiness {
            Readiness::Now => {}
            Readiness::At(time) => tokio::time::sleep_until(time).await,
            Readiness::No => std::future::pending().await,
        }
        self.seat.inbox.next_wake().await
    }

    async fn push(&self, notices: Vec<Notice>) {
        let message = message(&notices, self.seat.advise(self.seat.inbox.outlook(&self.config)));
        let (hook, conversation) = self.update(|state| {
            state.pushed_at = Some(Instant::now());
            state.unconfirmed.retain(|notice| !notice.is_withdrawn());
            state.unconfirmed.extend(notices);
            (state.waiting_hook.take(), state.calling.clone().or_else(|| state.hooked.clone()))
        });
        let is_carried = hook.is_some_and(|hook| hook.send(message.clone()).is_ok());
        if let (false, Some(route)) = (is_carried, &self.route) {
            let failure = route.push(&message, conversation.as_deref()).await.err();
            let failure = failure.map(|error| error.to_string());
            if let Some(failure) = &failure {
                tracing::warn!("could not wake the client: {failure}");
            }
            self.update(|state| state.failure = failure);
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let readiness = state.readiness();
        let result = change(&mut state);
        if state.readiness() != readiness {
            self.changed.notify_one();
        }
        result
    }
}

/// One line, because some routes type it. What is cut is still pending.
fn message(notices: &[Notice], advice: Option<&str>) -> String {
    let texts = notices.iter().map(|notice| &*notice.text);
    let whole = Vec::from_iter([MARK].into_iter().chain(texts)).join(" ");
    let advice = advice.map(|advice| format!(" {advice}")).unwrap_or_default();
    text::cut(&whole, MAX_MESSAGE_BYTES.saturating_sub(advice.len())).into_owned() + &advice
}
