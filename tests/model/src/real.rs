//! The same steps, taken by the real registry and inboxes.

use std::sync::Arc;
use std::time::Duration;

use jobs::testing::ManualJob;
use jobs::{
    Agent, AgentId, Error, Guard, JobId, JobKind, JobOperator, JobRegistry, JobSpec, JobView,
    Outcome, Result,
};
use jobs_local::LocalRegistry;
use proptest_state_machine::StateMachineTest;
use tokio::runtime::{Builder, Runtime};
use tokio::time::sleep;
use tool_jobs::{Inbox, Input, Toolbox};

use crate::model::Model;
use crate::step::*;

pub(crate) struct Check(Runtime, Real);

impl StateMachineTest for Check {
    type SystemUnderTest = Self;
    type Reference = Model;

    fn init_test(model: &Model) -> Self {
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
        let runtime = runtime.unwrap();
        let real = runtime.block_on(Real::new(model.max_finished)).unwrap();
        Self(runtime, real)
    }

    fn apply(Self(runtime, mut real): Self, model: &Model, step: Step) -> Self {
        runtime.block_on(async {
            assert_eq!(real.take(step, model).await.map_err(refusal), model.answer);
            // On a paused clock this returns once every task has done what it can.
            sleep(Duration::from_millis(1)).await;
            for owner in 0..OWNERS {
                assert_eq!(real.sight(owner).await, model.sight(owner));
            }
        });
        Self(runtime, real)
    }
}

struct Real {
    jobs: Arc<dyn JobRegistry>,
    operator: Arc<dyn JobOperator>,
    mount: Option<Toolbox>,
    owners: Vec<(Arc<Inbox>, Option<Guard>)>,
    producers: Vec<Option<ManualJob>>,
    claims: Vec<(usize, Guard)>,
}

impl Real {
    async fn new(max_finished: usize) -> Result<Self> {
        let mut config = jobs_local::Config::default();
        config.max_concurrent_jobs_per_owner = LIMIT;
        config.max_finished_jobs_per_owner = max_finished;
        config.retain_bytes = RING_BYTES;
        config.stop_deadline_ms = STOP_DEADLINE_MS;
        let backend = LocalRegistry::new(config)?;
        let (operator, jobs) = (backend.operator(), Arc::new(backend));
        let (mount, owners, producers, claims) = Default::default();
        let mut real = Self { jobs, operator, mount, owners, producers, claims };
        real.toggle_mount()?;
        for owner in 0..OWNERS {
            real.owners.push(real.register(owner).await?);
        }
        Ok(real)
    }

    fn toggle_mount(&mut self) -> Result<()> {
        if self.mount.take().is_none() {
            let mut config = tool_jobs::Config::default();
            config.max_consecutive_wakes = WAKE_BUDGET;
            self.mount = Some(Toolbox::attach(self.jobs.clone(), config)?);
        }
        Ok(())
    }

    async fn register(&self, owner: usize) -> Result<(Arc<Inbox>, Option<Guard>)> {
        let inbox = Inbox::new(&AgentId::new(owner.to_string()));
        Ok((inbox.clone(), Some(self.jobs.register_owner(inbox).await?)))
    }

    async fn sight(&self, owner: usize) -> Sight {
        let inbox = &self.owners[owner].0;
        let listing = self.jobs.list(inbox.id().caller(), usize::MAX).await.unwrap();
        let row = |job: &JobView| Row {
            job: index(job.id),
            status: job.status,
            unread: job.output.cursor as usize..job.output.end as usize,
        };
        Sight {
            rows: listing.jobs.iter().map(row).collect(),
            has_untold_ending: !listing.untold.is_empty(),
            held_back: inbox.held_back(),
        }
    }

    async fn take(&mut self, step: Step, model: &Model) -> Result<Reply> {
        match step {
            Step::Owner(owner, step) => return self.as_owner(owner, step).await,
            Step::Producer(job, step) => return self.as_producer(job, step),
            Step::Call { job, by_stranger, call } => {
                let caller = (model.owner_of(job) + usize::from(by_stranger)) % OWNERS;
                return self.call(job, caller, call).await;
            }
            Step::DropClaims(job) => self.claims.retain(|(claimed, _)| *claimed != job),
            Step::ToggleMount => self.toggle_mount()?,
            Step::Pause => sleep(Duration::from_millis(PAUSE_MS)).await,
        }
        Ok(Reply::Done)
    }

    async fn as_owner(&mut self, owner: usize, step: OwnerStep) -> Result<Reply> {
        let (inbox, registration) = &mut self.owners[owner];
        match step {
            OwnerStep::Start { foreground } => {
                let mut spec = spec().owned_by(inbox.id());
                spec.foreground = foreground;
                let producer = ManualJob::start(&*self.jobs, spec).await?;
                return Ok(self.keep(producer));
            }
            OwnerStep::NextStep => return Ok(inputs(inbox.next_step())),
            OwnerStep::NextTurn => return Ok(inbox.try_next_turn().map_or(Reply::Idle, inputs)),
            OwnerStep::Say => inbox.send("go on"),
            OwnerStep::Dispose => *registration = None,
            OwnerStep::Register => self.owners[owner] = self.register(owner).await?,
        }
        Ok(Reply::Done)
    }

    fn keep(&mut self, producer: ManualJob) -> Reply {
        let started = Reply::Started(index(producer.id()));
        self.producers.push(Some(producer));
        started
    }

    fn as_producer(&mut self, job: usize, step: ProducerStep) -> Result<Reply> {
        let producer = self.producers[job].as_ref().unwrap();
        match step {
            ProducerStep::Append(text) => producer.append(text),
            ProducerStep::RefuseCancel(refuses) => producer.refuse_cancellation(refuses),
            ProducerStep::Finish(ending) => {
                producer.finish(ending.into());
                self.producers[job] = None;
            }
            ProducerStep::HandOver => {
                let (starter, mut successor) = ManualJob::starter();
                producer.hand_over(Outcome::completed(), spec(), starter)?;
                return Ok(self.keep(successor.try_recv().unwrap()));
            }
        }
        Ok(Reply::Done)
    }

    async fn call(&mut self, job: usize, caller: usize, call: Call) -> Result<Reply> {
        let (jobs, caller) = (&self.jobs, self.owners[caller].0.id().caller());
        let id = JobId { kind: JobKind::BASH, number: job as u64 + 1 };
        Ok(match call {
            Call::Read => {
                let jobs::Reading { job, text, gap, .. } = jobs.read(caller, id).await?;
                Reply::Read { text, gap: gap as usize, status: job.status }
            }
            Call::Kill => Reply::Kill(jobs.kill(caller, id, None).await?),
            Call::OperatorKill => Reply::Kill(self.operator.kill(id, None).await?),
            Call::Promote => Reply::Promoted(jobs.promote(caller, id).await?),
            Call::Claim => {
                self.claims.push((job, jobs.claim(caller, id).await?));
                Reply::Done
            }
            Call::Remove => jobs.remove(caller, id).await.map(|()| Reply::Done)?,
        })
    }
}

fn spec() -> JobSpec {
    JobSpec::new(JobKind::BASH, "work")
}

fn index(id: JobId) -> usize {
    id.number as usize - 1
}

fn inputs(inputs: Vec<Input>) -> Reply {
    let (mut said, mut notices) = (0, Vec::new());
    for input in inputs {
        match input {
            Input::Human(_) => said += 1,
            Input::Notice(notice) => notices.push(index(notice.job)),
        }
    }
    notices.sort();
    Reply::Inputs { said, notices }
}

fn refusal(error: Error) -> Refusal {
    match error {
        Error::NoController => Refusal::NoController,
        Error::OwnerNotLive(_) => Refusal::OwnerNotLive,
        Error::LimitReached(_) => Refusal::LimitReached,
        Error::Expired(_) => Refusal::Expired,
        Error::Foreign(_) => Refusal::Foreign,
        Error::CancelFailed(..) => Refusal::CancelFailed,
        Error::StillLive(_) => Refusal::StillLive,
        Error::NotRunning(_) => Refusal::NotRunning,
        other => panic!("the model has no such refusal: {other}"),
    }
}
