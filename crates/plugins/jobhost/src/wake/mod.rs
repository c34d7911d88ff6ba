//! Wakes an idle MCP client when a job ends.
//!
//! The inbox decides whether a notice may wake. This module keeps track of whether the client is
//! idle, and pushes. No push is acknowledged, so none takes a notice out of the inbox.

mod command;
mod config;
pub(crate) mod hook;
mod lineage;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use jobs::Notice;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;
use tool_jobs::{Inbox, text};

pub(crate) use self::command::WakeCommand;
pub(crate) use self::config::Config;

/// Opens every push. Clients pass a wake to their prompt hook, which knows it by this.
const MARK: &str = "Automatic message from jobhost:";
const MAX_MESSAGE_BYTES: usize = 4000;
/// How long a push may take to open a turn. After that it counts as dropped.
const PUSH_PATIENCE: Duration = Duration::from_secs(15);

/// A way to open a turn that the host can take by itself.
pub(crate) trait Route: Send + Sync {
    fn push<'a>(
        &'a self,
        message: &'a str,
        conversation: Option<&'a str>,
    ) -> BoxFuture<'a, anyhow::Result<()>>;
}

/// What a client's hook has to say.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    conversation: Option<String>,
    event: Event,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    /// With `starts_turn`, a [`TurnEnd`](Self::TurnEnd) will follow.
    Prompt { author: Author, starts_turn: bool },
    /// With `waits`, the hook stays to carry the next wake.
    TurnEnd { waits: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Author {
    Human,
    Wake,
    /// The client itself, as when one of its own background tasks has ended.
    Client,
}

pub(crate) struct Waker {
    inbox: Arc<Inbox>,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    has_route: bool,
    /// The conversation that tool calls name, if they do.
    calling: Option<String>,
    /// The conversation that hooks last named.
    hooked: Option<String>,
    /// `None` until a hook says. Without hooks, the client counts as idle between its calls.
    is_in_turn: Option<bool>,
    calls: usize,
    /// When the latest push went out, if there has been no sign of life since.
    pushed_at: Option<Instant>,
    /// Pushed, and not yet seen to come back as a prompt.
    unconfirmed: Vec<Notice>,
    waiting_hook: Option<oneshot::Sender<String>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Readiness {
    Now,
    At(Instant),
    /// The client is busy, or there is no way to reach it.
    No,
}

impl State {
    fn readiness(&self) -> Readiness {
        let is_busy = self.is_in_turn.unwrap_or(self.calls > 0);
        if is_busy || !(self.has_route || self.waiting_hook.is_some()) {
            return Readiness::No;
        }
        self.pushed_at.map_or(Readiness::Now, |at| Readiness::At(at + PUSH_PATIENCE))
    }
}

/// A tool call under way. Its result will carry the notices, so nobody need be woken.
pub(crate) struct Call<'a>(&'a Waker);

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.0.update(|state| state.calls -= 1);
    }
}

impl Waker {
    pub(crate) fn new(inbox: Arc<Inbox>) -> Arc<Self> {
        Arc::new(Self { inbox, state: Mutex::default(), changed: Notify::new() })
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

    /// Returns what the hook should tell the model.
    pub(crate) async fn hear(&self, Report { conversation, event }: Report) -> Option<String> {
        let (answer, answered) = oneshot::channel();
        self.update(|state| {
            if let (Some(ours), Some(theirs)) = (&state.calling, &conversation)
                && ours != theirs
            {
                return;
            }
            state.hooked = conversation;
            state.pushed_at = None;
            match event {
                Event::Prompt { author, starts_turn } => {
                    if starts_turn {
                        (state.is_in_turn, state.waiting_hook) = (Some(true), None);
                    }
                    if let Some(message) = self.on_prompt(state, author) {
                        answer.send(message).ok();
                    }
                }
                Event::TurnEnd { waits } => {
                    state.is_in_turn = Some(false);
                    state.waiting_hook = waits.then_some(answer);
                }
            }
        });
        answered.await.ok()
    }

    /// Human input takes along the notices that woke nobody.
    fn on_prompt(&self, state: &mut State, author: Author) -> Option<String> {
        match author {
            Author::Client => {}
            Author::Wake => state.unconfirmed.clear(),
            Author::Human => {
                let mut missed = std::mem::take(&mut state.unconfirmed);
                missed.retain(|notice| !notice.is_withdrawn());
                missed.extend(self.inbox.refill());
                return (!missed.is_empty()).then(|| message(&missed));
            }
        }
        None
    }

    /// Pushes each wake through a waiting hook, or else by `route`.
    pub(crate) async fn run<Never>(&self, route: Option<&dyn Route>) -> Never {
        self.state.lock().has_route = route.is_some();
        loop {
            tokio::select! {
                biased;
                () = self.changed.notified() => {}
                notices = self.next_wake() => self.push(notices, route).await,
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
        self.inbox.next_wake().await
    }

    async fn push(&self, notices: Vec<Notice>, route: Option<&dyn Route>) {
        let message = message(&notices);
        let (hook, conversation) = self.update(|state| {
            state.pushed_at = Some(Instant::now());
            state.unconfirmed.retain(|notice| !notice.is_withdrawn());
            state.unconfirmed.extend(notices);
            (state.waiting_hook.take(), state.calling.clone().or_else(|| state.hooked.clone()))
        });
        let is_carried = hook.is_some_and(|hook| hook.send(message.clone()).is_ok());
        if let (false, Some(route)) = (is_carried, route)
            && let Err(error) = route.push(&message, conversation.as_deref()).await
        {
            tracing::warn!("could not wake the client: {error:#}");
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let before = state.readiness();
        let result = change(&mut state);
        if state.readiness() != before {
            self.changed.notify_one();
        }
        result
    }
}

/// One line, because some routes type it. What is cut is still pending.
fn message(notices: &[Notice]) -> String {
    let texts = notices.iter().map(|notice| &*notice.text);
    let whole = Vec::from_iter([MARK].into_iter().chain(texts)).join(" ");
    text::cut(&whole, MAX_MESSAGE_BYTES).into_owned()
}
