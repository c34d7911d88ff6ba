//! The rules, with no locks, tasks or callbacks.

use jobs::{Kill, Status};
use proptest::strategy::{BoxedStrategy, Strategy};
use proptest_state_machine::ReferenceStateMachine;

use crate::step::*;

#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub(crate) max_finished: usize,
    /// To the latest step.
    pub(crate) answer: Answer,
    owners: [Owner; OWNERS],
    jobs: Vec<Job>,
    is_mounted: bool,
    now_ms: u64,
}

#[derive(Clone, Debug, Default)]
struct Owner {
    is_disposed: bool,
    is_in_turn: bool,
    wakes: u32,
    said: usize,
    /// The finished jobs that are kept, oldest first.
    history: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
struct Job {
    owner: usize,
    ending: Option<Status>,
    deadline_ms: Option<u64>,
    foreground: bool,
    output: String,
    cursor: usize,
    claims: usize,
    refuses_cancel: bool,
    has_lost_producer: bool,
    is_disposed: bool,
    is_reported: bool,
    is_announced: bool,
    is_in_inbox: bool,
    is_read: bool,
}

impl Job {
    fn status(&self) -> Status {
        let live = if self.deadline_ms.is_some() { Status::Stopping } else { Status::Running };
        self.ending.unwrap_or(live)
    }

    fn is_untold(&self) -> bool {
        self.ending.is_some() && !self.is_reported && !self.is_disposed
    }
}

impl ReferenceStateMachine for Model {
    type State = Self;
    type Transition = Step;

    fn init_state() -> BoxedStrategy<Self> {
        let model = |max_finished| Self {
            max_finished,
            answer: Ok(Reply::Done),
            owners: Default::default(),
            jobs: Vec::new(),
            is_mounted: true,
            now_ms: 0,
        };
        (1..5_usize).prop_map(model).boxed()
    }

    fn transitions(model: &Self) -> BoxedStrategy<Step> {
        any_step(model.jobs.len())
    }

    fn preconditions(model: &Self, step: &Step) -> bool {
        match *step {
            Step::Owner(owner, OwnerStep::NextStep) => model.owners[owner].is_in_turn,
            Step::Owner(owner, OwnerStep::Register) => model.is_gone(owner),
            Step::Producer(job, _) => model.jobs.get(job).is_some_and(|job| !job.has_lost_producer),
            Step::Call { job, .. } | Step::DropClaims(job) => job < model.jobs.len(),
            _ => true,
        }
    }

    fn apply(mut model: Self, step: &Step) -> Self {
        model.answer = model.take(step.clone());
        model.catch_up();
        model
    }
}

impl Model {
    pub(crate) fn owner_of(&self, job: usize) -> usize {
        self.jobs[job].owner
    }

    pub(crate) fn sight(&self, owner: usize) -> Sight {
        let Owner { ref history, is_in_turn, wakes, .. } = self.owners[owner];
        let row = |job: usize| {
            let it = &self.jobs[job];
            Row { job, status: it.status(), unread: it.cursor..it.output.len() }
        };
        let is_stalled = !is_in_turn && wakes == WAKE_BUDGET;
        Sight {
            rows: history.iter().copied().chain(self.in_slots(owner)).map(row).collect(),
            has_untold_ending: history.iter().any(|&job| self.jobs[job].is_untold()),
            held_back: if is_stalled { self.notices(owner).len() } else { 0 },
        }
    }

    fn select(&self, wanted: impl Fn(&Job) -> bool) -> Vec<usize> {
        (0..self.jobs.len()).filter(|&job| wanted(&self.jobs[job])).collect()
    }

    fn live(&self, owner: usize) -> Vec<usize> {
        self.select(|job| job.owner == owner && job.ending.is_none())
    }

    fn in_slots(&self, owner: usize) -> Vec<usize> {
        self.select(|job| job.owner == owner && job.ending.is_none() && !job.foreground)
    }

    fn notices(&self, owner: usize) -> Vec<usize> {
        self.select(|job| job.owner == owner && job.is_in_inbox && job.is_untold())
    }

    fn is_gone(&self, owner: usize) -> bool {
        self.owners[owner].is_disposed && self.live(owner).is_empty()
    }

    fn require_slot(&self, owner: usize) -> Result<(), Refusal> {
        refuse_if(self.in_slots(owner).len() == LIMIT, Refusal::LimitReached)
    }

    fn take(&mut self, step: Step) -> Answer {
        match step {
            Step::Owner(owner, step) => return self.as_owner(owner, step),
            Step::Producer(job, step) => return self.as_producer(job, step),
            Step::Call { job, by_stranger, call } => return self.call(job, by_stranger, call),
            Step::DropClaims(job) => self.jobs[job].claims = 0,
            Step::ToggleMount => self.is_mounted ^= true,
            Step::Pause => self.now_ms += PAUSE_MS,
        }
        Ok(Reply::Done)
    }

    /// What happens by itself between steps.
    fn catch_up(&mut self) {
        self.now_ms += 1;
        let mut overdue = self.select(|job| job.deadline_ms.is_some_and(|at| at <= self.now_ms));
        overdue.sort_by_key(|&job| self.jobs[job].deadline_ms);
        overdue.into_iter().for_each(|job| self.end(job, Status::Failed));
        for job in &mut self.jobs {
            job.is_announced |= job.is_untold() && job.claims == 0;
            job.is_in_inbox |= job.is_announced && self.is_mounted;
        }
        for owner in 0..OWNERS {
            if self.is_gone(owner) {
                self.owners[owner].history.clear();
            }
        }
    }

    fn as_owner(&mut self, owner: usize, step: OwnerStep) -> Answer {
        match step {
            OwnerStep::Start { foreground } => {
                refuse_if(!self.is_mounted, Refusal::NoController)?;
                refuse_if(self.owners[owner].is_disposed, Refusal::OwnerNotLive)?;
                if !foreground {
                    self.require_slot(owner)?;
                }
                return Ok(self.start(owner, foreground));
            }
            OwnerStep::NextStep => return Ok(self.take_inputs(owner)),
            OwnerStep::NextTurn => return Ok(self.next_turn(owner)),
            OwnerStep::Say => self.owners[owner].said += 1,
            OwnerStep::Dispose => self.dispose(owner),
            OwnerStep::Register => self.owners[owner] = Owner::default(),
        }
        Ok(Reply::Done)
    }

    fn start(&mut self, owner: usize, foreground: bool) -> Reply {
        self.jobs.push(Job { owner, foreground, is_reported: foreground, ..Job::default() });
        Reply::Started(self.jobs.len() - 1)
    }

    fn next_turn(&mut self, owner: usize) -> Reply {
        let has_notices = !self.notices(owner).is_empty();
        let agent = &mut self.owners[owner];
        let is_woken = has_notices && agent.wakes < WAKE_BUDGET;
        agent.wakes += u32::from(is_woken);
        agent.is_in_turn = is_woken || agent.said > 0;
        if agent.is_in_turn { self.take_inputs(owner) } else { Reply::Idle }
    }

    fn take_inputs(&mut self, owner: usize) -> Reply {
        let (said, notices) = (std::mem::take(&mut self.owners[owner].said), self.notices(owner));
        if said > 0 {
            self.owners[owner].wakes = 0;
        }
        notices.iter().for_each(|&job| self.jobs[job].is_reported = true);
        Reply::Inputs { said, notices }
    }

    fn dispose(&mut self, owner: usize) {
        if std::mem::replace(&mut self.owners[owner].is_disposed, true) {
            return;
        }
        self.jobs.iter_mut().for_each(|job| job.is_disposed |= job.owner == owner);
        for job in self.live(owner) {
            if self.kill(job).is_err() {
                self.end(job, Status::Failed);
            }
        }
    }

    fn as_producer(&mut self, job: usize, step: ProducerStep) -> Answer {
        let it = &mut self.jobs[job];
        match step {
            ProducerStep::Append(text) if it.ending.is_none() => it.output += &text,
            ProducerStep::Append(_) => {}
            ProducerStep::RefuseCancel(refuses) => it.refuses_cancel = refuses,
            ProducerStep::Finish(ending) => {
                it.has_lost_producer = true;
                self.end(job, ending.into());
            }
            ProducerStep::HandOver => {
                refuse_if(it.status() != Status::Running, Refusal::NotRunning)?;
                let owner = it.owner;
                if it.foreground {
                    self.require_slot(owner)?;
                }
                self.end(job, Status::Completed);
                return Ok(self.start(owner, false));
            }
        }
        Ok(Reply::Done)
    }

    fn end(&mut self, job: usize, ending: Status) {
        let it = &mut self.jobs[job];
        if it.ending.is_some() {
            return;
        }
        it.is_reported &= !(it.status() == Status::Stopping && ending == Status::Failed);
        it.ending = Some(ending);
        let history = &mut self.owners[it.owner].history;
        if history.len() == self.max_finished {
            history.remove(history.iter().position(|&old| self.jobs[old].is_read).unwrap_or(0));
        }
        history.push(job);
    }

    fn kill(&mut self, job: usize) -> Result<Kill, Refusal> {
        let it = &mut self.jobs[job];
        if it.ending.is_some() {
            return Ok(Kill::AlreadyFinished);
        }
        refuse_if(it.refuses_cancel, Refusal::CancelFailed)?;
        it.deadline_ms.get_or_insert(self.now_ms + STOP_DEADLINE_MS);
        Ok(Kill::Requested)
    }

    fn call(&mut self, job: usize, by_stranger: bool, call: Call) -> Answer {
        let (owner, has_ended) = (self.jobs[job].owner, self.jobs[job].ending.is_some());
        refuse_if(has_ended && !self.owners[owner].history.contains(&job), Refusal::Expired)?;
        refuse_if(by_stranger && call != Call::OperatorKill, Refusal::Foreign)?;
        match call {
            Call::Read => {
                let it = &mut self.jobs[job];
                let from = it.cursor.max(it.output.len().saturating_sub(RING_BYTES));
                let gap = from - std::mem::replace(&mut it.cursor, it.output.len());
                it.is_reported |= has_ended;
                it.is_read = has_ended;
                return Ok(Reply::Read {
                    text: it.output[from..].into(),
                    gap,
                    status: it.status(),
                });
            }
            Call::Kill | Call::OperatorKill => {
                let found = self.kill(job)?;
                self.jobs[job].is_reported |= call == Call::Kill;
                return Ok(Reply::Kill(found));
            }
            Call::Promote => {
                if !has_ended && self.jobs[job].foreground {
                    self.require_slot(owner)?;
                    (self.jobs[job].foreground, self.jobs[job].is_reported) = (false, false);
                }
                return Ok(Reply::Promoted(!has_ended));
            }
            Call::Claim => self.jobs[job].claims += 1,
            Call::Remove => {
                refuse_if(!has_ended, Refusal::StillLive)?;
                self.jobs[job].is_reported = true;
                self.owners[owner].history.retain(|&kept| kept != job);
            }
        }
        Ok(Reply::Done)
    }
}

fn refuse_if(condition: bool, refusal: Refusal) -> Result<(), Refusal> {
    if condition { Err(refusal) } else { Ok(()) }
}
