//! One agent's conversation.

use std::fmt;
use std::sync::Arc;

use jobs::{AgentId, Guard};
use parking_lot::Mutex;
use rig_agent::completion::{Message, PromptError};
use rig_agent::{Agent, AgentRunner};
use tool_jobs::{Inbox, Input, Toolbox};

use crate::equip::{Builder, equip};
use crate::error::{TurnError, whole_answer};
use crate::hook::{BetweenSteps, Transcript};

/// Replaces rig's default of one request a turn, with which no tool's result is ever seen.
const DEFAULT_MAX_STEPS: usize = 200;

/// A rig agent that owns jobs, with its history. Dropping it begins to stop its jobs, and
/// [`dispose_owner`](jobs::JobRegistry::dispose_owner) waits for them.
pub struct Session {
    agent: Agent,
    preamble: String,
    max_steps: usize,
    inbox: Arc<Inbox>,
    transcript: Arc<Mutex<Transcript>>,
    _owner: Option<Guard>,
}

impl Session {
    /// Builds the agent with the tools and prompt sections of `tools`, and registers it as `id`.
    ///
    /// A turn makes at most as many requests as the builder's `default_max_turns`, or 200 if that
    /// is left at one.
    pub async fn start(agent: impl Builder, tools: &Toolbox, id: &AgentId) -> jobs::Result<Self> {
        let inbox = Inbox::new(id);
        let owner = tools.jobs().register_owner(inbox.clone()).await?;
        Ok(Self { _owner: Some(owner), ..Self::for_owner(agent, tools, inbox) })
    }

    /// A session for an owner that is registered already.
    pub(crate) fn for_owner(agent: impl Builder, tools: &Toolbox, inbox: Arc<Inbox>) -> Self {
        let agent = equip(agent, tools, jobs::Agent::id(&*inbox));
        let spec = agent.run_spec();
        Self {
            agent,
            preamble: Vec::from_iter(spec.preamble.into_iter().chain([tools.prompt()]))
                .join("\n\n"),
            max_steps: spec.max_turns.filter(|&steps| steps != 1).unwrap_or(DEFAULT_MAX_STEPS),
            inbox,
            transcript: Arc::default(),
            _owner: None,
        }
    }

    /// Where a person's words go in, and where the loop waits for its next turn.
    pub fn inbox(&self) -> &Arc<Inbox> {
        &self.inbox
    }

    /// Runs one turn, and returns the model's last message. What reaches the inbox meanwhile joins
    /// the next request.
    ///
    /// If this fails or is dropped, the inputs and the finished steps stay in the history, and go
    /// with the next request. To try again at once, call it with no inputs.
    pub async fn respond(&mut self, inputs: Vec<Input>) -> Result<String, TurnError> {
        self.transcript.lock().add(&inputs);
        let mut steps_left = self.max_steps;
        loop {
            let response = self.next_run()?.max_turns(steps_left).run().await;
            if let Some(steps) = self.transcript.lock().interrupted_after {
                steps_left = steps_left.saturating_sub(steps);
                continue;
            }
            return match response {
                Ok(response) => whole_answer(&response),
                Err(PromptError::MaxTurns { .. }) => Err(TurnError::OutOfSteps(self.max_steps)),
                Err(error) => Err(TurnError::Run(error.into())),
            };
        }
    }

    fn next_run(&self) -> Result<AgentRunner, TurnError> {
        let mut transcript = self.transcript.lock();
        transcript.interrupted_after = None;
        let Some((prompt @ Message::User { .. }, earlier)) = transcript.messages.split_last()
        else {
            return Err(TurnError::NoInput);
        };
        let hook = BetweenSteps {
            inbox: Arc::clone(&self.inbox),
            transcript: Arc::clone(&self.transcript),
            earlier: earlier.len(),
        };
        let run = self.agent.prompt(prompt.clone()).history(earlier.iter().cloned());
        Ok(run.preamble(&self.preamble).add_hook(hook))
    }

    /// The conversation so far.
    pub fn history(&self) -> Vec<Message> {
        self.transcript.lock().messages.clone()
    }

    /// Replaces the conversation, as to restore or shorten it.
    pub fn set_history(&mut self, messages: Vec<Message>) {
        self.transcript.lock().messages = messages;
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("inbox", &self.inbox).finish_non_exhaustive()
    }
}
