//! Saves what a reply carried when the client's cancellation crosses it.
//!
//! A client ignores the reply to a call that it has cancelled. If the reply was made first, its
//! output and notices already count as told, so they ride again on the next one.

use std::collections::VecDeque;
use std::time::Duration;

use rmcp::model::RequestId;
use tokio::time::Instant;

const MAX_REMEMBERED: usize = 16;
/// A later cancellation cannot have crossed the reply. Some clients cancel calls that are long over.
const CROSSING_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Replies {
    recent: VecDeque<Sent>,
    unheard: Vec<String>,
}

struct Sent {
    request: RequestId,
    at: Instant,
    tool: String,
    texts: Vec<String>,
}

impl Replies {
    /// The text blocks of a reply: the result, then whatever else the model has yet to hear.
    pub(super) fn compose(
        &mut self,
        request: RequestId,
        tool: &str,
        result: String,
        notices: impl Iterator<Item = String>,
    ) -> Vec<String> {
        let texts =
            Vec::from_iter([result].into_iter().chain(self.unheard.drain(..)).chain(notices));
        self.recent.truncate(MAX_REMEMBERED - 1);
        let (at, tool) = (Instant::now(), tool.to_owned());
        self.recent.push_front(Sent { request, at, tool, texts: texts.clone() });
        texts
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
