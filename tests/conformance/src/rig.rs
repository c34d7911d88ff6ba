//! What each rule starts from: a backend with one owner and one global controller.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use jobs::testing::ManualJob;
use jobs::{
    Agent, AgentId, BoxError, Caller, Change, Controller, Guard, JobId, JobKind, JobOperator,
    JobRegistry, JobSpec, JobView, Lane, Listener, Notice, Outcome, Receipt, Scope, Status, Watch,
};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::backend::LIMITS;
use crate::{Backend, Limits};

pub(crate) type Done<T = ()> = Result<T, BoxError>;
pub(crate) type Factory = Rc<dyn Fn(Limits) -> LocalBoxFuture<'static, Done<Backend>>>;

pub(crate) const SLOTS: usize = LIMITS.max_concurrent_jobs_per_owner;
pub(crate) const STOP_DEADLINE: Duration = Duration::from_millis(LIMITS.stop_deadline_ms);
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
    pub(crate) factory: Factory,
    _kept: Vec<Box<dyn Any>>,
}

impl Rig {
    pub(crate) async fn new(factory: Factory) -> Done<Self> {
        let Backend { registry: jobs, operator, kept } = factory(LIMITS).await?;
        let (owner, controller) = (AgentId::new("owner"), Arc::<Announcements>::default());
        let registration = Some(jobs.register_owner(agent(&owner)).await?);
        let attachment = Some(jobs.attach_controller(None, controller.clone()));
        Ok(Self {
            registration,
            attachment,
            jobs,
            operator,
            owner,
            controller,
            factory,
            _kept: kept,
        })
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
        quiesce().await;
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

    pub(crate) async fn announced(&self) -> Vec<JobId> {
        self.controller.ids().await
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

/// Lets every task run as far as it can. The paused clock moves only once they have.
pub(crate) async fn quiesce() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

/// Runs `call` until it can get no further, and says whether it is still waiting then.
pub(crate) async fn is_pending(call: impl Future) -> bool {
    tokio::time::timeout(Duration::from_millis(1), call).await.is_err()
}

/// Makes a call from inside a callback. It hangs if the backend holds a lock that the call needs.
pub(crate) fn call_back<T: Send>(call: impl Future<Output = T> + Send) -> T {
    let runtime = Handle::current();
    thread::scope(|threads| joined(threads.spawn(|| runtime.block_on(call))))
}

/// Makes `count` calls at once, each from a thread of its own.
pub(crate) fn race<T: Send>(count: usize, call: impl AsyncFn(usize) -> T + Sync) -> Vec<T> {
    let (runtime, start) = (Handle::current(), std::sync::Barrier::new(count));
    let racer = |index| {
        start.wait();
        runtime.block_on(call(index))
    };
    thread::scope(|threads| {
        let racers = Vec::from_iter((0..count).map(|index| threads.spawn(move || racer(index))));
        racers.into_iter().map(joined).collect()
    })
}

fn joined<T>(thread: thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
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

#[derive(Clone)]
pub(crate) struct Announcement {
    pub(crate) owner: AgentId,
    pub(crate) job: JobView,
    pub(crate) receipt: Arc<dyn Receipt>,
}

/// A controller that keeps what it is given.
#[derive(Default)]
pub(crate) struct Announcements(Mutex<Vec<Announcement>>);

impl Announcements {
    pub(crate) async fn ids(&self) -> Vec<JobId> {
        quiesce().await;
        self.0.lock().iter().map(|announcement| announcement.job.id).collect()
    }

    #[track_caller]
    pub(crate) fn last(&self) -> Announcement {
        self.0.lock().last().cloned().expect("an ending should have been announced")
    }
}

impl Controller for Announcements {
    fn announce(&self, owner: &dyn Agent, job: &JobView, receipt: Arc<dyn Receipt>) {
        self.0.lock().push(Announcement { owner: owner.id().clone(), job: job.clone(), receipt });
    }
}

/// Any closure as a controller.
pub(crate) struct OnAnnounce<F>(pub(crate) F);

impl<F: Fn(&JobView) + Send + Sync + 'static> Controller for OnAnnounce<F> {
    fn announce(&self, _: &dyn Agent, job: &JobView, _: Arc<dyn Receipt>) {
        self.0(job);
    }
}

/// A listener that keeps what it is given.
#[derive(Default)]
pub(crate) struct Events(pub(crate) Mutex<Vec<(Change, JobView)>>);

impl Events {
    pub(crate) fn of(&self, id: JobId) -> Vec<Change> {
        self.0.lock().iter().filter(|(_, job)| job.id == id).map(|&(change, _)| change).collect()
    }
}

impl Listener for Events {
    fn on_change(&self, change: Change, job: &JobView) {
        self.0.lock().push((change, job.clone()));
    }
}
