//! Work that ends when a test says so.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use jobs::{BoxError, Hooks, JobHandle, Outcome, Reclaim, Reclaimer, Starter};
use tokio::sync::oneshot;

use crate::explore::let_others_run;

/// What a cancel hook does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnCancel {
    Stop,
    Ignore,
    Fail,
    /// Fails the first time, and stops the second.
    FailOnce,
}

/// Its own locks are the real ones, unseen by shuttle, so none is held where threads can switch.
pub struct Producer {
    on_cancel: OnCancel,
    cancels: AtomicUsize,
    finish: Mutex<Option<oneshot::Sender<Outcome>>>,
    /// The second lives as long as `done` does.
    begun: OnceLock<(JobHandle, Weak<()>)>,
}

impl Producer {
    pub fn new(on_cancel: OnCancel) -> Arc<Self> {
        let (cancels, finish, begun) = Default::default();
        Arc::new(Self { on_cancel, cancels, finish, begun })
    }

    pub fn starter(self: &Arc<Self>) -> Starter {
        let this = Arc::clone(self);
        Starter::new(move |handle| {
            let ((finish, outcome), working) = (oneshot::channel(), Arc::new(()));
            *this.finish.lock().unwrap() = Some(finish);
            this.begun.set((handle, Arc::downgrade(&working))).unwrap();
            let_others_run();
            let done = async move {
                let _working = working;
                outcome.await.unwrap_or_else(Outcome::failed)
            };
            Ok(Hooks::new(done, move |_cause| this.cancel()))
        })
    }

    fn cancel(&self) -> Result<(), BoxError> {
        // An empty write takes the job's lock, so it deadlocks if the registry holds that.
        self.append("");
        match (self.on_cancel, self.cancels.fetch_add(1, SeqCst)) {
            (OnCancel::Fail, _) | (OnCancel::FailOnce, 0) => return Err("it refuses".into()),
            (OnCancel::Stop | OnCancel::FailOnce, _) => self.finish(Outcome::killed()),
            (OnCancel::Ignore, _) => {}
        }
        Ok(())
    }

    /// Resolves `done`. Only the first call counts.
    pub fn finish(&self, outcome: Outcome) {
        let finish = self.finish.lock().unwrap().take();
        if let Some(finish) = finish {
            finish.send(outcome).ok();
        }
    }

    pub fn complete(&self) {
        self.finish(Outcome::completed());
    }

    pub fn has_begun(&self) -> bool {
        self.begun.get().is_some()
    }

    pub fn was_cancelled(&self) -> bool {
        self.cancels.load(SeqCst) > 0
    }

    pub fn is_working(&self) -> bool {
        self.begun.get().is_some_and(|(_, working)| working.strong_count() > 0)
    }
}

impl Deref for Producer {
    type Target = JobHandle;

    fn deref(&self) -> &JobHandle {
        &self.begun.get().expect("the starter has run").0
    }
}

/// Finds persisted work still running.
pub struct StillAtWork;

impl Reclaimer for StillAtWork {
    fn name(&self) -> &str {
        "races"
    }

    fn reclaim(&self, _: Reclaim) -> Starter {
        Producer::new(OnCancel::Stop).starter()
    }
}
