use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::Config;

/// The storage of one registry.
struct Disk {
    ring_bytes: usize,
    archive: Option<Arc<Archive>>,
}

fn disk(ring_bytes: usize, spill: Option<(u64, u64)>) -> Disk {
    let (spill_bytes_per_job, spill_bytes_total) = spill.unwrap_or_default();
    let config = Config { spill_bytes_per_job, spill_bytes_total, ..Config::default() };
    Disk { ring_bytes, archive: Archive::spilling(&config).unwrap() }
}

impl Disk {
    fn job(&self, number: usize) -> Storage<'_> {
        let job = JobId { kind: jobs::JobKind::BASH, number: number as u64 };
        Storage {
            job,
            ring_bytes: self.ring_bytes,
            archive: self.archive.as_ref(),
            is_eager: false,
        }
    }

    fn with_file<T>(&self, run: impl FnOnce(&mut std::fs::File) -> T) -> T {
        self.archive.as_ref().unwrap().spill.as_ref().unwrap().with_file(run).unwrap()
    }
}

/// The byte that belongs at an offset, so that a misplaced one shows.
fn byte_at(offset: u64) -> u8 {
    (offset.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8
}

fn write(output: &mut Output, len: u64, storage: Storage<'_>) {
    let start = output.offsets().end;
    output.append(&(start..start + len).map(byte_at).collect::<Vec<_>>(), storage).ok();
}

/// The retained ranges, after checking that each byte is right and that gaps fill the rest.
fn retained(output: &Output, page: usize) -> Vec<Range<u64>> {
    let (mut offset, mut ranges) = (0, Vec::<Range<u64>>::new());
    while offset < output.offsets().end {
        let chunk = output.read_at(offset, page);
        assert_eq!(chunk.offset, offset + chunk.gap);
        assert!(chunk.end() > offset && chunk.bytes.len() <= page);
        assert!(chunk.bytes.iter().copied().eq((chunk.offset..chunk.end()).map(byte_at)));
        match ranges.last_mut() {
            Some(last) if last.end == chunk.offset => last.end = chunk.end(),
            _ if chunk.bytes.is_empty() => {}
            _ => ranges.push(chunk.offset..chunk.end()),
        }
        offset = chunk.end();
    }
    assert_eq!(offset, output.offsets().end);
    let first = output.read_at(0, page);
    assert_eq!(first.gap + first.later_gaps + total(&ranges), offset);
    ranges
}

fn total(ranges: &[Range<u64>]) -> u64 {
    ranges.iter().map(|range| range.end - range.start).sum()
}

fn file_len(disk: &Disk) -> u64 {
    disk.with_file(|file| file.metadata().unwrap().len())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_ring_keeps_exactly_the_latest_bytes(
        ring in 1..200_usize,
        writes in prop::collection::vec(1..300_u64, 1..20),
        page in 1..500_usize,
    ) {
        let (disk, mut output) = (disk(ring, None), Output::default());
        for &len in &writes {
            write(&mut output, len, disk.job(1));
            prop_assert!(output.memory_bytes() <= ring);
        }
        let end = writes.iter().sum::<u64>();
        prop_assert_eq!(retained(&output, page), vec![end.saturating_sub(ring as u64)..end]);
    }

    #[test]
    fn a_gap_costs_the_ring_none_of_its_bytes(
        ring in 1..200_usize,
        writes in prop::collection::vec((0..40_u64, 0..3_u64), 1..30),
        page in 1..500_usize,
    ) {
        let (disk, mut output, mut written) = (disk(ring, None), Output::default(), Vec::new());
        for (len, gap) in writes {
            written.extend((output.offsets().end..).take(len as usize));
            write(&mut output, len, disk.job(1));
            output.skip(gap);
        }
        let kept = Vec::from_iter(retained(&output, page).into_iter().flatten());
        prop_assert_eq!(&kept[..], &written[written.len().saturating_sub(ring)..]);
    }

    #[test]
    fn the_spill_keeps_everything_or_both_ends(
        ring in 1..200_usize,
        cap in (4..200_u64).prop_map(|block| block * 4),
        writes in prop::collection::vec(1..300_u64, 1..20),
        page in 1..500_usize,
    ) {
        let (disk, mut output) = (disk(ring, Some((cap, 1 << 20))), Output::default());
        for &len in &writes {
            write(&mut output, len, disk.job(1));
        }
        let (end, ranges) = (writes.iter().sum::<u64>(), retained(&output, page));
        prop_assert!(ranges[0].start == 0 && ranges[ranges.len() - 1].end == end);
        prop_assert!(ranges.len() <= 2 && total(&ranges) >= end.min(cap * 3 / 4));
        prop_assert!(end > cap || ranges.len() == 1);
        prop_assert!(file_len(&disk) <= cap);
    }

    #[test]
    fn jobs_that_share_a_file_never_mix_or_exceed_it(
        steps in prop::collection::vec((0..4_usize, 0..10_u8, 1..200_u64), 1..60),
    ) {
        let disk = disk(16, Some((128, 320)));
        let mut outputs: [Output; 4] = Default::default();
        let mut finished = Vec::new();
        let mut numbers = [0, 1, 2, 3];
        for (job, action, len) in steps {
            let storage = disk.job(numbers[job]);
            match action {
                0 => outputs[job].skip(len),
                1 | 2 => {
                    let mut output = std::mem::take(&mut outputs[job]);
                    output.finish(None, storage);
                    if action == 2 {
                        output.move_to_archive(storage);
                    }
                    finished.push(output);
                    numbers[job] += 4;
                }
                _ => write(&mut outputs[job], len, storage),
            }
            prop_assert!(file_len(&disk) <= 320);
        }
        let kept = outputs.iter().chain(&finished).map(|output| total(&retained(output, 50)));
        prop_assert!(kept.max() <= Some(128 + 16));
        drop((outputs, finished));
        prop_assert_eq!(file_len(&disk), 0);
    }
}

#[test]
fn finished_spills_give_way_and_the_read_ones_first() {
    let disk = disk(8, Some((64, 128)));
    let [unread, read, live] = [(1, false), (2, true), (3, false)].map(|(job, is_read)| {
        let mut output = Output::default();
        write(&mut output, 64, disk.job(job));
        output.finish(None, disk.job(job));
        if is_read {
            output.mark_read();
        }
        output
    });
    assert_eq!([&unread, &read, &live].map(|output| total(&retained(output, 99))), [64, 8, 64]);
}

#[test]
fn a_failing_disk_costs_only_the_spill() {
    let (disk, mut output) = (disk(8, Some((64, 64))), Output::default());
    let read_only = std::fs::File::open(std::env::current_exe().unwrap()).unwrap();
    disk.with_file(|file| *file = read_only);
    write(&mut output, 100, disk.job(1));
    output.finish(None, disk.job(1));
    assert!(!output.move_to_archive(disk.job(1)));
    assert_eq!(retained(&output, 99), vec![92..100]);
}

#[test]
fn a_result_survives_the_move_to_the_spill() {
    let (disk, mut output) = (disk(8, Some((64, 64))), Output::default());
    output.append(b"log", disk.job(1)).unwrap();
    output.finish(Some("answer".into()), disk.job(1));
    assert!(output.move_to_archive(disk.job(1)));
    assert_eq!(output.memory_bytes(), 0);
    assert_eq!(output.read_at(0, 99).bytes, b"log\nanswer");
    assert_eq!(output.read_at(4, 99).bytes, b"answer");
}
