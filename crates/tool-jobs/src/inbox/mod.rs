//! A ready [`Agent`], which a harness's loop drives.

mod outlook;
mod state;

use std::pin::pin;
use std::sync::Arc;

use jobs::{Agent, AgentId, JobId, Lane, Notice};
use parking_lot::Mutex;
use tokio::sync::Notify;

pub use self::outlook::Outlook;
pub use self::state::Input;
use self::state::State;
use crate::Config;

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
        let has_stalled = was_busy && state.is_stalled();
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
    pub fn take_notices(&self, max_bytes: usize) -> Vec<Notice> {
        self.state.lock().take_notices(max_bytes)
    }

    /// Whether the agent is between turns.
    pub fn is_idle(&self) -> bool {
        self.state.lock().activity.is_idle()
    }

    /// How many notices an idle agent has that cannot wake it, because the budget is spent or
    /// delivery is quiet. They go with the next human input.
    pub fn held_back(&self) -> usize {
        self.state.lock().held_back().count()
    }

    /// The jobs whose notices are [held back](Self::held_back).
    pub fn held_back_jobs(&self) -> Vec<JobId> {
        self.state.lock().held_back().map(|notice| notice.job).collect()
    }

    /// How many more turns notices can open under `config`, unless a person writes.
    pub fn wakes_left(&self, config: &Config) -> u32 {
        config.wake_budget().saturating_sub(self.state.lock().wakes_taken())
    }

    /// What can still wake the agent under `config`. A turn that a notice opens tells the model by
    /// itself. A host that only [pushes](Self::next_wake) should pass the advice on when it changes.
    pub fn outlook(&self, config: &Config) -> Outlook {
        Outlook::new(config.wake_budget(), self.state.lock().wakes_taken())
    }

    /// Waits until an ending is [held back](Self::held_back), so that only a person can open
    /// another turn. Cancel safe.
    pub async fn stalled(&self) {
        self.wait_for(|| self.state.lock().is_stalled().then_some(())).await;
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
        let lane = state.receive(notice);
        drop(state);
        if was_idle {
            self.changed.notify_waiters();
        }
        lane
    }

    fn wakes_spent(&self) -> u32 {
        self.state.lock().wakes_taken()
    }

    fn resume(&self, wakes_spent: u32) {
        self.state.lock().activity.resume(wakes_spent);
    }
}
