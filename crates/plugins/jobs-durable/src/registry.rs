//! The public face: `jobs-local`'s answers, with the store kept in step.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use jobs::{
    Agent, AgentId, Caller, Chunk, Controller, Error, Guard, JobId, JobOperator, JobRegistry,
    JobSpec, JobView, Kill, Lane, Listener, Listing, Notice, Receipt, Result, Scope, Seen, Starter,
    Watch, async_trait,
};
use jobs_local::LocalRegistry;

use crate::directory::{Directory, Locks};
use crate::keeper::Keeper;
use crate::store::Store;
use crate::{Options, StoreError};

/// The files serve all but the latest output. This much still shows when the disk is full.
const MAX_RING_BYTES: usize = 16 * 1024;

/// A [`JobRegistry`] over a directory, which one process can have open at a time.
///
/// Dropping it, or an owner's guard, only *detaches*: persisted jobs go on, and every record stays
/// for the next host. [`dispose_owner`](JobRegistry::dispose_owner) and
/// [`shutdown`](JobRegistry::shutdown) end the jobs and delete their records.
pub struct DurableRegistry {
    keeper: Arc<Keeper>,
}

impl DurableRegistry {
    /// Opens or creates the store in `dir` as its host. See [`StoreError`] for the refusals.
    pub async fn open(dir: &Path, options: Options) -> Result<Self> {
        options.limits.validate()?;
        options.config.validate()?;
        let directory = Directory(std::path::absolute(dir).map_err(StoreError::Io)?);
        let locks = directory.lock_as_host().await?;
        // Jobs' files without a database are a damaged store, which a new one would wipe.
        if !directory.outputs().is_dir() && !directory.homes().is_dir() {
            Store::create_if_missing(&directory.database())?;
        }
        Self::load(directory, locks, options, false).await
    }

    /// Opens a store whose host is away, with all its sessions' jobs, for an [operator](Self::operator).
    ///
    /// A host that comes meanwhile waits, so keep it short. A visit tells no owner anything, evicts
    /// nothing, and does not renew the time that the jobs have left.
    pub async fn visit(dir: &Path, mut options: Options) -> Result<Self> {
        let limits = &mut options.limits;
        (limits.max_finished_jobs_per_owner, limits.finished_memory_bytes) =
            (usize::MAX, usize::MAX);
        limits.spill_bytes_total = u64::MAX;
        let directory = Directory(std::path::absolute(dir).map_err(StoreError::Io)?);
        let locks = directory.lock_as_visitor().await?;
        let registry = Self::load(directory, locks, options, true).await?;
        for session in registry.keeper.with_store(Store::sessions)? {
            registry.register_owner(Arc::new(Absent(AgentId::new(session)))).await?.keep();
        }
        Ok(registry)
    }

    async fn load(
        directory: Directory,
        locks: Locks,
        options: Options,
        is_visit: bool,
    ) -> Result<Self> {
        let store = Store::open(&directory.database())?;
        let mut limits = options.limits.clone();
        (limits.spill_dir, limits.retain_bytes) = (None, limits.retain_bytes.min(MAX_RING_BYTES));
        let memory = LocalRegistry::new(limits)?;
        let registry =
            Self { keeper: Keeper::new(memory, directory, options, is_visit, (store, locks)) };
        registry.keeper.recover_totals()?;
        registry.keeper.recover(None).await?;
        Ok(registry)
    }

    /// The view of the unowned jobs and of all registered owners' jobs.
    pub fn operator(&self) -> Arc<dyn JobOperator> {
        Arc::new(Operator {
            memory: self.keeper.memory.operator(),
            keeper: Arc::clone(&self.keeper),
        })
    }

    /// Lets go of the store and the persisted jobs, and waits for the other jobs to stop.
    pub async fn detach(&self) {
        self.keeper.close();
        self.memory().shutdown().await.ok();
    }

    fn memory(&self) -> &LocalRegistry {
        &self.keeper.memory
    }
}

#[async_trait]
impl JobRegistry for DurableRegistry {
    async fn start(&self, mut spec: JobSpec, starter: Starter) -> Result<JobId> {
        let starter = self.keeper.wrap(&mut spec, starter, None);
        self.memory().start(spec, starter).await
    }

    async fn promote(&self, caller: Caller<'_>, id: JobId) -> Result<bool> {
        self.memory().promote(caller, id).await
    }

    async fn list(&self, caller: Caller<'_>, max_finished: usize) -> Result<Listing> {
        self.memory().list(caller, max_finished).await
    }

    async fn get(&self, caller: Caller<'_>, id: JobId) -> Result<JobView> {
        self.memory().get(caller, id).await
    }

    async fn read_at(
        &self,
        caller: Caller<'_>,
        id: JobId,
        offset: u64,
        max_bytes: usize,
    ) -> Result<Chunk> {
        self.keeper.fill_gap(
            id,
            self.memory().read_at(caller, id, offset, max_bytes).await?,
            max_bytes,
        )
    }

    async fn watch(&self, caller: Caller<'_>, id: JobId, until: Watch) -> Result<JobView> {
        self.memory().watch(caller, id, until).await
    }

    async fn vitals(
        &self,
        caller: Caller<'_>,
        id: JobId,
        min_silence: std::time::Duration,
    ) -> Result<Option<jobs::Vitals>> {
        self.memory().vitals(caller, id, min_silence).await
    }

    async fn set_facts(&self, caller: Caller<'_>, id: JobId, facts: jobs::Facts) -> Result<()> {
        self.memory().set_facts(caller, id, facts).await
    }

    async fn alert(&self, caller: Caller<'_>, id: JobId, alert: jobs::Alert) -> Result<()> {
        self.memory().alert(caller, id, alert).await
    }

    async fn claim(&self, caller: Caller<'_>, id: JobId) -> Result<Guard> {
        self.memory().claim(caller, id).await
    }

    async fn acknowledge(&self, caller: Caller<'_>, id: JobId, seen: Seen) -> Result<bool> {
        let is_current = self.memory().acknowledge(caller, id, seen).await?;
        // What a released job shows is not its true state, and reading it would go unrecorded.
        self.keeper.entry(id).ok_or(Error::ShutDown)?;
        self.keeper.save(id);
        Ok(is_current)
    }

    async fn kill(&self, caller: Caller<'_>, id: JobId, reason: Option<&str>) -> Result<Kill> {
        let kill = self.memory().kill(caller, id, reason).await?;
        self.keeper.confirm_later(id);
        Ok(kill)
    }

    async fn remove(&self, caller: Caller<'_>, id: JobId) -> Result<()> {
        self.memory().remove(caller, id).await
    }

    fn subscribe(&self, scope: Option<Scope>, listener: Arc<dyn Listener>) -> Guard {
        self.memory().subscribe(scope, listener)
    }

    fn attach_controller(&self, scope: Option<Scope>, controller: Arc<dyn Controller>) -> Guard {
        let keeper = Arc::downgrade(&self.keeper);
        self.memory().attach_controller(scope, Arc::new(Confirming { inner: controller, keeper }))
    }

    async fn register_owner(&self, agent: Arc<dyn Agent>) -> Result<Guard> {
        let id = agent.id().clone();
        self.memory().register_owner(agent).await?.keep();
        let (keeper, owner) = (Arc::downgrade(&self.keeper), Arc::new(id.clone()));
        self.keeper.registrations.insert(id.session().clone(), Arc::clone(&owner));
        let guard = Guard::new(move || {
            let is_this_one = |_: &_, current: &_| Arc::ptr_eq(current, &owner);
            if let Some(keeper) = keeper.upgrade()
                && keeper.registrations.remove_if(owner.session(), is_this_one).is_some()
            {
                keeper.release(|leaving| leaving == Some(&owner));
                keeper.memory.dispose_owner(&owner).now_or_never();
            }
        });
        self.keeper.recover(Some(&id)).await?;
        Ok(guard)
    }

    async fn dispose_owner(&self, owner: &AgentId) -> Result<()> {
        self.keeper.registrations.remove_if(owner.session(), |_, current| **current == *owner);
        self.memory().dispose_owner(owner).await
    }

    async fn shutdown(&self) -> Result<()> {
        self.keeper.registrations.clear();
        self.memory().shutdown().await
    }
}

impl Drop for DurableRegistry {
    fn drop(&mut self) {
        // The first poll begins all there is to do.
        self.detach().now_or_never();
    }
}

impl fmt::Debug for DurableRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DurableRegistry").field(&self.keeper.directory.0).finish()
    }
}

/// A controller, or a receipt that it was given, whose tellings reach the store.
struct Confirming<T> {
    inner: T,
    keeper: Weak<Keeper>,
}

impl Controller for Confirming<Arc<dyn Controller>> {
    fn announce(&self, owner: &dyn Agent, job: &JobView, receipt: Arc<dyn Receipt>) {
        // Its true ending is the next host's to tell.
        if self.keeper.upgrade().is_none_or(|keeper| keeper.has_released(job.id)) {
            return;
        }
        let receipt = Confirming { inner: (job.id, receipt), keeper: self.keeper.clone() };
        self.inner.announce(owner, job, Arc::new(receipt));
    }
}

impl Receipt for Confirming<(JobId, Arc<dyn Receipt>)> {
    fn is_reported(&self) -> bool {
        self.inner.1.is_reported()
    }

    fn report(&self) -> bool {
        let (id, receipt) = &self.inner;
        let is_first = receipt.report();
        self.keeper.upgrade().inspect(|keeper| keeper.confirm_later(*id));
        is_first
    }
}

/// Stands in for an owner during a visit, which attaches no controller.
struct Absent(AgentId);

impl Agent for Absent {
    fn id(&self) -> &AgentId {
        &self.0
    }

    fn deliver(&self, _notice: Notice) -> Lane {
        Lane::Inject
    }
}

struct Operator {
    memory: Arc<dyn JobOperator>,
    keeper: Arc<Keeper>,
}

#[async_trait]
impl JobOperator for Operator {
    async fn list(&self) -> Result<Vec<JobView>> {
        self.memory.list().await
    }

    async fn get(&self, id: JobId) -> Result<JobView> {
        self.memory.get(id).await
    }

    async fn read_at(&self, id: JobId, offset: u64, max_bytes: usize) -> Result<Chunk> {
        self.keeper.fill_gap(id, self.memory.read_at(id, offset, max_bytes).await?, max_bytes)
    }

    async fn watch(&self, id: JobId, until: Watch) -> Result<JobView> {
        self.memory.watch(id, until).await
    }

    async fn vitals(
        &self,
        id: JobId,
        min_silence: std::time::Duration,
    ) -> Result<Option<jobs::Vitals>> {
        self.memory.vitals(id, min_silence).await
    }

    async fn kill(&self, id: JobId, reason: Option<&str>) -> Result<Kill> {
        self.memory.kill(id, reason).await
    }
}
