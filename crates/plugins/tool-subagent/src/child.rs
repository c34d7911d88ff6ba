//! A child's life, which is the same for every provider: turns, waits for its own jobs, disposal.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use futures_util::FutureExt;
use jobs::{
    BoxError, CancellationToken, Change, Ending, JobHandle, JobView, Outcome, Placement, Starter,
    Status, Watch,
};
use tool_jobs::{Context, Delivery, Inbox, Input, PromptSection, Renderer};

use crate::{Answer, Child, Config, Conversation, depth};

const PROMPT: &str = "\
You are working on a task for another agent, which cannot answer questions and gets only your last \
message: make that a complete answer. The task ends when you end a turn with no background job \
running, so job_kill any server that you started before you answer.";

pub(crate) fn starter(
    cx: Context<'_>,
    conversation: Box<dyn Conversation>,
    prompt: String,
    config: &Config,
) -> Starter {
    let (parent, mut tools) = (cx.agent.clone(), cx.tools.clone());
    tools.add_prompt(PromptSection { name: "subagent".into(), order: 107, text: PROMPT.into() });
    tools.inherit(cx.extensions());
    let max_idle = Duration::from_millis(config.subagent_idle_ms);
    // Quiet delivery spares a person's turns, and a child can only wait by being woken.
    let mut settings = tools.config().clone();
    settings.completion_delivery = Delivery::Wakeup;
    settings.max_consecutive_wakes = config.subagent_max_wakes;
    let vitals = conversation.vitals();
    let life = Starter::task(move |job, cancel| async move {
        let id = depth::child_of(&parent, job.id());
        let tools = tools.within(id.scope(), settings)?;
        let child = Child { inbox: Inbox::new(&id), id, tools, job: job.clone() };
        let _owner = child.tools.jobs().register_owner(child.inbox.clone()).await?;
        child.inbox.send(prompt);

        let mut life = Life { child: &child, job: &job, max_idle, last: Answer::default() };
        let lived = AssertUnwindSafe(life.run(conversation, &cancel)).catch_unwind().await;
        let outcome = lived.unwrap_or_else(|_panic| Outcome::failed("its provider panicked"));
        Ok(with_answer(dispose(&child, outcome).await?, life.last))
    });
    Starter::new(|job| {
        let mut hooks = life.run(job)?;
        hooks.vitals = vitals;
        Ok(hooks)
    })
}

struct Life<'a> {
    child: &'a Child,
    job: &'a JobHandle,
    max_idle: Duration,
    /// The latest text that was not blank, and the latest log.
    last: Answer,
}

impl Life<'_> {
    async fn run(
        &mut self,
        mut conversation: Box<dyn Conversation>,
        cancel: &CancellationToken,
    ) -> Outcome {
        let ending = tokio::select! {
            biased;
            () = cancel.cancelled() => None,
            ending = self.converse(&mut *conversation) => Some(ending),
        };
        let ending = match ending {
            Some(ending) => ending.map(|()| Outcome::completed()),
            None => {
                let answer = conversation.interrupt().await;
                let outcome =
                    if answer.is_final { Outcome::completed() } else { Outcome::killed() };
                self.record(answer).map(|_| outcome)
            }
        };
        ending.unwrap_or_else(Outcome::failed)
    }

    async fn converse(&mut self, conversation: &mut dyn Conversation) -> Result<(), BoxError> {
        let mut has_answered = false;
        while let Some(inputs) = self.next_turn().await? {
            self.job.update_progress("");
            has_answered = self.record(conversation.turn(self.child, inputs).await)?;
        }
        if has_answered { Ok(()) } else { Err("it ended without an answer".into()) }
    }

    /// Returns whether the answer says anything.
    fn record(&mut self, answer: Answer) -> Result<bool, BoxError> {
        let has_text = !Renderer::render(answer.text.as_bytes()).trim().is_empty();
        if has_text {
            self.last.text = answer.text;
        }
        self.last.log = answer.log;
        answer.failure.map_or(Ok(has_text), |cause| Err(cause.into()))
    }

    /// What opens the child's next turn, or `None` if nothing ever will.
    async fn next_turn(&self) -> Result<Option<Vec<Input>>, BoxError> {
        let cause = tokio::select! {
            biased;
            inputs = self.child.inbox.next_turn() => return Ok(Some(inputs)),
            () = self.child.inbox.stalled() => "its wake budget was spent".to_owned(),
            over = self.jobs_are_over() => return Ok(over.map(|()| None)?),
            () = tokio::time::sleep(self.max_idle) => {
                format!("it stayed idle for {} ms", self.max_idle.as_millis())
            }
        };
        Err(format!("{cause} while it waited for its own jobs; any still live were cancelled")
            .into())
    }

    /// Waits until the child has no live job, and no ending that it has yet to hear of. The inbox
    /// cannot tell, because a job that the child has killed ends with no notice. What its commands
    /// left running holds up nothing.
    async fn jobs_are_over(&self) -> jobs::Result<()> {
        let (jobs, id) = (self.child.tools.jobs(), &self.child.id);
        loop {
            let listing = jobs.list(id.caller(), usize::MAX).await?;
            let is_own =
                |job: &&JobView| job.owner.is_some() && job.placement != Placement::FollowOn;
            let mut own = listing.jobs.iter().filter(is_own);
            match own.clone().find(|job| !job.status.is_finished()) {
                Some(live) => {
                    self.job.update_progress(format!("waiting for its job {}", live.id));
                    match jobs.watch(id.caller(), live.id, Watch::Ending).await {
                        Ok(_) | Err(jobs::Error::Expired(_)) => {}
                        Err(error) => return Err(error),
                    }
                }
                // Its notice is on the way to the inbox.
                None if own.any(|job| listing.untold.contains(&job.id)) => {
                    std::future::pending().await
                }
                None => return Ok(()),
            }
        }
    }
}

/// Ends the child's jobs. Disposal tells nobody of one that would not stop, so `outcome` has to.
async fn dispose(child: &Child, mut outcome: Outcome) -> jobs::Result<Outcome> {
    let (jobs, session) = (child.tools.jobs(), child.id.session().clone());
    let (report, failures) = mpsc::channel();
    let listener = move |change, job: &JobView| {
        let is_own = job.owner.as_ref() == Some(&session);
        if is_own && (change, job.status) == (Change::Settled, Status::Failed) {
            report.send(job.clone()).ok();
        }
    };
    let _subscription = jobs.subscribe(Some(child.id.scope()), Arc::new(listener));
    jobs.dispose_owner(&child.id).await?;
    for job in failures.try_iter() {
        let detail = job.detail.unwrap_or_default();
        outcome.ending = Ending::Failed;
        outcome = outcome.with_detail(format!("its job {} failed to stop ({detail})", job.id));
    }
    Ok(outcome)
}

fn with_answer(outcome: Outcome, Answer { mut text, log, .. }: Answer) -> Outcome {
    if outcome.ending != Ending::Completed && !log.trim().is_empty() {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.extend(["[diagnostics]\n", &log]);
    }
    outcome.with_result(text)
}
