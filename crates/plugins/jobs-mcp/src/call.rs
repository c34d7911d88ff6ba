//! `tools/call`

use std::sync::Arc;

use jobs::JobId;
use serde_json::Value;
use tool_jobs::{CallError, Outlook, Reply, Toolbox};

use crate::clients::{self, Limits};
use crate::conversation::Conversation;
use crate::protocol::{self, Origin};
use crate::replies::Cargo;
use crate::rpc::{Error, Object};
use crate::tasks;
use crate::wake::Way;

pub(crate) struct Answer {
    pub(crate) result: Value,
    pub(crate) cargo: Option<Cargo>,
}

pub(crate) async fn run(
    tools: &Toolbox,
    conversation: Arc<Conversation>,
    origin: Origin,
    mut params: Object,
) -> Result<Answer, Error> {
    let Some(Value::String(tool)) = params.remove("name") else {
        return Err(Error::invalid_params("name must be a string"));
    };
    let arguments = params.remove("arguments").unwrap_or_default();
    let limits = Limits::of(&origin);

    let Conversation { waker, subagents, tasks, owner, .. } = &*conversation;
    let subagent = clients::tool_use(&origin).and_then(|call| subagents.behind(call));
    let has_tasks = origin.has_tasks();
    let busy = subagent.is_none().then(|| waker.begin_call(clients::conversation(&origin)));
    waker.note_tasks(has_tasks);

    let fenced = subagents.fence(tools, subagent.as_ref());
    let options = limits.options().with(origin);
    let mut reply =
        fenced.as_ref().unwrap_or(tools).call_with(owner, &tool, arguments, &options).await;
    if let Some(CallError::UnknownTool(why)) = &reply.error {
        return Err(Error::invalid_params(why));
    }
    limits.shorten(&mut reply);

    // From here until the cargo is made nothing may wait, or a cancellation would lose the reply.
    let seat = subagent.as_ref().map_or(&conversation.seat, |subagent| &subagent.seat).clone();
    let is_by_tasks = has_tasks && waker.way() == Way::Tasks;
    let task = plain_start(&reply).filter(|_| is_by_tasks);
    let advice = if is_by_tasks {
        tasks::advice(&reply)
    } else if reply.leaves_work_running() {
        let outlook = if subagent.is_some() { Outlook::Never } else { waker.outlook() };
        seat.advise(outlook).map(str::to_owned)
    } else {
        None
    };
    let (is_error, mut texts) = (reply.is_error(), vec![reply.text]);
    let result = match task {
        Some(job) => tasks.open(job, reply.sets_watch),
        None => {
            tasks.give_up_unpolled();
            seat.fill(&mut texts, limits);
            texts.extend(advice);
            protocol::tool_result(&texts, is_error)
        }
    };
    drop(busy);

    let saving = Arc::clone(&conversation);
    let cargo = Cargo::new(texts, move |mut texts| {
        task.inspect(|&job| saving.tasks.give_up(job));
        texts[0] = format!("A cancelled call to {tool} had already returned:\n{}", texts[0]);
        seat.keep(texts);
    });
    if has_tasks {
        tasks.hold(&reply.value).await;
    }
    Ok(Answer { result, cargo: Some(cargo) })
}

/// The job that a reply started, if it says no more than that. A task shows the model only its id.
fn plain_start(reply: &Reply) -> Option<JobId> {
    let tool_jobs::Value::Started(job) = reply.value else { return None };
    reply.is_plain_start.then_some(job)
}
