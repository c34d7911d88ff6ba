//! The ways in which a turn falls short.

use rig_agent::agent::PromptResponse;
use rig_agent::completion::{FinishReason, PromptError};
use serde_json::Value;

/// Why a turn gave no whole answer. The session can go on after any of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TurnError {
    /// The model ran into its limit on output tokens, after writing this.
    #[error("the model's answer was cut off at its token limit")]
    CutOff(String),
    /// The model declined, in these words.
    #[error("the model refused")]
    Refused(String),
    /// The turn made this many requests, and was still calling tools.
    #[error("the turn reached its limit of {0} model requests")]
    OutOfSteps(usize),
    /// A request failed, was filtered or ran out of tokens with no text, or a hook stopped the run.
    #[error(transparent)]
    Run(Box<PromptError>),
    /// There was no input, and no earlier one was left unanswered.
    #[error("there is nothing to respond to")]
    NoInput,
}

/// The answer, if it is one. To rig, a refusal or a cut-off is a success when it holds any text.
pub(crate) fn whole_answer(response: &PromptResponse) -> Result<String, TurnError> {
    let text = response.output();
    match response.completion_calls.last() {
        Some(call) if is_refusal(&call.raw) => Err(TurnError::Refused(text)),
        Some(call) if call.finish_reason == Some(FinishReason::Length) => {
            Err(TurnError::CutOff(text))
        }
        _ => Ok(text),
    }
}

/// OpenAI's Chat Completions put it in the message or its parts, and Responses in an item's parts.
fn is_refusal(raw: &Value) -> bool {
    fn items(list: &Value) -> impl Iterator<Item = &Value> {
        list.as_array().into_iter().flatten()
    }
    let refuses = |value: &Value| value["refusal"].as_str().is_some_and(|text| !text.is_empty());
    let mut messages = items(&raw["output"]).chain([&raw["choices"][0]["message"]]);
    messages.any(|message| refuses(message) || items(&message["content"]).any(refuses))
}
