//! The subagents that a client runs inside one conversation.
//!
//! They share their parent's session, so they can read its jobs and it keeps theirs. But each job
//! has one *keeper*, who alone hears of it and moves its cursor: the subagent that started it while
//! that one lasts, and otherwise the parent.

mod fence;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jobs::{Agent, JobId, Notice};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tool_jobs::Toolbox;

use self::fence::{Fence, Glances};
use crate::seat::Seat;

/// Hooks name calls that the client may then not make.
const MAX_EXPECTED_CALLS: usize = 1024;
/// A subagent that has not taken a notice by now may have ended with no word of it.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Subagent {
    name: String,
    pub(crate) seat: Arc<Seat>,
    glances: Arc<Glances>,
}

pub(crate) struct Subagents {
    parent: Arc<Seat>,
    parent_glances: Arc<Glances>,
    runtime: Handle,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    active: Vec<Arc<Subagent>>,
    expected: VecDeque<(String, Arc<Subagent>)>,
    keepers: HashMap<JobId, Arc<Subagent>>,
}

impl State {
    fn is_active(&self, subagent: &Arc<Subagent>) -> bool {
        self.active.iter().any(|other| Arc::ptr_eq(other, subagent))
    }
}

impl Subagents {
    pub(crate) fn new(parent: Arc<Seat>) -> Arc<Self> {
        let (parent_glances, state) = Default::default();
        Arc::new(Self { parent, parent_glances, runtime: Handle::current(), state })
    }

    /// The subagent `name` is about to make the call that its client knows as `call`.
    pub(crate) fn expect(&self, call: &str, name: &str) {
        let mut state = self.state.lock();
        let known = state.active.iter().find(|subagent| subagent.name == name).cloned();
        let subagent = known.unwrap_or_else(|| {
            let seat = Seat::new(self.parent.inbox.id());
            let subagent = Arc::new(Subagent { name: name.into(), seat, glances: Arc::default() });
            state.active.push(Arc::clone(&subagent));
            subagent
        });
        state.expected.truncate(MAX_EXPECTED_CALLS - 1);
        state.expected.push_front((call.into(), subagent));
    }

    /// The subagent that is making `call`, if it is not the parent.
    pub(crate) fn behind(&self, call: &str) -> Option<Arc<Subagent>> {
        let mut state = self.state.lock();
        let position = state.expected.iter().position(|(expected, _)| expected == call)?;
        Some(state.expected.remove(position)?.1)
    }

    /// The tools as `subagent`, or else the parent, may use them. `None` if they need no fence.
    pub(crate) fn fence(
        self: &Arc<Self>,
        tools: &Toolbox,
        subagent: Option<&Arc<Subagent>>,
    ) -> Option<Toolbox> {
        if subagent.is_none() && self.state.lock().keepers.is_empty() {
            return None;
        }
        let glances = subagent.map_or(&self.parent_glances, |subagent| &subagent.glances);
        Some(tools.through(Arc::new(Fence {
            jobs: Arc::clone(tools.jobs()),
            subagents: Arc::clone(self),
            subagent: subagent.cloned(),
            glances: Arc::clone(glances),
        })))
    }

    fn give(&self, job: JobId, subagent: &Arc<Subagent>) {
        let mut state = self.state.lock();
        if state.is_active(subagent) {
            state.keepers.insert(job, Arc::clone(subagent));
        }
    }

    fn keeps(&self, subagent: Option<&Arc<Subagent>>, job: JobId) -> bool {
        let state = self.state.lock();
        state.keepers.get(&job).map(Arc::as_ptr) == subagent.map(Arc::as_ptr)
    }

    /// Gives a notice to the subagent that keeps its job, or else back.
    pub(crate) fn divert(self: &Arc<Self>, notice: Notice) -> Option<Notice> {
        let state = self.state.lock();
        let Some(keeper) = state.keepers.get(&notice.job) else { return Some(notice) };
        keeper.seat.inbox.deliver(notice.clone());
        let subagents = Arc::clone(self);
        self.runtime.spawn(async move {
            tokio::time::sleep(PATIENCE).await;
            let mut state = subagents.state.lock();
            if !notice.is_withdrawn() && state.keepers.remove(&notice.job).is_some() {
                subagents.parent.inbox.deliver(notice);
            }
        });
        None
    }

    /// The subagent has ended, and what it leaves is the parent's.
    pub(crate) fn dismiss(&self, name: &str) {
        let mut state = self.state.lock();
        let Some(position) = state.active.iter().position(|subagent| subagent.name == name) else {
            return;
        };
        let subagent = state.active.swap_remove(position);
        let left = state.keepers.extract_if(|_, keeper| Arc::ptr_eq(keeper, &subagent));
        let left = Vec::from_iter(left.map(|(job, _)| job));
        subagent.seat.vacate(&self.parent, &left);
    }
}
