//! Saves what a reply carried when the client's cancellation crosses it.
//!
//! A client ignores the reply to a call that it has cancelled. If the reply was made first, its
//! output and notices already count as told, so they ride again on the next one.

use std::collections::VecDeque;
use std::time::Duration;

use rmcp::model::RequestId;
use tokio::time::Instant;
use tool_jobs::Inbox;

const MAX_REMEMBERED: usize = 64;
/// A later cancellation cannot have crossed the reply. Some clients cancel calls that are long over.
const CROSSING_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Replies {
    recent: VecDeque<Sent>,
    unheard: VecDeque<String>,
}

struct Sent {
    request: RequestId,
    at: Instant,
    tool: String,
    texts: Vec<String>,
}

impl Replies {
    /// The text blocks of a reply: the result, then whatever else the model has yet to hear. A
    /// client drops the blocks past `max_bytes`, so those wait for a shorter result.
    pub(super) fn compose(
        &mut self,
        result: String,
        inbox: &Inbox,
        max_bytes: usize,
    ) -> Vec<String> {
        let mut room = max_bytes.saturating_sub(result.len());
        let mut texts = vec![result];
        // A saved result may never fit, and then goes where most of the room is free.
        while let Some(text) =
            self.unheard.pop_front_if(|text| text.len().min(max_bytes / 2) <= room)
        {
            room = room.saturating_sub(text.len());
            texts.push(text);
        }
        texts.extend(inbox.take_notices(room).into_iter().map(|notice| notice.text));
        texts
    }

    pub(super) fn sent(&mut self, request: RequestId, tool: &str, texts: Vec<String>) {
        self.recent.truncate(MAX_REMEMBERED - 1);
        self.recent.push_front(Sent { request, at: Instant::now(), tool: tool.into(), texts });
    }

    pub(super) fn cancelled(&mut self, request: &RequestId) {
        let crossed = |sent: &Sent| sent.request == *request && sent.at.elapsed() < CROSSING_TIME;
        let position = self.recent.iter().position(crossed);
        if let Some(Sent { tool, mut texts, .. }) = position.and_then(|at| self.recent.remove(at)) {
            texts[0] = format!("A cancelled call to {tool} had already returned:\n{}", texts[0]);
            self.unheard.extend(texts);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_prompt_cancellation_saves_a_reply_which_then_waits_for_room() {
        let (mut replies, inbox) = (Replies::default(), Inbox::new(&jobs::AgentId::new("main")));
        let [old, crossed] = [1, 2].map(RequestId::Number);
        replies.sent(old.clone(), "bash", vec!["old".into()]);
        tokio::time::advance(CROSSING_TIME).await;
        replies.sent(crossed.clone(), "bash", vec!["crossed".repeat(100)]);
        replies.cancelled(&old);
        replies.cancelled(&crossed);

        assert_eq!(replies.compose("long".repeat(20), &inbox, 100).len(), 1);
        let [_, saved] = &replies.compose("short".into(), &inbox, 100)[..] else { panic!() };
        assert!(saved.ends_with("crossed"));
    }
}
