//! What one agent has yet to hear. Only its own calls take from here.

use std::collections::VecDeque;
use std::sync::Arc;

use jobs::{Agent, AgentId, JobId};
use parking_lot::Mutex;
use tool_jobs::{Inbox, Outlook};

use crate::clients::Limits;

pub(crate) struct Seat {
    pub(crate) inbox: Arc<Inbox>,
    /// Texts that missed the result which they were meant for.
    unheard: Mutex<VecDeque<String>>,
    /// What the agent was last told of its wakes.
    outlook: Mutex<Outlook>,
}

impl Seat {
    pub(crate) fn new(owner: &AgentId) -> Arc<Self> {
        let outlook = Mutex::new(Outlook::Any);
        Arc::new(Self { inbox: Inbox::new(owner), unheard: Mutex::default(), outlook })
    }

    /// What to tell the agent of its wakes, unless it knows.
    pub(crate) fn advise(&self, outlook: Outlook) -> Option<&'static str> {
        let known = std::mem::replace(&mut *self.outlook.lock(), outlook);
        outlook.advice().filter(|_| outlook != known)
    }

    pub(crate) fn keep(&self, texts: impl IntoIterator<Item = String>) {
        self.unheard.lock().extend(texts);
    }

    /// Adds to the blocks of a result as much as the client will show. The rest waits for the next.
    pub(crate) fn fill(&self, blocks: &mut Vec<String>, limits: Limits) {
        let mut room = limits.result_bytes.saturating_sub(blocks.iter().map(String::len).sum());
        let mut unheard = self.unheard.lock();
        // The reply of a tool that ignores the limit would never fit.
        while let Some(text) =
            unheard.pop_front_if(|text| text.len().min(limits.reply_bytes) <= room)
        {
            room = room.saturating_sub(text.len());
            blocks.push(text);
        }
        blocks.extend(self.inbox.take_notices(room).into_iter().map(|notice| notice.text));
    }

    /// Passes the saved texts on to `heir`, and the notices of `jobs`.
    pub(crate) fn vacate(&self, heir: &Self, jobs: &[JobId]) {
        heir.keep(std::mem::take(&mut *self.unheard.lock()));
        for notice in self.inbox.refill().into_iter().filter(|notice| jobs.contains(&notice.job)) {
            heir.inbox.deliver(notice);
        }
    }
}
