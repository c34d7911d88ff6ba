//! Stand-ins for tests of plugins, harnesses and backends.

use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::oneshot;

use crate::{
    Agent, Controller, Error, Guard, Hooks, JobHandle, JobRegistry, JobSpec, JobView, Outcome,
    Receipt, Result, Starter,
};

/// A job that a test drives by hand. It dereferences to its [`JobHandle`].
///
/// It ends only when told to, even after a kill. Dropping it first makes it `failed`.
///
/// ```
/// use jobs::testing::{ManualJob, attach_silent_controller};
/// use jobs::{Caller, JobKind, JobSpec, Outcome, Status};
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> jobs::Result<()> {
/// # let jobs = jobs_local::LocalRegistry::shared();
///
/// let _controller = attach_silent_controller(&*jobs);
/// let job = ManualJob::start(&*jobs, JobSpec::new(JobKind::BASH, "by hand")).await?;
/// jobs.kill(Caller::Anonymous, job.id(), Some("enough")).await?;
/// assert!(job.cancellations()[0].ends_with("enough"));
///
/// job.finish(Outcome::killed());
/// let ended = jobs.wait(Caller::Anonymous, job.id(), std::time::Duration::MAX).await?;
/// assert_eq!(ended.status, Status::Killed);
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct ManualJob {
    handle: JobHandle,
    finish: Mutex<Option<oneshot::Sender<Outcome>>>,
    cancel: Arc<Mutex<CancelLog>>,
}

#[derive(Debug, Default)]
struct CancelLog {
    causes: Vec<String>,
    refusing: bool,
}

impl ManualJob {
    /// Starts the job on `jobs`.
    pub async fn start(jobs: &dyn JobRegistry, spec: JobSpec) -> Result<Self> {
        let (starter, job) = Self::starter();
        jobs.start(spec, starter).await?;
        job.await.map_err(|unsent| Error::Backend(unsent.into()))
    }

    /// A starter, and the job that it yields when it is run.
    pub fn starter() -> (Starter, oneshot::Receiver<Self>) {
        let (started, job) = oneshot::channel();
        let starter = Starter::new(|handle| {
            let (finish, outcome) = oneshot::channel();
            let log = Arc::<Mutex<CancelLog>>::default();
            let job = Self { handle, finish: Mutex::new(Some(finish)), cancel: Arc::clone(&log) };
            started.send(job).ok();
            let dropped = |_| Outcome::failed("the manual job was dropped");
            Ok(Hooks::new(async move { outcome.await.unwrap_or_else(dropped) }, move |cause| {
                let mut log = lock(&log);
                log.causes.push(cause.to_owned());
                if log.refusing { Err("the manual job refuses to stop".into()) } else { Ok(()) }
            }))
        });
        (starter, job)
    }

    /// Resolves `done`. The job settles once the registry's task has run. Only the first call counts.
    pub fn finish(&self, outcome: Outcome) {
        if let Some(finish) = lock(&self.finish).take() {
            finish.send(outcome).ok();
        }
    }

    /// The cause given to each call of the cancel hook so far.
    pub fn cancellations(&self) -> Vec<String> {
        lock(&self.cancel).causes.clone()
    }

    /// Makes the cancel hook fail, or succeed again.
    pub fn refuse_cancellation(&self, refusing: bool) {
        lock(&self.cancel).refusing = refusing;
    }
}

impl Deref for ManualJob {
    type Target = JobHandle;

    fn deref(&self) -> &JobHandle {
        &self.handle
    }
}

/// Attaches a global controller that tells nobody anything, so that jobs start without `tool-jobs`.
pub fn attach_silent_controller(jobs: &dyn JobRegistry) -> Guard {
    struct Silent;

    impl Controller for Silent {
        fn announce(&self, _: &dyn Agent, _: &JobView, _: Arc<dyn Receipt>) {}
    }

    jobs.attach_controller(None, Arc::new(Silent))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
