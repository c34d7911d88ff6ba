//! The rules, with no locks, tasks or callbacks.

mod job;
mod life;
mod restart;

use jobs::{Placement, Status};
use proptest::strategy::{BoxedStrategy, Strategy};
use proptest_state_machine::ReferenceStateMachine;

use self::job::Job;
use crate::step::*;

#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub(crate) max_finished: usize,
    pub(crate) has_store: bool,
    pub(crate) is_store_failing: bool,
    /// The finished jobs, oldest first.
    pub(crate) endings: Vec<usize>,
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
    /// A notice has called for a turn, though it may have been withdrawn since.
    is_called: bool,
    wakes: u32,
    said: usize,
    /// The finished jobs that are kept, oldest first.
    history: Vec<usize>,
    /// The same for foreground jobs, of which no run has enough to lose one.
    attended: Vec<usize>,
}

impl ReferenceStateMachine for Model {
    type State = Self;
    type Transition = Step;

    fn init_state() -> BoxedStrategy<Self> {
        let model = |(max_finished, has_store)| Self {
            max_finished,
            has_store,
            is_store_failing: false,
            endings: Vec::new(),
            answer: Ok(Reply::Done),
            owners: Default::default(),
            jobs: Vec::new(),
            is_mounted: true,
            now_ms: 0,
        };
        (1..5_usize, proptest::bool::ANY).prop_map(model).boxed()
    }

    fn transitions(model: &Self) -> BoxedStrategy<Step> {
        any_step(model.jobs.len())
    }

    fn preconditions(model: &Self, step: &Step) -> bool {
        match *step {
            Step::Owner(owner, OwnerStep::NextStep) => model.owners[owner].is_in_turn,
            Step::Owner(owner, OwnerStep::Register) => model.is_gone(owner),
            // A store learns of a skip only with what follows it, which is not modelled.
            Step::Producer(_, ProducerStep::Skip(_)) if model.has_store => false,
            Step::Producer(job, _) => model.jobs.get(job).is_some_and(|job| !job.has_lost_producer),
            Step::Call { job, .. } | Step::DropClaims(job) => job < model.jobs.len(),
            Step::FailStore(_) => model.has_store,
            Step::Restart { .. } => {
                let is_leaving =
                    |owner: usize| model.owners[owner].is_disposed && !model.is_gone(owner);
                model.has_store && !(0..OWNERS).any(is_leaving)
            }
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

    /// With a store it holds everything, so that a failed write costs no output.
    pub(crate) fn ring_bytes(&self) -> usize {
        if self.has_store { 4096 } else { 8 }
    }

    pub(crate) fn can_persist(&self) -> bool {
        self.has_store && !self.is_store_failing
    }

    pub(crate) fn is_persisted(&self, job: usize) -> bool {
        self.jobs[job].is_persisted
    }

    pub(crate) fn sight(&self, owner: usize) -> Sight {
        let Owner { ref history, ref attended, is_in_turn, is_called, .. } = self.owners[owner];
        let (unlisted, listed): (Vec<_>, Vec<_>) = [history, attended, &self.live(owner)]
            .into_iter()
            .flatten()
            .map(|&job| self.jobs[job].row(job))
            .partition(|row| row.placement == Placement::Foreground);
        let could_wake = |job: &Job| job.notice_budget().is_some_and(|budget| budget > 0);
        let is_idle = !is_in_turn && !is_called;
        Sight {
            listed,
            unlisted: unlisted.into_iter().map(|row| (row.job, row)).collect(),
            untold: history.iter().copied().filter(|&job| self.jobs[job].is_untold()).collect(),
            held_back: self.select(|job| is_idle && job.owner == owner && could_wake(job)),
        }
    }

    fn select(&self, wanted: impl Fn(&Job) -> bool) -> Vec<usize> {
        (0..self.jobs.len()).filter(|&job| wanted(&self.jobs[job])).collect()
    }

    fn live(&self, owner: usize) -> Vec<usize> {
        self.select(|job| job.owner == owner && job.ending.is_none())
    }

    fn notices(&self, owner: usize) -> Vec<usize> {
        self.select(|job| job.owner == owner && job.notice_budget().is_some())
    }

    fn can_wake(&self, owner: usize) -> bool {
        let spent = Some(self.owners[owner].wakes);
        self.notices(owner).into_iter().any(|job| self.jobs[job].notice_budget() > spent)
    }

    fn is_gone(&self, owner: usize) -> bool {
        self.owners[owner].is_disposed && self.live(owner).is_empty()
    }

    fn require_room(&self, owner: usize, placement: Placement) -> Result<(), Refusal> {
        let live = self.live(owner);
        let in_slots =
            live.iter().filter(|&&job| self.jobs[job].placement == Placement::Background);
        let is_full = placement == Placement::Background && in_slots.count() >= LIMIT;
        refuse_if(is_full, Refusal::LimitReached)?;
        refuse_if(live.len() >= MAX_LIVE, Refusal::TooManyLive)
    }

    fn take(&mut self, step: Step) -> Answer {
        match step {
            Step::Owner(owner, step) => return self.as_owner(owner, step),
            Step::Producer(job, step) => return self.as_producer(job, step),
            Step::Call { job, by_stranger, call } => return self.call(job, by_stranger, call),
            Step::DropClaims(job) => self.jobs[job].claims = 0,
            Step::ToggleMount => self.is_mounted ^= true,
            Step::Pause => self.now_ms += PAUSE_MS,
            Step::FailStore(is_failing) => self.is_store_failing = is_failing,
            Step::Restart { is_crash } => {
                if is_crash {
                    self.now_ms += PAUSE_MS - 1;
                    self.catch_up();
                }
                self.restart();
            }
        }
        Ok(Reply::Done)
    }

    /// What happens by itself between steps.
    fn catch_up(&mut self) {
        self.now_ms += 1;
        let mut overdue = self.select(|job| job.deadline_ms.is_some_and(|at| at <= self.now_ms));
        overdue.sort_by_key(|&job| self.jobs[job].deadline_ms);
        overdue.into_iter().for_each(|job| self.end(job, Status::Failed));
        self.jobs.iter_mut().for_each(|job| job.announce(self.is_mounted));
        for owner in 0..OWNERS {
            self.owners[owner].is_called |= !self.owners[owner].is_in_turn && self.can_wake(owner);
            if self.is_gone(owner) {
                self.owners[owner].history.clear();
                self.owners[owner].attended.clear();
            }
        }
    }

    fn as_owner(&mut self, owner: usize, step: OwnerStep) -> Answer {
        match step {
            OwnerStep::Start { foreground, persists } => {
                refuse_if(!self.is_mounted, Refusal::NoController)?;
                refuse_if(self.owners[owner].is_disposed, Refusal::OwnerNotLive)?;
                let placement =
                    if foreground { Placement::Foreground } else { Placement::Background };
                self.require_room(owner, placement)?;
                return Ok(self.start(owner, placement, persists));
            }
            OwnerStep::NextStep => return Ok(self.take_inputs(owner)),
            OwnerStep::NextTurn => return Ok(self.next_turn(owner)),
            OwnerStep::Say => self.owners[owner].said += 1,
            OwnerStep::Dispose => self.dispose(owner),
            OwnerStep::Register => self.owners[owner] = Owner::default(),
        }
        Ok(Reply::Done)
    }

    fn start(&mut self, owner: usize, placement: Placement, persists: bool) -> Reply {
        let is_persisted = persists && self.can_persist();
        let is_reported = placement == Placement::Foreground;
        self.jobs.push(Job { owner, placement, is_reported, is_persisted, ..Job::default() });
        Reply::Started(self.jobs.len() - 1)
    }

    fn next_turn(&mut self, owner: usize) -> Reply {
        let is_woken = self.can_wake(owner);
        let agent = &mut self.owners[owner];
        agent.is_called = false;
        agent.wakes += u32::from(is_woken);
        agent.is_in_turn = is_woken || agent.said > 0;
        if agent.is_in_turn { self.take_inputs(owner) } else { Reply::Idle }
    }

    fn take_inputs(&mut self, owner: usize) -> Reply {
        let (said, notices) = (std::mem::take(&mut self.owners[owner].said), self.notices(owner));
        if said > 0 {
            self.owners[owner].wakes = 0;
        }
        notices.iter().for_each(|&job| self.jobs[job].take_notice());
        let with_kind = |job: usize| (job, self.jobs[job].ending.is_some());
        Reply::Inputs { said, notices: notices.into_iter().map(with_kind).collect() }
    }

    fn dispose(&mut self, owner: usize) {
        if std::mem::replace(&mut self.owners[owner].is_disposed, true) {
            return;
        }
        self.jobs.iter_mut().for_each(|job| job.is_disposed |= job.owner == owner);
        for job in self.live(owner) {
            if self.jobs[job].kill(self.now_ms).is_err() {
                self.end(job, Status::Failed);
            }
        }
    }
}

fn refuse_if(condition: bool, refusal: Refusal) -> Result<(), Refusal> {
    if condition { Err(refusal) } else { Ok(()) }
}
