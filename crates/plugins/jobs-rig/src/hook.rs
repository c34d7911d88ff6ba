//! What happens between the steps of a rig run.

use std::sync::Arc;

use parking_lot::Mutex;
use rig_agent::agent::{
    CompletionCallAction, CompletionCallEvent, InvalidToolCallAction, InvalidToolCallContext,
    InvalidToolCallReason, RunSettled,
};
use rig_agent::completion::Message;
use rig_agent::{AgentHook, HookContext};
use tool_jobs::{Inbox, Input};

/// The conversation, as a session and the hook of its current run share it.
#[derive(Debug, Default)]
pub(crate) struct Transcript {
    pub(crate) messages: Vec<Message>,
    /// Set when new input has ended the run, to the number of requests that it had made.
    pub(crate) interrupted_after: Option<usize>,
}

impl Transcript {
    /// Input goes in as it leaves the inbox, so no failed request can lose it.
    pub(crate) fn add(&mut self, inputs: &[Input]) {
        self.messages.extend(inputs.iter().map(|input| Message::user(input.text())));
    }
}

/// Keeps the transcript up to date, and brings in what has arrived.
///
/// A hook can patch one request, but cannot add a lasting message to a run. So new input ends the
/// run, and the session starts another from the transcript.
pub(crate) struct BetweenSteps {
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) transcript: Arc<Mutex<Transcript>>,
    /// How many messages precede the run's prompt.
    pub(crate) earlier: usize,
}

impl AgentHook for BetweenSteps {
    async fn on_completion_call(
        &self,
        _: &HookContext,
        event: CompletionCallEvent<'_>,
    ) -> CompletionCallAction {
        if event.turn == 1 {
            return CompletionCallAction::Continue;
        }
        let mut transcript = self.transcript.lock();
        // Saved at each step, in case the turn is dropped.
        let so_far = event.history.iter().skip(self.earlier).chain([event.prompt]);
        transcript.messages.splice(self.earlier.., so_far.cloned());

        let inputs = self.inbox.next_step();
        if inputs.is_empty() {
            return CompletionCallAction::Continue;
        }
        transcript.add(&inputs);
        transcript.interrupted_after = Some(event.turn - 1);
        CompletionCallAction::stop("new input has come; the turn goes on in another run")
    }

    async fn on_run_settled(&self, _: &HookContext, event: RunSettled<'_>) {
        let mut transcript = self.transcript.lock();
        if let (Some(messages), None) = (event.messages, transcript.interrupted_after) {
            transcript.messages.splice(self.earlier.., messages.iter().cloned());
        }
    }

    /// By default a made-up tool would fail the whole run.
    async fn on_invalid_tool_call(
        &self,
        _: &HookContext,
        call: &InvalidToolCallContext,
    ) -> Option<InvalidToolCallAction> {
        (call.reason == InvalidToolCallReason::UnknownTool).then(|| {
            let (name, tools) = (&call.tool_name, call.available_tools.join(", "));
            InvalidToolCallAction::skip(format!("there is no tool {name:?}; the tools are {tools}"))
        })
    }
}
