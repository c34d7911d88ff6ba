//! What is known of an agent, and what follows from it.

use std::time::Duration;

use jobs::Notice;
use tokio::sync::oneshot;
use tokio::time::Instant;

/// How long a push may take to open a turn. After that it counts as dropped.
pub(super) const PUSH_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub(super) struct State {
    pub(super) is_quiet: bool,
    pub(super) has_route: bool,
    pub(super) has_tasks: bool,
    pub(super) hooks: Hooks,
    /// Why the latest push by the route failed, if it did.
    pub(super) failure: Option<String>,
    /// The conversation that tool calls name, if they do.
    pub(super) calling: Option<String>,
    /// The conversation that hooks last named.
    pub(super) hooked: Option<String>,
    /// `None` until a hook says. Without hooks, the agent counts as idle between its calls.
    pub(super) is_in_turn: Option<bool>,
    pub(super) calls: usize,
    /// When the latest push went out, if there has been no sign of life since.
    pub(super) pushed_at: Option<Instant>,
    /// Pushed, and not yet seen to come back as a prompt.
    pub(super) unconfirmed: Vec<Notice>,
    pub(super) waiting_hook: Option<oneshot::Sender<String>>,
    pub(super) standing_by: Option<oneshot::Sender<String>>,
}

/// What the client's hooks have shown of themselves.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Hooks {
    #[default]
    Unheard,
    /// One is expected to wait when the turn ends.
    Waiting,
    NotWaiting,
    /// The client exits when the turn ends.
    Headless,
}

/// How an idle agent is woken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Way {
    Hook,
    Route,
    Tasks,
    /// It is not, for this reason.
    None(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Readiness {
    Now,
    At(Instant),
    /// The agent is busy, or there is no way to reach it.
    No,
}

impl State {
    fn is_hook_waiting(&self) -> bool {
        self.waiting_hook.as_ref().is_some_and(|hook| !hook.is_closed())
    }

    pub(super) fn readiness(&self) -> Readiness {
        let is_busy = self.is_in_turn.unwrap_or(self.calls > 0);
        let is_reachable = self.has_route || self.is_hook_waiting();
        if is_busy || !is_reachable || self.hooks == Hooks::Headless {
            return Readiness::No;
        }
        self.pushed_at.map_or(Readiness::Now, |at| Readiness::At(at + PUSH_PATIENCE))
    }

    pub(super) fn way(&self) -> Way {
        match self.hooks {
            _ if self.is_quiet => Way::None("completion_delivery is quiet"),
            Hooks::Headless => Way::None("the client exits when its turn ends"),
            _ if self.is_hook_waiting() => Way::Hook,
            _ if self.failure.is_some() => Way::None("the last wake failed"),
            _ if self.has_route => Way::Route,
            Hooks::Waiting => Way::Hook,
            Hooks::NotWaiting => {
                Way::None("no hook waits after a turn, and there is no wake command")
            }
            Hooks::Unheard if self.has_tasks => Way::Tasks,
            Hooks::Unheard => {
                Way::None("no hook has been heard from, and there is no wake command")
            }
        }
    }
}
