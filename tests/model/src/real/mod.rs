//! The same steps, taken by the real registry and inboxes.

mod restart;

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use jobs::testing::ManualJob;
use jobs::{
    Agent, AgentId, Alert, Error, Fact, Facts, Guard, JobId, JobKind, JobOperator, JobRegistry,
    JobSpec, JobView, NoticeKind, Outcome, Placement, Result, Starter,
};
use jobs_local::{LocalRegistry, Recovery};
use proptest_state_machine::StateMachineTest;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio::time::sleep;
use tool_jobs::{Inbox, Input, Toolbox};

use self::restart::Found;
use crate::model::Model;
use crate::step::*;
use crate::store::MemoryStore;

#[derive(serde::Serialize, serde::Deserialize)]
struct Score(u8);

impl Fact for Score {
    const NAME: &'static str = "score";
}

pub(crate) struct Check(Runtime, Real);

impl StateMachineTest for Check {
    type SystemUnderTest = Self;
    type Reference = Model;

    fn init_test(model: &Model) -> Self {
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
        let runtime = runtime.unwrap();
        let real =
            runtime.block_on(Real::new(model, model.has_store.then(Default::default), 0)).unwrap();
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
    jobs: Arc<LocalRegistry>,
    store: Option<MemoryStore>,
    operator: Arc<dyn JobOperator>,
    mount: Option<Toolbox>,
    owners: Vec<(Arc<Inbox>, Guard)>,
    producers: Vec<Option<ManualJob>>,
    claims: Vec<(usize, Guard)>,
}

impl Real {
    async fn new(model: &Model, store: Option<MemoryStore>, jobs_so_far: usize) -> Result<Self> {
        let mut config = jobs_local::Config::default();
        config.max_concurrent_jobs_per_owner = LIMIT;
        config.max_finished_jobs_per_owner = model.max_finished;
        config.max_live_jobs_per_owner = MAX_LIVE;
        config.retain_bytes = model.ring_bytes();
        config.stop_deadline_ms = STOP_DEADLINE_MS;
        let found = Found::default();
        let recovery = Recovery::default().reclaim_with(found.clone());
        let backend = match store.clone() {
            Some(store) => LocalRegistry::with_store(config, store, recovery)?,
            None => {
                config.spill_bytes_total = 0;
                LocalRegistry::new(config)?
            }
        };
        let (operator, jobs) = (backend.operator(), Arc::new(backend));
        let (mount, owners, claims) = Default::default();
        let producers = (0..jobs_so_far).map(|_| None).collect();
        let mut real = Self { jobs, store, operator, mount, owners, producers, claims };
        for owner in 0..OWNERS {
            real.owners.push(real.register(owner).await?);
        }
        for producer in found.take() {
            let job = index(producer.id());
            real.producers[job] = Some(producer);
        }
        real.toggle_mount()?;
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

    async fn register(&self, owner: usize) -> Result<(Arc<Inbox>, Guard)> {
        let inbox = Inbox::new(&AgentId::new(owner.to_string()));
        let registration = self.jobs.register_owner(inbox.clone()).await?;
        // As if a person had spoken. When spent wakes are saved is not modelled.
        inbox.resume(0);
        Ok((inbox, registration))
    }

    async fn sight(&self, owner: usize) -> Sight {
        let inbox = &self.owners[owner].0;
        let listing = self.jobs.list(inbox.id().caller(), usize::MAX).await.unwrap();
        let mut unlisted = self.operator.list().await.unwrap();
        unlisted.retain(|job| job.placement == Placement::Foreground);
        unlisted.retain(|job| job.owner.as_ref() == Some(inbox.id().session()));
        let mut held_back = Vec::from_iter(inbox.held_back_jobs().into_iter().map(index));
        held_back.sort_unstable();
        Sight {
            listed: listing.jobs.iter().map(row).collect(),
            unlisted: unlisted.iter().map(|job| (index(job.id), row(job))).collect(),
            untold: listing.untold.into_iter().map(index).collect(),
            held_back,
        }
    }

    async fn take(&mut self, step: Step, model: &Model) -> Result<Reply> {
        match step {
            Step::Owner(owner, step) => return self.as_owner(owner, step, model).await,
            Step::Producer(job, step) => return self.as_producer(job, step, model),
            Step::Call { job, by_stranger, call } => {
                let caller = (model.owner_of(job) + usize::from(by_stranger)) % OWNERS;
                return self.call(job, caller, call).await;
            }
            Step::DropClaims(job) => self.claims.retain(|(claimed, _)| *claimed != job),
            Step::ToggleMount => self.toggle_mount()?,
            Step::FailStore(fails) => {
                self.store.as_ref().unwrap().contents().refusals =
                    if fails { usize::MAX } else { 0 }
            }
            Step::Restart { is_crash } => self.restart(is_crash, model).await?,
            Step::Pause => sleep(Duration::from_millis(PAUSE_MS)).await,
        }
        Ok(Reply::Done)
    }

    async fn as_owner(&mut self, owner: usize, step: OwnerStep, model: &Model) -> Result<Reply> {
        let inbox = &self.owners[owner].0;
        match step {
            OwnerStep::Start { foreground, persists } => {
                let mut spec = spec().owned_by(inbox.id());
                spec.foreground = foreground;
                let (starter, mut producer) = starter(persists && model.can_persist());
                self.jobs.start(spec, starter).await?;
                return Ok(self.keep(producer.try_recv().unwrap()));
            }
            OwnerStep::NextStep => return Ok(inputs(inbox.next_step())),
            OwnerStep::NextTurn => return Ok(inbox.try_next_turn().map_or(Reply::Idle, inputs)),
            OwnerStep::Say => inbox.send("go on"),
            OwnerStep::Dispose => drop(self.jobs.dispose_owner(inbox.id()).now_or_never()),
            OwnerStep::Register => self.owners[owner] = self.register(owner).await?,
        }
        Ok(Reply::Done)
    }

    fn keep(&mut self, producer: ManualJob) -> Reply {
        let started = Reply::Started(index(producer.id()));
        self.producers.push(Some(producer));
        started
    }

    fn as_producer(&mut self, job: usize, step: ProducerStep, model: &Model) -> Result<Reply> {
        let producer = self.producers[job].as_ref().unwrap();
        match step {
            ProducerStep::Append(text) => producer.append(text),
            ProducerStep::Skip(len) => producer.skip(len as u64),
            ProducerStep::SetScore(Some(score)) => producer.set_fact(&Score(score)),
            ProducerStep::SetScore(None) => producer.set_facts(Facts::default().without::<Score>()),
            ProducerStep::Alert(Raise { topic, why, output_at }) => {
                let mut alert = Alert::new(why).about(topic);
                alert.output_at = output_at.map(|offset| offset as u64);
                producer.alert(alert);
            }
            ProducerStep::WithdrawAlert(topic) => producer.withdraw_alert(topic),
            ProducerStep::RefuseCancel(refuses) => producer.refuse_cancellation(refuses),
            ProducerStep::Finish(ending, score) => {
                let with_score = |outcome: Outcome, score| outcome.with_fact(&Score(score));
                producer.finish(score.into_iter().fold(ending.into(), with_score));
                self.producers[job] = None;
            }
            ProducerStep::HandOver => {
                let (starter, mut successor) =
                    starter(model.is_persisted(job) && model.can_persist());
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
            Call::ShowOneByte => {
                let jobs::Offsets { cursor, end } = jobs.get(caller, id).await?.output;
                let shown = jobs::Seen::output(cursor..end.min(cursor + 1));
                assert!(jobs.acknowledge(caller, id, shown).await?);
                Reply::Done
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

fn starter(persists: bool) -> (Starter, oneshot::Receiver<ManualJob>) {
    let (manual, producer) = ManualJob::starter();
    let starter = Starter::new(move |job| {
        if persists {
            job.persist("model", "ticket")?.ok_or("it was not persisted")?;
        }
        manual.run(job)
    });
    (starter, producer)
}

fn index(id: JobId) -> usize {
    id.number as usize - 1
}

fn row(job: &JobView) -> Row {
    Row {
        job: index(job.id),
        status: job.status,
        placement: job.placement,
        unread: job.output.cursor as usize..job.output.end as usize,
        alert: job.alert.as_deref().map(str::to_owned),
        score: job.facts.get().map(|Score(score)| score),
    }
}

fn inputs(inputs: Vec<Input>) -> Reply {
    let (mut said, mut notices) = (0, Vec::new());
    for input in inputs {
        match input {
            Input::Human(_) => said += 1,
            Input::Notice(notice) => {
                notices.push((index(notice.job), notice.kind != NoticeKind::Alert))
            }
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
        Error::TooManyLive(_) => Refusal::TooManyLive,
        Error::Expired(_) => Refusal::Expired,
        Error::Foreign(_) => Refusal::Foreign,
        Error::CancelFailed(..) => Refusal::CancelFailed,
        Error::StillLive(_) => Refusal::StillLive,
        Error::NotRunning(_) => Refusal::NotRunning,
        other => panic!("the model has no such refusal: {other}"),
    }
}
