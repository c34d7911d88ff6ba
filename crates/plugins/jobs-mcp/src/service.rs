//! Which method does what.

use serde_json::{Value, json};
use tokio::sync::SetOnce;
use tool_jobs::Toolbox;

use crate::call::{self, Answer};
use crate::clients;
use crate::conversations::Conversations;
use crate::protocol::{self, Identity, Origin};
use crate::rpc::{Error, Object, Request};

pub(crate) struct Service {
    pub(crate) identity: Identity,
    pub(crate) tools: Toolbox,
    pub(crate) conversations: Conversations,
    /// The first name that the client gave.
    pub(crate) client: SetOnce<String>,
}

impl Service {
    pub(crate) async fn answer(&self, request: Request) -> Result<Answer, Error> {
        let Request { method, mut params } = request;
        let mut origin = Origin::take_from(&mut params)?;
        match &origin.client {
            Some(name) if !self.client.initialized() => _ = self.client.set(name.clone()),
            Some(_) => {}
            None => origin.client = self.client.get().cloned(),
        }
        let is_stateless = origin.is_stateless();
        let mut answer = if method == "tools/call" {
            let conversation = self.conversations.of(clients::conversation(&origin)).await;
            call::run(&self.tools, conversation.map_err(Error::internal)?, origin, params).await?
        } else {
            Answer { result: self.result(&method, &params, &origin).await?, cargo: None }
        };
        if is_stateless {
            answer.result = protocol::typed(answer.result);
        }
        Ok(answer)
    }

    async fn result(&self, method: &str, params: &Object, origin: &Origin) -> Result<Value, Error> {
        match method {
            "initialize" => self.identity.initialize(params, self.tools.prompt()),
            "ping" if !origin.is_stateless() => Ok(json!({})),
            // To a client that would pool us we look like an earlier revision, so it falls back.
            "server/discover" if origin.is_stateless() && !clients::would_pool_us(origin) => {
                self.conversations.first().waker.note_tasks(origin.has_tasks());
                Ok(self.identity.discover(self.tools.prompt()))
            }
            "tools/list" => Ok(protocol::tool_list(self.tools.definitions(), origin)),
            "tasks/get" | "tasks/update" | "tasks/cancel" => {
                origin.require_tasks()?;
                let id = params.get("taskId").and_then(Value::as_str);
                let id = id.ok_or_else(|| Error::invalid_params("taskId must be a string"))?;
                let id = id.parse().map_err(Error::invalid_params)?;
                let tasks = &self.conversations.with_task(id).tasks;
                match method {
                    "tasks/get" => tasks.get(id).await,
                    "tasks/cancel" => tasks.cancel(id).await.map(|()| json!({})),
                    // No task asks for input, so any that is given is ignored.
                    _ => tasks.job(id).await.map(|_| json!({})),
                }
            }
            _ => Err(Error::no_such_method(method)),
        }
    }
}
