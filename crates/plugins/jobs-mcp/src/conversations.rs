//! The conversations that share this process.

use std::sync::Arc;

use futures_util::stream::{FuturesUnordered, StreamExt};
use jobs::{Guard, JobId, Result, SessionId};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;
use tool_jobs::Toolbox;

use crate::conversation::Conversation;
use crate::wake::{Report, Route};

pub(crate) struct Conversations {
    tools: Toolbox,
    route: Option<Arc<dyn Route>>,
    is_one_owner: bool,
    /// It serves the calls that name no conversation, and those that name the first.
    first: Open,
    first_name: std::sync::OnceLock<String>,
    others: Mutex<Vec<(String, Open)>>,
    opening: tokio::sync::Mutex<()>,
}

struct Open {
    conversation: Arc<Conversation>,
    _waking: AbortOnDropHandle<()>,
    _owner: Guard,
}

impl Open {
    async fn new(tools: &Toolbox, conversation: Conversation) -> Result<Self> {
        let conversation = Arc::new(conversation);
        let owner = tools.jobs().register_owner(conversation.clone()).await?;
        let woken = Arc::clone(&conversation);
        let waking = tokio::spawn(async move { woken.waker.run().await });
        Ok(Self { conversation, _waking: AbortOnDropHandle::new(waking), _owner: owner })
    }
}

impl Conversations {
    pub(crate) async fn open(
        tools: Toolbox,
        session: SessionId,
        route: Option<Arc<dyn Route>>,
        is_one_owner: bool,
    ) -> Result<Self> {
        let first = Open::new(&tools, Conversation::new(&tools, session, route.clone())).await?;
        let (first_name, others, opening) = Default::default();
        Ok(Self { tools, route, is_one_owner, first, first_name, others, opening })
    }

    pub(crate) fn first(&self) -> &Arc<Conversation> {
        &self.first.conversation
    }

    pub(crate) fn all(&self) -> Vec<Arc<Conversation>> {
        let others = self.others.lock();
        let others = others.iter().map(|(_, open)| &open.conversation);
        [self.first()].into_iter().chain(others).cloned().collect()
    }

    /// The conversation that a call names, which begins with its first call.
    pub(crate) async fn of(&self, name: Option<&str>) -> Result<Arc<Conversation>> {
        let is_first = |name: &str| self.first_name.get_or_init(|| name.into()) == name;
        let Some(name) = name.filter(|name| !self.is_one_owner && !is_first(name)) else {
            return Ok(Arc::clone(self.first()));
        };
        let _opening = self.opening.lock().await;
        let session = {
            let others = self.others.lock();
            if let Some((_, open)) = others.iter().find(|(other, _)| other == name) {
                return Ok(Arc::clone(&open.conversation));
            }
            format!("{}-{}", self.first().owner.session(), others.len() + 2)
        };
        let conversation = Conversation::new(&self.tools, session.into(), self.route.clone());
        conversation.waker.follow(&self.first().waker, name);
        let open = Open::new(&self.tools, conversation).await?;
        let conversation = Arc::clone(&open.conversation);
        self.others.lock().push((name.into(), open));
        Ok(conversation)
    }

    /// A request about a task need not name a conversation.
    pub(crate) fn with_task(&self, id: JobId) -> Arc<Conversation> {
        let found = self.all().into_iter().find(|conversation| conversation.tasks.has(id));
        found.unwrap_or_else(|| Arc::clone(self.first()))
    }

    /// Each conversation knows its own hooks from the others'.
    pub(crate) async fn hear(&self, report: &Report) -> Option<String> {
        let all = self.all();
        let hearings = all.iter().map(|conversation| conversation.hear(report));
        FuturesUnordered::from_iter(hearings).filter_map(std::future::ready).next().await
    }
}
