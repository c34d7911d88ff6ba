//! rig agents as subagents.

use std::fmt;
use std::sync::Arc;

use jobs::{BoxError, async_trait};
use tool_jobs::Input;
use tool_subagent::{Answer, Child, Conversation, Provider, Task};

use crate::{Builder, Session, TurnError};

/// Runs each subagent in process, as a new rig agent with its parent's toolbox.
///
/// ```no_run
/// use jobs_rig::RigProvider;
/// use rig_agent::AgentBuilder;
/// use rig_core::providers::openai::OpenAI;
/// use tool_subagent::Subagent;
/// # fn add(tools: &mut tool_jobs::Toolbox) -> Result<(), jobs::BoxError> {
///
/// let model = OpenAI::from_env()?.chat("my-model");
/// let provider = RigProvider::new(move || AgentBuilder::new(model.clone()));
/// tools.add(Subagent::new(provider, &Default::default())?);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct RigProvider(Arc<dyn Fn(&Child) -> Session + Send + Sync>);

impl RigProvider {
    /// `agent` is called once for each subagent.
    pub fn new<B: Builder>(agent: impl Fn() -> B + Send + Sync + 'static) -> Self {
        Self(Arc::new(move |child| Session::for_owner(agent(), &child.tools, child.inbox.clone())))
    }
}

impl fmt::Debug for RigProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RigProvider").finish_non_exhaustive()
    }
}

#[async_trait]
impl Provider for RigProvider {
    async fn prepare(&self, _: Task<'_>) -> Result<Box<dyn Conversation>, BoxError> {
        Ok(Box::new(Delegate { provider: self.clone(), session: None }))
    }
}

struct Delegate {
    provider: RigProvider,
    session: Option<Session>,
}

#[async_trait]
impl Conversation for Delegate {
    async fn turn(&mut self, child: &Child, inputs: Vec<Input>) -> Answer {
        let session = self.session.get_or_insert_with(|| self.provider.0(child));
        session.respond(inputs).await.map_or_else(failure, Answer::new)
    }
}

fn failure(error: TurnError) -> Answer {
    match &error {
        TurnError::CutOff(text) | TurnError::Refused(text) => Answer::new(text).failed(&error),
        // The message can quote the model or the endpoint, so it stays out of the notice.
        TurnError::Run(run) => {
            let cause = match run.provider_response_status() {
                Some(status) => format!("a model request failed with HTTP {status}"),
                None => "a model request brought no usable answer".to_owned(),
            };
            Answer::default().failed(cause).with_log(run.to_string())
        }
        TurnError::OutOfSteps(_) | TurnError::NoInput => Answer::default().failed(error),
    }
}
