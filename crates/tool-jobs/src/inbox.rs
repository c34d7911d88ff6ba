//! A ready [`Agent`], which a harness's loop drives.

use std::pin::pin;
use std::sync::Arc;

use jobs::{Activity, Agent, AgentId, Lane, Notice};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Something for the model to see in its next step.
#[derive(Clone, Debug)]
pub enum Input {
    /// What a person said.
    Human(String),
    /// A job's ending.
    Notice(Notice),
}

impl Input {
    /// The text to put in the model's context.
    pub fn text(&self) -> &str {
        match self {
            Self::Human(text) => text,
            Self::Notice(notice) => &notice.text,
        }
    }

    fn as_notice(&self) -> Option<&Notice> {
        match self {
            Self::Human(_) => None,
            Self::Notice(notice) => Some(notice),
        }
    }
}

/// One agent's queue of human input and notices, with its idle state and wake budget.
///
/// The loop calls [`next_turn`](Self::next_turn) when the model has nothing more to do, and
/// [`next_step`](Self::next_step) before each further model request within a turn.
///
/// A notice that is still queued when a turn ends opens the next turn, and spends a wake just as if
/// it had come a moment later. Otherwise quick jobs could keep a slow model going for ever.
///
/// A host that does not run the loop, such as an MCP server, can only push text that may be
/// dropped. It calls [`next_wake`](Self::next_wake), [`refill`](Self::refill) and
/// [`take_notices`](Self::take_notices) instead.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let inbox = tool_jobs::Inbox::new(&jobs::AgentId::new("main"));
/// inbox.send("build it");
/// assert_eq!(inbox.next_turn().await[0].text(), "build it");
/// assert!(inbox.next_step().is_empty());
/// assert!(inbox.try_next_turn().is_none() && inbox.is_idle());
/// # }
/// ```
#[derive(Debug)]
pub struct Inbox {
    id: AgentId,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Debug, Default)]
struct State {
    activity: Activity,
    queue: Vec<Input>,
    /// A wake was spent on a turn that the loop has not taken up yet.
    is_woken: bool,
    /// Notices that were shown by a route that may have dropped them. They wake nobody again.
    pushed: Vec<Notice>,
}

impl State {
    fn notices(&self) -> impl Iterator<Item = &Notice> {
        self.queue.iter().filter_map(Input::as_notice).filter(|notice| !notice.is_withdrawn())
    }

    fn route(&mut self, max_consecutive_wakes: u32) -> Lane {
        let lane = self.activity.route(max_consecutive_wakes);
        self.is_woken |= lane == Lane::Followup;
        lane
    }

    /// Goes idle, unless there is cause for another turn. Returns whether there is.
    fn end_turn(&mut self) -> bool {
        if std::mem::take(&mut self.is_woken) {
            // Decided afresh below, as the notice that spent it may have been withdrawn since.
            self.activity.refund();
        }
        self.activity.go_idle();
        if self.queue.iter().any(|input| matches!(input, Input::Human(_))) {
            self.activity.go_busy();
            return true;
        }
        let budget = self.notices().map(|notice| notice.max_consecutive_wakes).max();
        budget.is_some_and(|budget| self.route(budget) == Lane::Followup)
    }

    fn take(&mut self) -> Vec<Input> {
        let mut inputs = std::mem::take(&mut self.queue);
        inputs.splice(..0, self.pushed.drain(..).map(Input::Notice));
        inputs.retain(|input| match input {
            Input::Human(_) => {
                self.activity.refill();
                true
            }
            Input::Notice(notice) => notice.report(),
        });
        if std::mem::take(&mut self.is_woken) && inputs.is_empty() {
            self.activity.refund();
        }
        self.activity.go_busy();
        inputs
    }

    fn try_next_turn(&mut self) -> Option<Vec<Input>> {
        // Another thread can read a job between the two calls, and so leave nothing to take.
        while self.end_turn() {
            let inputs = self.take();
            if !inputs.is_empty() {
                return Some(inputs);
            }
        }
        None
    }

    /// Moves the queued notices to `pushed`, and returns them.
    fn push(&mut self) -> Vec<Notice> {
        let notices = Vec::from_iter(self.notices().cloned());
        self.queue.retain(|input| input.as_notice().is_none());
        self.pushed.extend_from_slice(&notices);
        notices
    }

    fn try_next_wake(&mut self) -> Option<Vec<Notice>> {
        // As above, the notice that spent the wake can be withdrawn before it is pushed.
        while self.end_turn() && self.is_woken {
            let notices = self.push();
            if !notices.is_empty() {
                self.is_woken = false;
                return Some(notices);
            }
        }
        None
    }

    fn held_back(&self) -> usize {
        if self.activity.is_idle() { self.notices().count() } else { 0 }
    }
}

impl Inbox {
    /// An idle inbox. Register it as an owner before the agent starts jobs.
    pub fn new(id: &AgentId) -> Arc<Self> {
        Arc::new(Self { id: id.clone(), state: Mutex::default(), changed: Notify::new() })
    }

    /// Queues human input. It refills the wake budget when the loop takes it.
    pub fn send(&self, text: impl Into<String>) {
        self.state.lock().queue.push(Input::Human(text.into()));
        self.changed.notify_waiters();
    }

    /// Takes everything that is queued, for the step about to run. The agent is busy from here on.
    pub fn next_step(&self) -> Vec<Input> {
        self.state.lock().take()
    }

    /// Ends the turn, and waits for the input that opens the next. Cancel safe.
    pub async fn next_turn(&self) -> Vec<Input> {
        self.wait_for(|| self.try_next_turn()).await
    }

    /// Ends the turn. Going idle and looking for input are one step, so none is stranded.
    pub fn try_next_turn(&self) -> Option<Vec<Input>> {
        let mut state = self.state.lock();
        let was_busy = !state.activity.is_idle();
        let inputs = state.try_next_turn();
        let has_stalled = was_busy && state.held_back() > 0;
        drop(state);
        if has_stalled {
            self.changed.notify_waiters();
        }
        inputs
    }

    /// Ends the turn, waits until notices can open another, and spends a wake. Cancel safe.
    ///
    /// The notices stay pending until they are [taken](Self::take_notices) or their jobs are read,
    /// but they wake nobody again.
    ///
    /// ```
    /// # use jobs::{JobKind, JobRegistryExt, JobSpec, Outcome};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> jobs::Result<()> {
    /// # let (jobs, agent) = (jobs_local::LocalRegistry::shared(), jobs::AgentId::new("main"));
    /// # let _tools = tool_jobs::Toolbox::attach(jobs.clone(), Default::default())?;
    /// # let inbox = tool_jobs::Inbox::new(&agent);
    /// # let _owner = jobs.register_owner(inbox.clone()).await?;
    /// let spec = JobSpec::new(JobKind::SUBAGENT, "review").owned_by(&agent);
    /// let id = jobs.spawn(spec, |_, _| async { Ok(Outcome::completed()) }).await?;
    ///
    /// assert_eq!(inbox.next_wake().await[0].job, id);
    /// assert!(inbox.refill().is_empty(), "it was pushed already");
    /// assert!(inbox.take_notices(10).is_empty(), "it does not fit");
    /// assert_eq!(inbox.take_notices(1000)[0].job, id);
    /// assert!(inbox.take_notices(1000).is_empty());
    /// # Ok(()) }
    /// ```
    pub async fn next_wake(&self) -> Vec<Notice> {
        self.wait_for(|| self.state.lock().try_next_wake()).await
    }

    /// Refills the wake budget for human input that reached the model by another way. Returns the
    /// notices to push along with it, which stay pending as those of a [wake](Self::next_wake) do.
    pub fn refill(&self) -> Vec<Notice> {
        let mut state = self.state.lock();
        state.activity.refill();
        state.push()
    }

    /// Takes the oldest pending notices, pushed or not, whose texts together fit in `max_bytes`.
    pub fn take_notices(&self, mut max_bytes: usize) -> Vec<Notice> {
        let mut taken = Vec::new();
        let mut stays = |notice: &Notice| match max_bytes.checked_sub(notice.text.len()) {
            None => !notice.is_withdrawn(),
            Some(rest) => {
                if notice.report() {
                    max_bytes = rest;
                    taken.push(notice.clone());
                }
                false
            }
        };
        let mut state = self.state.lock();
        state.pushed.retain(&mut stays);
        state.queue.retain(|input| input.as_notice().is_none_or(&mut stays));
        taken
    }

    /// Whether the agent is between turns.
    pub fn is_idle(&self) -> bool {
        self.state.lock().activity.is_idle()
    }

    /// How many notices an idle agent has that cannot wake it, because the budget is spent or
    /// delivery is quiet. They go with the next human input.
    pub fn held_back(&self) -> usize {
        self.state.lock().held_back()
    }

    /// Waits until a notice is [held back](Self::held_back). Cancel safe.
    pub async fn stalled(&self) {
        self.wait_for(|| (self.held_back() > 0).then_some(())).await;
    }

    async fn wait_for<T>(&self, check: impl Fn() -> Option<T>) -> T {
        loop {
            let changed = pin!(self.changed.notified());
            if let Some(found) = check() {
                return found;
            }
            changed.await;
        }
    }
}

impl Agent for Inbox {
    fn id(&self) -> &AgentId {
        &self.id
    }

    fn deliver(&self, notice: Notice) -> Lane {
        let mut state = self.state.lock();
        let was_idle = state.activity.is_idle();
        let lane = state.route(notice.max_consecutive_wakes);
        state.queue.push(Input::Notice(notice));
        drop(state);
        if was_idle {
            self.changed.notify_waiters();
        }
        lane
    }
}
