//! One owner of jobs: an agent, with any subagents that its client runs for it.

use std::sync::Arc;

use jobs::{Agent, AgentId, Lane, Notice, SessionId};
use tool_jobs::Toolbox;

use crate::seat::Seat;
use crate::subagents::Subagents;
use crate::tasks::Tasks;
use crate::wake::{Event, Report, Route, Waker};

pub(crate) struct Conversation {
    pub(crate) owner: AgentId,
    pub(crate) seat: Arc<Seat>,
    pub(crate) subagents: Arc<Subagents>,
    pub(crate) tasks: Tasks,
    pub(crate) waker: Waker,
}

impl Conversation {
    pub(crate) fn new(tools: &Toolbox, session: SessionId, route: Option<Arc<dyn Route>>) -> Self {
        let owner = AgentId::new(session);
        let seat = Seat::new(&owner);
        Self {
            subagents: Subagents::new(Arc::clone(&seat)),
            tasks: Tasks::new(Arc::clone(tools.jobs()), Arc::clone(&seat.inbox)),
            waker: Waker::new(Arc::clone(&seat), tools.config().clone(), route),
            owner,
            seat,
        }
    }

    pub(crate) async fn hear(&self, report: &Report) -> Option<String> {
        let Some(subagent) = &report.subagent else { return self.waker.hear(report).await };
        match &report.event {
            Event::ToolUse { id } => self.subagents.expect(id, subagent),
            Event::TurnEnd { .. } => self.subagents.dismiss(subagent),
            _ => {}
        }
        None
    }
}

impl Agent for Conversation {
    fn id(&self) -> &AgentId {
        &self.owner
    }

    fn deliver(&self, notice: Notice) -> Lane {
        let passed_on = self.tasks.divert(notice).and_then(|notice| self.subagents.divert(notice));
        passed_on.map_or(Lane::Inject, |notice| self.seat.inbox.deliver(notice))
    }

    fn wakes_spent(&self) -> u32 {
        self.seat.inbox.wakes_spent()
    }

    fn resume(&self, wakes_spent: u32) {
        self.seat.inbox.resume(wakes_spent);
    }
}
