//! A read costs what it returns, and not what the job has printed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use jobs::{
    Agent, AgentId, Caller, Chunk, Controller, Guard, JobId, JobRegistry, JobSpec, JobView, Kill,
    Listener, Listing, Result, Scope, Seen, Starter, Watch, async_trait,
};
use jobs_local::LocalRegistry;
use serde_json::json;

use super::numbered;
use crate::harness::{Harness, local, quiesce};

const LIMIT: usize = 30_000;
const PRINTED: usize = 16 << 20;

#[tokio::test(start_paused = true)]
async fn each_kind_of_read_pulls_a_few_times_its_limit_from_a_long_log() {
    let (h, meter) = metered().await;
    let log = numbered(0..10_000);
    let id = h.ran(LIMIT, log.repeat(PRINTED / log.len())).await;
    let reads =
        [json!({ "from": PRINTED / 2 }), json!({ "grep": "line" }), json!({ "until": "0042" })];
    for options in reads {
        assert!(h.output(id, options.clone()).await.len() > LIMIT * 9 / 10);
        let pulled = meter.take();
        assert!(pulled < 8 * LIMIT, "{options} pulled {pulled} bytes");
    }
    h.read(id).await;
    assert_eq!(meter.take(), 0);
}

#[tokio::test(start_paused = true)]
async fn one_endless_line_costs_no_more() {
    let (h, meter) = metered().await;
    h.read(h.ran(LIMIT, vec![b'x'; PRINTED]).await).await;
    assert!(meter.take() < 8 * LIMIT);
}

#[tokio::test(start_paused = true)]
async fn until_searches_each_byte_once_however_often_it_is_woken() {
    let (h, meter) = metered().await;
    let job = h.start().await;
    tokio::join!(h.output(job.id(), json!({ "until": "0999" })), async {
        for line in 0..1000 {
            job.append(numbered(line..line + 1));
            quiesce().await;
        }
    });
    assert_eq!(meter.take(), 2 * numbered(0..1000).len(), "once to search, and once to show");
}

#[tokio::test(start_paused = true)]
async fn a_watch_stops_searching_a_flood_of_matches_until_it_is_read() {
    let (h, meter) = metered().await;
    let job = h.printing(LIMIT, "").await;
    h.output(job.id(), json!({ "notify_on": "line" })).await;
    for _ in 0..100 {
        job.append(numbered(0..5000));
        quiesce().await;
    }
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(meter.take(), numbered(0..5000).len());
    assert!(h.read(job.id()).await.contains("1000 or more unread lines match"));
    job.append("line\n");
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(h.read(job.id()).await.contains("1 unread line matches"));
}

/// A pattern and a line that no DFA can take, and that keep hundreds of the NFA's states alive.
fn costly() -> (&'static str, String) {
    (r"[\s\S]{0,400}\b[A-Z]\w+\b", "abc é,".repeat(30_000))
}

#[tokio::test(start_paused = true)]
async fn a_costly_search_gives_way_within_a_line_and_says_where_its_time_ran_out() {
    let (h, (pattern, line)) = (Harness::new().await, costly());
    for (argument, remark) in [("until", "pattern searched only to"), ("grep", "search timed out")]
    {
        let job = h.printing(LIMIT, &line).await;
        let search = h.output(job.id(), json!({ argument: pattern, "timeout_ms": 1000 }));
        let other_work = async {
            // The paused clock moves only when all tasks are idle, which a search is not.
            tokio::task::spawn_blocking(|| ()).await.unwrap();
            loop {
                tokio::time::advance(Duration::from_millis(50)).await;
            }
        };
        let text = tokio::select! { text = search => text, never = other_work => never };
        assert!(text.lines().last().unwrap().contains(remark), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_pattern_with_too_many_states_for_the_cache_still_matches_exactly() {
    let h = Harness::new().await;
    let noise =
        String::from_iter((0..6000_u64).map(|n| format!("{:b}", n * n * 2_654_435_761 % 65_521)));
    let (miss, hit) = (format!("{noise}0{:020}x\n", 0), format!("{noise}1{:020}x\n", 0));
    let id = h.ran(LIMIT, miss.clone() + &hit).await;
    let rows = h.body(id, json!({ "grep": "1[01]{20}[a-z]" })).await;
    assert!(rows.starts_with(&format!("{}: …", miss.len())) && rows.lines().count() == 1, "{rows}");
}

async fn metered() -> (Harness, Arc<Meter>) {
    let inner = local(json!({ "spill_dir": std::env::temp_dir() }));
    let meter = Arc::new(Meter { inner, pulled: AtomicUsize::new(0) });
    (Harness::over(meter.inner.operator(), meter.clone(), json!({})).await, meter)
}

/// Counts the output that is read through it.
struct Meter {
    inner: LocalRegistry,
    pulled: AtomicUsize,
}

impl Meter {
    fn take(&self) -> usize {
        self.pulled.swap(0, Ordering::Relaxed)
    }
}

/// Implements the registry with `$own`, and the listed methods passed on to `inner`.
macro_rules! meter {
    ($own:item $(async fn $call:ident($($name:ident: $type:ty),*) -> $result:ty;)*) => {
        #[async_trait]
        impl JobRegistry for Meter {
            $own

            $(async fn $call(&self, $($name: $type),*) -> Result<$result> {
                self.inner.$call($($name),*).await
            })*

            fn subscribe(&self, scope: Option<Scope>, listener: Arc<dyn Listener>) -> Guard {
                self.inner.subscribe(scope, listener)
            }

            fn attach_controller(&self, scope: Option<Scope>, new: Arc<dyn Controller>) -> Guard {
                self.inner.attach_controller(scope, new)
            }
        }
    };
}

meter! {
    async fn read_at(&self, caller: Caller<'_>, id: JobId, from: u64, max: usize) -> Result<Chunk> {
        let chunk = self.inner.read_at(caller, id, from, max).await?;
        self.pulled.fetch_add(chunk.bytes.len(), Ordering::Relaxed);
        Ok(chunk)
    }

    async fn start(spec: JobSpec, starter: Starter) -> JobId;
    async fn vitals(caller: Caller<'_>, id: JobId, silence: std::time::Duration) -> Option<jobs::Vitals>;
    async fn set_facts(caller: Caller<'_>, id: JobId, facts: jobs::Facts) -> ();
    async fn alert(caller: Caller<'_>, id: JobId, alert: jobs::Alert) -> ();
    async fn promote(caller: Caller<'_>, id: JobId) -> bool;
    async fn list(caller: Caller<'_>, max_finished: usize) -> Listing;
    async fn get(caller: Caller<'_>, id: JobId) -> JobView;
    async fn watch(caller: Caller<'_>, id: JobId, until: Watch) -> JobView;
    async fn claim(caller: Caller<'_>, id: JobId) -> Guard;
    async fn acknowledge(caller: Caller<'_>, id: JobId, seen: Seen) -> bool;
    async fn kill(caller: Caller<'_>, id: JobId, reason: Option<&str>) -> Kill;
    async fn remove(caller: Caller<'_>, id: JobId) -> ();
    async fn register_owner(agent: Arc<dyn Agent>) -> Guard;
    async fn dispose_owner(owner: &AgentId) -> ();
    async fn shutdown() -> ();
    async fn detach() -> ();
}
