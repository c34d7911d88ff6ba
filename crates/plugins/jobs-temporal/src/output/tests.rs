use std::fs;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use jobs::{BoxError, JobHandle, JobId, JobSink, JobSpec, Outcome, Starter};
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::throttle::{ThrottleConfig, ThrottledStore};
use parking_lot::Mutex;
use tokio::time::sleep;

use super::*;
use crate::protocol::Report;

const MIB: u64 = 1024 * 1024;

/// Checks every byte that it is given against the offset that it lands on.
#[derive(Default)]
struct Checker(Mutex<(u64, Vec<Range<u64>>)>);

impl JobSink for Checker {
    fn id(&self) -> JobId {
        "bash-1".parse().unwrap()
    }

    fn append(&self, bytes: &[u8]) {
        let end = &mut self.0.lock().0;
        assert!(bytes == pattern(*end..*end + bytes.len() as u64), "wrong bytes at {end}");
        *end += bytes.len() as u64;
    }

    fn skip(&self, len: u64) {
        let (end, gaps) = &mut *self.0.lock();
        gaps.push(*end..*end + len);
        *end += len;
    }

    fn update_progress(self: Arc<Self>, _line: &str) {}

    fn set_facts(self: Arc<Self>, _facts: jobs::Facts) {}

    fn alert(self: Arc<Self>, _alert: jobs::Alert) {}

    fn withdraw_alert(self: Arc<Self>, _topic: &str) {}

    fn hand_over(self: Arc<Self>, _: Outcome, _: JobSpec, _: Starter) -> jobs::Result<JobId> {
        unreachable!()
    }
}

impl Checker {
    fn reading(store: &Store, offset: u64) -> (Arc<Self>, Reader) {
        let checker = Arc::new(Self(Mutex::new((offset, Vec::new()))));
        (Arc::clone(&checker), Reader::new(store.clone(), JobHandle::new(checker), offset))
    }

    fn end_and_gaps(&self) -> (u64, Vec<(u64, u64)>) {
        let (end, gaps) = &*self.0.lock();
        (*end, gaps.iter().map(|gap| (gap.start, gap.end)).collect())
    }
}

fn pattern(range: Range<u64>) -> Vec<u8> {
    range.map(|offset| (offset % 251) as u8).collect()
}

fn in_memory(put_ms: u64, get_ms: u64) -> Store {
    let [wait_put_per_call, wait_get_per_call] = [put_ms, get_ms].map(Duration::from_millis);
    let delays = ThrottleConfig { wait_put_per_call, wait_get_per_call, ..Default::default() };
    Store { objects: Arc::new(ThrottledStore::new(InMemory::new(), delays)), root: Path::ROOT }
}

/// Writes `len` bytes, in pieces of `step` that come 10 ms apart.
async fn write(store: &Store, cap: u64, len: u64, step: u64) -> (Report, Result<(), BoxError>) {
    let writer = Writer::new(store.clone(), cap);
    let produce = async {
        for start in (0..len).step_by(step as usize) {
            writer.append(&pattern(start..len.min(start + step)));
            sleep(Duration::from_millis(10)).await;
        }
        writer.finish(Outcome::completed().into())
    };
    tokio::join!(produce, writer.upload())
}

#[tokio::test(start_paused = true)]
async fn output_under_the_cap_arrives_whole_however_slow_either_side_is() {
    for (put_ms, get_ms, len) in [(0, 0, 0), (0, 0, MIB), (900, 0, 3 * MIB + 1), (0, 900, MIB - 1)]
    {
        let store = in_memory(put_ms, get_ms);
        let (checker, mut reader) = Checker::reading(&store, 0);
        let ((sent, _), received) =
            tokio::join!(write(&store, 4 * MIB, len, 70_001), reader.follow(drop));
        assert_eq!((sent, checker.end_and_gaps()), (received, (len, vec![])));
    }
}

#[tokio::test(start_paused = true)]
async fn over_the_cap_the_store_keeps_the_start_and_the_latest_part() {
    let store = in_memory(0, 0);
    write(&store, 2 * MIB, 5 * MIB, 100_000).await.1.unwrap();
    let objects: Vec<_> = store.objects.list(None).try_collect().await.unwrap();
    assert_eq!(objects.iter().map(|object| object.size).sum::<u64>() / 1024, 2 * 1024);

    let (head_end, tail_start) = (MIB / 2, 7 * MIB / 2);
    for (offset, gaps) in
        [(0, vec![(head_end, tail_start)]), (MIB, vec![(MIB, tail_start)]), (4 * MIB + 7, vec![])]
    {
        let (checker, mut reader) = Checker::reading(&store, offset);
        reader.follow(drop).await;
        assert_eq!(checker.end_and_gaps(), (5 * MIB, gaps));
    }
}

#[tokio::test(start_paused = true)]
async fn a_flood_that_outruns_either_side_keeps_its_offsets_its_start_and_its_end() {
    for (put_ms, get_ms) in [(300, 0), (0, 70), (20, 50)] {
        let store = in_memory(put_ms, get_ms);
        let (checker, mut reader) = Checker::reading(&store, 0);
        let (_, report) = tokio::join!(write(&store, MIB, 8 * MIB, 300_000), reader.follow(drop));
        let (end, gaps) = checker.end_and_gaps();
        assert_eq!((end, report.output_len), (8 * MIB, 8 * MIB));
        assert!(gaps[0].0 >= MIB / 4 && gaps.last().unwrap().1 <= end - 3 * MIB / 4, "{gaps:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_trickle_is_written_rarely_and_never_twice_in_a_second() {
    let store = in_memory(0, 0);
    let versions = async {
        let (mut ends, mut changes) = (0, Vec::new());
        loop {
            let manifest = store.manifest().await.unwrap().unwrap_or_default();
            if manifest.report.is_some() {
                return changes;
            }
            if std::mem::replace(&mut ends, manifest.end) != manifest.end {
                changes.push(tokio::time::Instant::now());
            }
            sleep(Duration::from_millis(50)).await;
        }
    };
    // A byte every 10 ms, for ten minutes.
    let (_, changes) = tokio::join!(write(&store, MIB, 60_000, 1), versions);
    assert!((150..250).contains(&changes.len()), "{}", changes.len());
    assert!(changes.windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_millis(950)));
}

#[tokio::test(start_paused = true)]
async fn a_store_that_stays_broken_costs_the_output_and_not_the_ending() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().to_str().unwrap()).unwrap().of("blocked");
    fs::write(folder.path().join("blocked"), "").unwrap();
    let (report, uploaded) = write(&store, MIB, 10, 10).await;
    assert!(uploaded.is_err());

    let (checker, mut reader) = Checker::reading(&store, 0);
    let detail = reader.finish(report).await.outcome().detail.unwrap();
    assert!(detail.starts_with("some output was lost: "), "{detail}");
    assert_eq!(checker.end_and_gaps(), (10, vec![(0, 10)]));
}

#[tokio::test(start_paused = true)]
async fn a_store_that_recovers_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().to_str().unwrap()).unwrap().of("blocked");
    fs::write(folder.path().join("blocked"), "").unwrap();
    let repair = async {
        sleep(Duration::from_secs(1)).await;
        fs::remove_file(folder.path().join("blocked")).unwrap();
    };
    let (checker, mut reader) = Checker::reading(&store, 0);
    let ((_, uploaded), ..) = tokio::join!(write(&store, MIB, 99, 9), reader.follow(drop), repair);
    uploaded.unwrap();
    assert_eq!(checker.end_and_gaps(), (99, vec![]));

    store.clear().await;
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
