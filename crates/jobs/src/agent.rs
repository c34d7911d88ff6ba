//! Owners: who they are, and how a notice reaches them.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Notice;

/// The name of a conversation. Access to jobs is decided by it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct SessionId(Arc<str>);

impl SessionId {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<T: Into<Arc<str>>> From<T> for SessionId {
    fn from(name: T) -> Self {
        Self(name.into())
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An opaque group of owners, to which a controller or a listener can be confined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope(u64);

impl Scope {
    /// A scope that differs from every other.
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// One exact instance of an agent. It equals its clones, and not a namesake.
///
/// ```
/// use jobs::AgentId;
///
/// let parent = AgentId::new("main");
/// assert_ne!(parent, AgentId::new("main"));
///
/// let child = AgentId::within("reviewer", parent.scopes());
/// assert_eq!(child.scopes(), [child.scope(), parent.scope()]);
/// ```
#[derive(Clone, Debug)]
pub struct AgentId(Arc<Identity>);

#[derive(Debug)]
struct Identity {
    session: SessionId,
    /// Never empty: the first is this instance's own.
    scopes: Box<[Scope]>,
    is_transient: bool,
}

impl AgentId {
    /// A new instance under no scope but its own.
    pub fn new(session: impl Into<SessionId>) -> Self {
        Self::within(session, &[])
    }

    /// A new instance under the `enclosing` scopes, nearest first.
    pub fn within(session: impl Into<SessionId>, enclosing: &[Scope]) -> Self {
        Self::make(session.into(), enclosing, false)
    }

    /// A new instance under this one's scopes that no later host will bring back, such as a
    /// subagent. Its jobs end with it, even on a backend that survives restarts.
    pub fn child(&self, session: impl Into<SessionId>) -> Self {
        Self::make(session.into(), self.scopes(), true)
    }

    fn make(session: SessionId, enclosing: &[Scope], is_transient: bool) -> Self {
        let scopes = [&[Scope::unique()], enclosing].concat().into();
        Self(Arc::new(Identity { session, scopes, is_transient }))
    }

    /// Whether it was made as a [`child`](Self::child).
    pub fn is_transient(&self) -> bool {
        self.0.is_transient
    }

    /// The session that this instance speaks for.
    pub fn session(&self) -> &SessionId {
        &self.0.session
    }

    /// The scope of this instance and of those made within it.
    pub fn scope(&self) -> Scope {
        self.0.scopes[0]
    }

    /// The scope chain, nearest first, starting with its own.
    pub fn scopes(&self) -> &[Scope] {
        &self.0.scopes
    }

    /// This agent as the caller of a registry method.
    pub fn caller(&self) -> Caller<'_> {
        Caller::Session(self.session())
    }
}

impl PartialEq for AgentId {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for AgentId {}

/// On whose behalf a registry method is called.
///
/// This separates agents. It is no sandbox against commands that run as the same OS user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller<'a> {
    /// Reaches this session's jobs, and the unowned ones.
    Session(&'a SessionId),
    /// Reaches only unowned jobs.
    Anonymous,
}

/// How a notice enters an agent's context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// It joins the next step, whenever that is.
    Inject,
    /// It opens a turn.
    Followup,
}

/// The owner of jobs. `tool_jobs::Inbox` is a ready one.
pub trait Agent: Send + Sync + 'static {
    /// Its session, instance and scopes. This never changes.
    fn id(&self) -> &AgentId;

    /// Queues a notice without blocking, and says which lane it took.
    ///
    /// Choosing the lane, spending the wake budget and queueing must be one atomic step, or a
    /// notice that arrives as a turn ends is stranded. Keep an [`Activity`] under the same lock
    /// as the queue, and let [`Activity::route`] choose.
    fn deliver(&self, notice: Notice) -> Lane;

    /// See [`Activity::wakes_spent`]. A backend that survives restarts stores it.
    fn wakes_spent(&self) -> u32 {
        0
    }

    /// Takes over what its session had spent under an earlier host, before any notice arrives.
    fn resume(&self, _wakes_spent: u32) {}
}

/// Whether an agent is idle or busy, and how much of its wake budget is spent. It starts idle.
///
/// ```
/// use jobs::{Activity, Lane};
///
/// let mut activity = Activity::default();
/// assert_eq!(activity.route(1), Lane::Followup);
/// activity.go_idle();
/// assert_eq!(activity.route(1), Lane::Inject, "the budget is spent");
/// activity.refill();
/// assert_eq!(activity.route(1), Lane::Followup);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    busy: bool,
    consecutive_wakes: u32,
}

impl Activity {
    /// Chooses the lane for a notice with this [budget](Notice::max_consecutive_wakes).
    /// A followup spends one wake and makes the agent busy.
    pub fn route(&mut self, max_consecutive_wakes: u32) -> Lane {
        if self.busy || self.consecutive_wakes >= max_consecutive_wakes {
            return Lane::Inject;
        }
        self.busy = true;
        self.consecutive_wakes += 1;
        Lane::Followup
    }

    /// The wakes since the last human input.
    pub fn wakes_spent(&self) -> u32 {
        self.consecutive_wakes
    }

    /// See [`Agent::resume`].
    pub fn resume(&mut self, wakes_spent: u32) {
        self.consecutive_wakes = wakes_spent;
    }

    /// Whether the agent is between turns.
    pub fn is_idle(&self) -> bool {
        !self.busy
    }

    /// A turn is under way.
    pub fn go_busy(&mut self) {
        self.busy = true;
    }

    /// The turn is over.
    pub fn go_idle(&mut self) {
        self.busy = false;
    }

    /// The agent has claimed human input, which restores the whole budget.
    pub fn refill(&mut self) {
        self.consecutive_wakes = 0;
    }

    /// Gives back the latest wake, whose turn never ran.
    pub fn refund(&mut self) {
        self.consecutive_wakes = self.consecutive_wakes.saturating_sub(1);
    }
}
