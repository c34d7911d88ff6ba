//! What each rule starts from: a backend with one owner and one global controller.

use std::any::Any;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::LocalBoxFuture;
use jobs::testing::ManualJob;
use jobs::{
    Agent, AgentId, BoxError, Caller, CancellationToken, Change, Error, Guard, JobId, JobKind,
    JobOperator, JobRegistry, JobRegistryExt, JobSpec, JobView, Lane, Notice, Outcome, Scope,
    Status, Watch,
};
use tokio::time::sleep;

use crate::backend::LIMITS;
use crate::heard::{Announcement, Announcements, Events};
use crate::waiting::{PATIENCE, run_until};
use crate::{Backend, Limits};

pub(crate) type Done<T = ()> = Result<T, BoxError>;
pub(crate) type Factory = Rc<dyn Fn(Limits) -> LocalBoxFuture<'static, Done<Backend>>>;

pub(crate) const SLOTS: usize = LIMITS.max_concurrent_jobs_per_owner;
pub(crate) const MAX_LIVE: usize = LIMITS.max_live_jobs_per_owner;
pub(crate) const STOP_DEADLINE: Duration = Duration::from_millis(50);
pub(crate) const FOREVER: Duration = Duration::MAX;

/// Asserts that a call failed with a certain error, and yields the error's message.
macro_rules! refused {
    ($result:expr, $error:pat) => {
        match $result {
            Err(error @ $error) => error.to_string(),
            other => panic!("expected {}, but got {other:?}", stringify!($error)),
        }
    };
}
pub(crate) use refused;

pub(crate) struct Rig {
    pub(crate) registration: Option<Guard>,
    pub(crate) attachment: Option<Guard>,
    pub(crate) jobs: Arc<dyn JobRegistry>,
    pub(crate) operator: Arc<dyn JobOperator>,
    pub(crate) owner: AgentId,
    pub(crate) controller: Arc<Announcements>,
    pub(crate) events: Arc<Events>,
    pub(crate) factory: Factory,
    pub(crate) limits: Limits,
    prober: (AgentId, Arc<Announcements>),
    _kept: Vec<Box<dyn Any>>,
}

impl Rig {
    pub(crate) async fn new(factory: Factory, mut limits: Limits, within: &Path) -> Done<Self> {
        limits.dir = tempfile::tempdir_in(within)?.keep();
        let backend = factory(limits.clone()).await?;
        Self::over(backend, factory, limits).await
    }

    /// Drops the backend, and opens it again as the next host would.
    pub(crate) async fn restart(self) -> Done<Self> {
        let (factory, limits) = (self.factory.clone(), self.limits.clone());
        drop(self);
        // No event says when a dropped backend has let go of its storage.
        let began = Instant::now();
        loop {
            match factory(limits.clone()).await {
                Err(_) if began.elapsed() < PATIENCE => sleep(Duration::from_millis(5)).await,
                opened => return Self::over(opened?, factory, limits).await,
            }
        }
    }

    async fn over(backend: Backend, factory: Factory, limits: Limits) -> Done<Self> {
        let Backend { registry: jobs, operator, kept } = backend;
        let events = Arc::<Events>::default();
        jobs.subscribe(None, events.clone()).keep();
        let (owner, controller) = (AgentId::new("owner"), Arc::<Announcements>::default());
        let prober = (AgentId::new("prober"), Arc::<Announcements>::default());
        jobs.attach_controller(Some(prober.0.scope()), prober.1.clone()).keep();
        jobs.register_owner(agent(&prober.0)).await?.keep();
        Ok(Self {
            registration: Some(jobs.register_owner(agent(&owner)).await?),
            attachment: Some(jobs.attach_controller(None, controller.clone())),
            jobs,
            operator,
            owner,
            controller,
            events,
            factory,
            limits,
            prober,
            _kept: kept,
        })
    }

    /// A fresh rig whose stop deadline is [`STOP_DEADLINE`].
    pub(crate) async fn with_short_deadline(self) -> Done<Self> {
        let stop_deadline_ms = STOP_DEADLINE.as_millis().try_into()?;
        self.with(Limits { stop_deadline_ms, ..LIMITS.clone() }).await
    }

    /// A fresh rig with other limits.
    pub(crate) async fn with(self, limits: Limits) -> Done<Self> {
        let beside = self.limits.dir.parent().ok_or("a backend's directory has a parent")?;
        Self::new(self.factory, limits, beside).await
    }

    /// Runs another owner's job from its start to its removal. What the backend had left to do
    /// before has then had its turn, so a rule can see that it did nothing.
    pub(crate) async fn probe(&self) {
        let (prober, controller) = &self.prober;
        let probe = async {
            let spec = JobSpec::new(JobKind::register("probe")?, "probe").owned_by(prober);
            let id = self.jobs.spawn(spec, async |_, _| Ok(Outcome::completed())).await?;
            controller.ending_of(id).await;
            self.jobs.remove(prober.caller(), id).await
        };
        match probe.await {
            Ok(()) | Err(Error::ShutDown | Error::OwnerNotLive(_)) => {}
            Err(error) => panic!("a job that does nothing could not be run: {error}"),
        }
    }

    /// Asserts that `call` is still waiting after a [probe](Self::probe).
    pub(crate) async fn assert_waits(&self, call: impl Future) {
        run_until(call, self.probe()).await;
    }

    /// Runs `call`, which must go on waiting, until it has asked `job` to stop.
    pub(crate) async fn until_stopping(&self, call: impl Future, job: &ManualJob) {
        run_until(call, self.events.when(job.id(), Change::Stopping)).await;
    }

    pub(crate) fn caller(&self) -> Caller<'_> {
        self.owner.caller()
    }

    /// Registers a further owner, for good.
    pub(crate) async fn register(&self, id: AgentId) -> Done<AgentId> {
        self.jobs.register_owner(agent(&id)).await?.keep();
        Ok(id)
    }

    pub(crate) fn spec(&self) -> JobSpec {
        unowned().owned_by(&self.owner)
    }

    pub(crate) async fn start(&self) -> jobs::Result<ManualJob> {
        self.start_as(self.spec()).await
    }

    pub(crate) async fn start_as(&self, spec: JobSpec) -> jobs::Result<ManualJob> {
        ManualJob::start(&*self.jobs, spec).await
    }

    /// Starts as many jobs as an owner has slots.
    pub(crate) async fn fill(&self, spec: impl Fn() -> JobSpec) -> Done<Vec<ManualJob>> {
        let mut jobs = Vec::new();
        for _ in 0..SLOTS {
            jobs.push(self.start_as(spec()).await?);
        }
        Ok(jobs)
    }

    /// Ends a job, and returns it as it is once the backend has done all that follows from that.
    pub(crate) async fn finish(&self, job: &ManualJob, outcome: Outcome) -> Done<JobView> {
        job.finish(outcome);
        self.ending(job.id()).await
    }

    pub(crate) async fn ending(&self, id: JobId) -> Done<JobView> {
        let ended = self.operator.watch(id, Watch::Ending).await?;
        self.probe().await;
        Ok(ended)
    }

    /// Runs a job that prints `output` and completes.
    pub(crate) async fn run(&self, spec: JobSpec, output: &str) -> Done<JobId> {
        let job = self.start_as(spec).await?;
        job.append(output);
        Ok(self.finish(&job, Outcome::completed()).await?.id)
    }

    pub(crate) async fn status(&self, id: JobId) -> Done<Status> {
        Ok(self.operator.get(id).await?.status)
    }

    pub(crate) async fn read(&self, id: JobId) -> Done<String> {
        Ok(self.jobs.read(self.caller(), id).await?.text)
    }

    pub(crate) async fn listed(&self, caller: Caller<'_>) -> Done<Vec<JobId>> {
        Ok(ids(&self.jobs.list(caller, usize::MAX).await?.jobs))
    }

    /// Waits for the global controller to be told of this ending.
    pub(crate) async fn notice(&self, id: JobId) -> Announcement {
        self.controller.ending_of(id).await
    }

    /// Asserts that the global controller is told of these jobs, and of no more.
    pub(crate) async fn assert_announced(&self, expected: &[JobId]) {
        self.assert_told(&self.controller, expected).await;
    }

    pub(crate) async fn assert_told(&self, controller: &Announcements, expected: &[JobId]) {
        controller.at_least(expected.len()).await;
        self.probe().await;
        assert_eq!(Vec::from_iter(controller.all().iter().map(|heard| heard.job.id)), expected);
    }

    /// Asserts that no job is left, and that none was announced.
    pub(crate) async fn assert_left_no_trace(&self) -> Done {
        assert_eq!(self.operator.list().await?, []);
        self.assert_announced(&[]).await;
        Ok(())
    }

    pub(crate) fn attach(&self, scope: Option<Scope>) -> (Arc<Announcements>, Guard) {
        let controller = Arc::<Announcements>::default();
        (controller.clone(), self.jobs.attach_controller(scope, controller))
    }

    pub(crate) fn subscribe(&self, scope: Option<Scope>) -> (Arc<Events>, Guard) {
        let events = Arc::<Events>::default();
        (events.clone(), self.jobs.subscribe(scope, events))
    }
}

pub(crate) fn unowned() -> JobSpec {
    JobSpec::new(JobKind::BASH, "work")
}

pub(crate) fn ids(jobs: &[JobView]) -> Vec<JobId> {
    jobs.iter().map(|job| job.id).collect()
}

#[track_caller]
pub(crate) fn assert_detail(job: &JobView, parts: &[&str]) {
    let detail = job.detail.as_deref().unwrap_or_default();
    assert!(parts.iter().all(|part| detail.contains(part)), "{detail:?} lacks one of {parts:?}");
}

/// Starts a job that ends as soon as it is cancelled, and yields a token that says when it was.
pub(crate) async fn start_obedient(
    jobs: &dyn JobRegistry,
    spec: JobSpec,
) -> jobs::Result<CancellationToken> {
    let token = CancellationToken::new();
    let cancelled = token.clone();
    let obey = async move |_, cancel: CancellationToken| {
        cancel.cancelled().await;
        cancelled.cancel();
        Ok(Outcome::killed())
    };
    jobs.spawn(spec, obey).await.and(Ok(token))
}

pub(crate) fn agent(id: &AgentId) -> Arc<dyn Agent> {
    struct Deaf(AgentId);

    impl Agent for Deaf {
        fn id(&self) -> &AgentId {
            &self.0
        }

        fn deliver(&self, _: Notice) -> Lane {
            Lane::Inject
        }
    }

    Arc::new(Deaf(id.clone()))
}
