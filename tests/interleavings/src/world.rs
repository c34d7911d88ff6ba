//! A registry with its tools and one owner, and the invariants that no race may break.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use jobs::{
    Agent, AgentId, Caller, Change, Error, Guard, JobId, JobKind, JobOperator, JobRegistry,
    JobSpec, JobView, Lane, Notice, Placement, Result, Starter,
};
use jobs_local::{Config, LocalRegistry, Recovery};
use tool_jobs::{Inbox, Input, Toolbox};

use crate::explore::{let_others_run, run_out_the_clock};
use crate::producer::{OnCancel, Producer, StillAtWork};
use crate::store::MemoryStore;

pub const LIMIT: usize = 2;
pub const WAKE_BUDGET: u32 = 2;
/// The label of jobs that start in the foreground, and so can be promoted past the limit.
const ATTENDED: &str = "attended";

pub struct World {
    pub jobs: Arc<LocalRegistry>,
    pub operator: Arc<dyn JobOperator>,
    pub tools: Option<Toolbox>,
    pub inbox: Arc<Inbox>,
    journal: Arc<Mutex<Journal>>,
    producers: Mutex<Vec<Arc<Producer>>>,
    _guards: [Guard; 2],
}

/// Callbacks only take notes, because the registry would contain a failed assertion.
#[derive(Default)]
struct Journal {
    events: BTreeMap<JobId, Vec<(Change, JobView)>>,
    /// Each notice of an ending, with whether listeners had heard of the ending by then.
    deliveries: Vec<(JobId, bool)>,
    most_live: usize,
}

impl Journal {
    fn ending(&self, id: JobId) -> Option<&JobView> {
        let mut events = self.events.get(&id)?.iter();
        events.find(|(change, _)| *change == Change::Settled).map(|(_, job)| job)
    }
}

struct Owner(Arc<Inbox>, Arc<Mutex<Journal>>);

impl Agent for Owner {
    fn id(&self) -> &AgentId {
        self.0.id()
    }

    fn deliver(&self, notice: Notice) -> Lane {
        if !is_alert(&notice.text) {
            let mut journal = self.1.lock().unwrap();
            let is_last = journal.ending(notice.job).is_some();
            journal.deliveries.push((notice.job, is_last));
        }
        self.0.deliver(notice)
    }
}

impl World {
    pub async fn new() -> Self {
        Self::with(|_| {}).await
    }

    pub async fn with(adjust: impl FnOnce(&mut Config)) -> Self {
        let mut config = config();
        adjust(&mut config);
        Self::around(LocalRegistry::new(config).unwrap()).await
    }

    /// A host that opens `store`.
    pub async fn over(store: &MemoryStore) -> Self {
        let recovery = Recovery::default().reclaim_with(StillAtWork);
        Self::around(LocalRegistry::with_store(config(), store.clone(), recovery).unwrap()).await
    }

    async fn around(backend: LocalRegistry) -> Self {
        let (operator, jobs) = (backend.operator(), Arc::new(backend));
        let (inbox, journal) =
            (Inbox::new(&AgentId::new("main")), Arc::<Mutex<Journal>>::default());
        let (registry, notes, agent) = (jobs.clone(), journal.clone(), inbox.id().clone());
        let listener = move |change, job: &JobView| {
            // Calling back also shows that no lock is held.
            let live = registry.list(agent.caller(), 0).now_or_never().unwrap().unwrap().jobs;
            let live = in_slots(&live).filter(|job| &*job.label != ATTENDED).count();
            let mut notes = notes.lock().unwrap();
            notes.most_live = notes.most_live.max(live);
            notes.events.entry(job.id).or_default().push((change, job.clone()));
        };
        let subscription = jobs.subscribe(None, Arc::new(listener));
        let owner = jobs.register_owner(Arc::new(Owner(inbox.clone(), journal.clone()))).await;
        let _guards = [owner.unwrap(), subscription];
        // Jobs that had ended under an earlier host come back with no events.
        for job in operator.list().await.unwrap().into_iter().filter(|job| job.status.is_finished())
        {
            let life = [Change::Started, Change::Settled].map(|change| (change, job.clone()));
            journal.lock().unwrap().events.entry(job.id).or_insert(life.into());
        }
        let producers = Mutex::default();
        let mut world = Self { jobs, operator, tools: None, inbox, journal, producers, _guards };
        world.tools = Some(world.mount());
        world
    }

    pub fn mount(&self) -> Toolbox {
        let mut config = tool_jobs::Config::default();
        config.max_consecutive_wakes = WAKE_BUDGET;
        Toolbox::attach(self.jobs.clone(), config).unwrap()
    }

    pub fn agent(&self) -> &AgentId {
        self.inbox.id()
    }

    pub fn caller(&self) -> Caller<'_> {
        self.agent().caller()
    }

    pub fn spec(&self) -> JobSpec {
        JobSpec::new(JobKind::BASH, "work").owned_by(self.agent())
    }

    /// A producer whose work must be gone by the end of the audit.
    pub fn producer(&self, on_cancel: OnCancel) -> Arc<Producer> {
        let producer = Producer::new(on_cancel);
        self.producers.lock().unwrap().push(producer.clone());
        producer
    }

    pub async fn try_start(&self, starter: Starter) -> Result<JobId> {
        self.jobs.start(self.spec(), starter).await
    }

    pub async fn start(&self, on_cancel: OnCancel) -> Arc<Producer> {
        let producer = self.producer(on_cancel);
        self.try_start(producer.starter()).await.unwrap();
        producer
    }

    pub fn foreground_spec(&self) -> JobSpec {
        JobSpec::new(JobKind::BASH, ATTENDED).owned_by(self.agent()).in_foreground()
    }

    pub async fn start_in_foreground(&self) -> Arc<Producer> {
        let producer = self.producer(OnCancel::Stop);
        self.jobs.start(self.foreground_spec(), producer.starter()).await.unwrap();
        producer
    }

    pub async fn dispose(&self) {
        self.jobs.dispose_owner(self.agent()).await.unwrap();
    }

    pub async fn call(&self, tool: &str, args: serde_json::Value) -> String {
        self.tools.as_ref().unwrap().call(self.agent(), tool, args).await.text
    }

    /// The job as it settled, if it has.
    pub fn ending(&self, id: JobId) -> Option<JobView> {
        let_others_run();
        self.journal.lock().unwrap().ending(id).cloned()
    }

    /// The job as listeners last heard of it.
    pub fn last_event(&self, id: JobId) -> JobView {
        self.journal.lock().unwrap().events[&id].last().unwrap().1.clone()
    }

    /// What the model's next step would be told.
    pub fn take_texts(&self) -> Vec<String> {
        let_others_run();
        self.inbox.next_step().iter().map(|input| input.text().to_owned()).collect()
    }

    /// The jobs that the model's next step would be told of.
    pub fn take_notices(&self) -> Vec<JobId> {
        let_others_run();
        notices(self.inbox.next_step())
    }

    pub async fn audit(mut self) {
        self.tools = Some(self.mount());
        self.check_that_no_slot_is_lost().await;
        run_out_the_clock();
        self.jobs.shutdown().await.unwrap();
        assert_eq!(self.operator.list().await.unwrap(), [], "records outlived the shutdown");
        assert_eq!(self.take_notices(), [], "a notice outlived its owner");
        assert_eq!(Arc::strong_count(&self.inbox), 1, "the registry still holds the agent");
        let producers = self.producers.lock().unwrap();
        assert!(!producers.iter().any(|producer| producer.is_working()), "work was left behind");

        let journal = self.journal.lock().unwrap();
        assert!(journal.most_live <= LIMIT, "{} jobs were live at once", journal.most_live);
        for (id, events) in &journal.events {
            use Change::{Progress, Removed, Settled, Started, Stopping, Updated};
            let mut changes = Vec::from_iter(events.iter().map(|(change, _)| *change));
            // Only a promotion can update a finished job.
            let ([Started, .., Settled, Removed] | [Started, .., Settled, Updated, Removed]) =
                changes[..]
            else {
                panic!("{id}: {changes:?}")
            };
            changes.retain(|change| !matches!(change, Progress | Updated));
            assert!(matches!(changes[1..], [_, _] | [Stopping, _, _]), "{id}: {changes:?}");
            let notices = Vec::from_iter(journal.deliveries.iter().filter(|(job, _)| job == id));
            assert!(matches!(notices[..], [] | [(_, true)]), "doubled or early: {notices:?}");
        }
    }

    async fn check_that_no_slot_is_lost(&self) {
        let refusal = loop {
            if let Err(refusal) = self.try_start(self.producer(OnCancel::Stop).starter()).await {
                break refusal;
            }
        };
        if matches!(refusal, Error::LimitReached(_)) {
            let live = self.jobs.list(self.caller(), 0).await.unwrap().jobs;
            assert!(in_slots(&live).count() >= LIMIT, "{refusal}");
        }
    }
}

fn config() -> Config {
    let mut config = Config::default();
    config.max_concurrent_jobs_per_owner = LIMIT;
    config.spill_bytes_per_job = 1024;
    config
}

fn in_slots(live: &[JobView]) -> impl Iterator<Item = &JobView> {
    live.iter().filter(|job| job.placement == Placement::Background)
}

pub fn is_alert(text: &str) -> bool {
    text.contains("needs attention")
}

pub fn notices(inputs: Vec<Input>) -> Vec<JobId> {
    let job = |input| if let Input::Notice(notice) = input { Some(notice.job) } else { None };
    inputs.into_iter().filter_map(job).collect()
}
