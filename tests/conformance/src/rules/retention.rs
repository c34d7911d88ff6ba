//! What is kept of output and of finished jobs.

use futures_util::TryStreamExt;
use jobs::{AgentId, Change, Chunk, Error, JobId, JobRegistryExt, Outcome};

use crate::backend::LIMITS;
use crate::rig::{Done, Rig, refused, unowned};

const RING: usize = LIMITS.retain_bytes;
const SPILL: usize = LIMITS.spill_bytes_per_job as usize;
const HISTORY: usize = LIMITS.max_finished_jobs_per_owner;

/// Text in which no stretch is like another.
fn log(len: usize) -> String {
    String::from_iter((0..len / 8).map(|line| format!("{line:07}\n")))
}

/// A finished job's chunks, checked to be true to `printed` and to account for all of it.
async fn retained(rig: &Rig, id: JobId, printed: &str) -> Done<Vec<Chunk>> {
    let chunks: Vec<_> = rig.operator.follow(id, 0).try_collect().await?;
    let (mut offset, mut gaps) = (0, chunks.iter().map(|chunk| chunk.gap).sum::<u64>());
    for chunk in &chunks {
        gaps -= chunk.gap;
        assert_eq!((chunk.offset, chunk.later_gaps), (offset + chunk.gap, gaps));
        assert!(printed.as_bytes()[chunk.offset as usize..].starts_with(&chunk.bytes));
        offset = chunk.end();
    }
    assert_eq!(offset, printed.len() as u64);
    Ok(chunks)
}

fn size(chunks: &[Chunk]) -> usize {
    chunks.iter().map(|chunk| chunk.bytes.len()).sum()
}

pub(crate) async fn what_leaves_the_ring_stays_readable_by_offset(rig: Rig) -> Done {
    let (job, printed) = (rig.start().await?, log(SPILL));
    printed.as_bytes().chunks(999).for_each(|piece| job.append_bytes(piece));
    for offset in (0..SPILL).step_by(RING - 1) {
        let chunk = rig.operator.read_at(job.id(), offset as u64, 2 * RING).await?;
        assert!(chunk.bytes == printed.as_bytes()[offset..SPILL.min(offset + 2 * RING)]);
    }
    Ok(())
}

pub(crate) async fn settling_discards_nothing_unread(rig: Rig) -> Done {
    let id = rig.run(rig.spec(), &log(SPILL)).await?;
    assert!(rig.read(id).await? == log(SPILL));
    Ok(())
}

pub(crate) async fn past_its_cap_a_job_keeps_its_start_and_its_latest_part(rig: Rig) -> Done {
    let (job, printed) = (rig.start().await?, log(10 * SPILL));
    printed.as_bytes().chunks(999).for_each(|piece| job.append_bytes(piece));
    rig.finish(&job, Outcome::completed()).await?;
    let chunks = retained(&rig, job.id(), &printed).await?;
    assert!((SPILL / 2..=SPILL + RING).contains(&size(&chunks)), "{} kept", size(&chunks));
    assert_eq!(chunks[0].offset, 0);
    let latest = rig.operator.read_at(job.id(), (printed.len() - 2 * RING) as u64, SPILL).await?;
    assert_eq!(latest.bytes.len(), 2 * RING);
    Ok(())
}

pub(crate) async fn a_stalled_follower_sees_a_gap_and_holds_nothing_back(rig: Rig) -> Done {
    let job = rig.start().await?;
    let mut follower = rig.jobs.follow(rig.caller(), job.id(), 0);
    job.append("first\n");
    follower.try_next().await?;
    job.append(log(10 * SPILL));
    let end = rig.finish(&job, Outcome::completed()).await?.output.end;
    let rest: Vec<_> = follower.try_collect().await?;
    assert!(rest.iter().any(|chunk| chunk.gap > 0));
    assert_eq!(rest.last().map(Chunk::end), Some(end));
    Ok(())
}

pub(crate) async fn a_read_reports_the_size_of_its_gap_once(rig: Rig) -> Done {
    let printed = "日".repeat(SPILL);
    let id = rig.run(rig.spec(), &printed).await?;
    let reading = rig.jobs.read(rig.caller(), id).await?;
    assert!(reading.gap > 0 && reading.text.chars().all(|character| character == '日'));
    assert_eq!(reading.text.len() + reading.gap as usize, printed.len());
    assert_eq!(rig.jobs.read(rig.caller(), id).await?.gap, 0);
    Ok(())
}

pub(crate) async fn a_full_spill_costs_older_output_and_never_a_job(rig: Rig) -> Done {
    let (printed, mut jobs) = (log(SPILL), Vec::new());
    for index in 0..2 * LIMITS.spill_bytes_total / LIMITS.spill_bytes_per_job {
        let owner = rig.register(AgentId::new(format!("printer {index}"))).await?;
        jobs.push(rig.start_as(unowned().owned_by(&owner)).await?);
    }
    jobs.iter().for_each(|job| job.append(&printed));
    let mut kept = 0;
    for job in &jobs {
        let first = rig.operator.read_at(job.id(), 0, 1).await?;
        kept += SPILL - (first.gap + first.later_gaps) as usize;
        let latest = rig.operator.read_at(job.id(), (SPILL - RING) as u64, RING).await?;
        assert!(latest.bytes == printed.as_bytes()[SPILL - RING..]);
    }
    assert!(kept <= LIMITS.spill_bytes_total as usize + jobs.len() * RING, "{kept} kept");
    Ok(())
}

pub(crate) async fn the_oldest_finished_job_expires_and_says_so(rig: Rig) -> Done {
    for spec in [&|| rig.spec(), &unowned as &dyn Fn() -> _] {
        let live = rig.start_as(spec()).await?;
        let mut finished = Vec::new();
        for _ in 0..=HISTORY {
            finished.push(rig.run(spec(), "").await?);
        }
        let expiry = refused!(rig.jobs.get(rig.caller(), finished[0]).await, Error::Expired(_));
        assert!(expiry.contains("expired"), "{expiry}");
        rig.events.when(finished[0], Change::Removed).await;
        for &kept in finished[1..].iter().chain([&live.id()]) {
            rig.jobs.get(rig.caller(), kept).await?;
        }
    }
    Ok(())
}

pub(crate) async fn jobs_that_were_read_expire_first(rig: Rig) -> Done {
    let unread = rig.run(rig.spec(), "unread").await?;
    let only_awaited = rig.run(rig.spec(), "only awaited").await?;
    rig.jobs.wait(rig.caller(), only_awaited, std::time::Duration::ZERO).await?;
    for _ in 0..2 * HISTORY {
        rig.read(rig.run(rig.spec(), "read").await?).await?;
    }
    assert_eq!(rig.listed(rig.caller()).await?.len(), HISTORY);
    assert_eq!(
        [rig.read(unread).await?, rig.read(only_awaited).await?],
        ["unread", "only awaited"]
    );
    Ok(())
}

pub(crate) async fn one_owners_history_does_not_push_out_anothers(rig: Rig) -> Done {
    let (mine, nobodys) = (rig.run(rig.spec(), "").await?, rig.run(unowned(), "").await?);
    let busy = rig.register(AgentId::new("busy")).await?;
    for _ in 0..2 * HISTORY {
        rig.run(unowned().owned_by(&busy), "").await?;
    }
    assert_eq!(rig.listed(rig.caller()).await?, [mine, nobodys]);
    Ok(())
}

pub(crate) async fn the_memory_cap_costs_no_unread_output(rig: Rig) -> Done {
    const { assert!(HISTORY * RING > LIMITS.finished_memory_bytes) };
    let (printed, mut jobs) = (log(RING), Vec::new());
    for _ in 0..HISTORY {
        let job = rig.start().await?;
        job.append(&printed);
        jobs.push(rig.finish(&job, Outcome::completed().with_result("result")).await?.id);
    }
    for id in jobs {
        assert!(rig.read(id).await? == printed.clone() + "result");
    }
    Ok(())
}
