//! What holds for any output, limit and offset.

use std::sync::LazyLock;

use jobs::JobId;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use regex::Regex;
use serde_json::json;

use super::{Abridged, sum};
use crate::harness::{Harness, exit, quiesce, split_status};

const FRAME: &str = "%%%\r\x1b[K";

static GAP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[gap: (\d+)[^\n]*\]\n").unwrap());
static LOST: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\d+) (?:of them|lost)").unwrap());

fn check<S: Strategy>(inputs: S, property: impl AsyncFn(S::Value)) {
    let mut config = Config { rng_seed: RngSeed::Fixed(1), ..Config::default() };
    config.failure_persistence = None;
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    let verdict = TestRunner::new(config).run(&inputs, |input| {
        runtime.block_on(property(input));
        Ok(())
    });
    verdict.unwrap_or_else(|failure| panic!("{failure}"));
}

/// A line as it is printed, and as it should be shown.
#[derive(Clone, Debug)]
struct Line {
    raw: String,
    shown: String,
}

/// Lines of up to `max_chars` characters, with colour, links, CRLF and redraws.
fn lines(max_chars: usize) -> impl Strategy<Value = Vec<Line>> {
    let text = vec(select(&['a', 'b', 'c', ' ', 'é', '日', '🦀'][..]), 0..max_chars);
    let dress = select(&["", "", "\x1b[38;5;196m", "\x1b]8;;file:///src/lib.rs\x1b\\"][..]);
    let line = (text, dress, 0..3_usize, select(&["\n", "\r\n"][..]));
    let line = line.prop_map(|(text, dress, redraws, end)| {
        let shown = String::from_iter(&text);
        let frames = FRAME.repeat(if shown.trim().is_empty() { 0 } else { redraws });
        let dressed = String::from_iter(text.chunks(5).map(|run| String::from_iter(run) + dress));
        Line { raw: frames + &dressed + end, shown }
    });
    vec(line, 1..60)
}

fn printed(lines: &[Line]) -> String {
    lines.iter().map(|line| &*line.raw).collect()
}

fn shown(lines: &[Line]) -> String {
    lines.iter().flat_map(|line| [&line.shown, "\n"]).collect()
}

fn limits() -> impl Strategy<Value = usize> {
    prop_oneof![64..130_usize, 130..1500_usize]
}

/// Reads a job, then pages through what was omitted and on to the end. Returns all that this shows,
/// having checked that the tail of the read is what paging from its offset shows.
async fn read_and_page(h: &Harness, id: JobId) -> (String, Option<String>) {
    let body = h.body(id, json!({})).await;
    let Some(Abridged { head, omitted, tail, .. }) = Abridged::parse(&body) else {
        return (body, None);
    };
    assert!(!omitted.is_empty(), "{body}");
    let paged = async |from| -> String {
        h.pages(id, from, json!({})).await.into_iter().map(|(_, page)| page).collect()
    };
    if !tail.is_empty() {
        assert_eq!(paged(omitted.end).await.replace('\n', ""), tail.replace('\n', ""));
    }
    (head.to_owned() + &paged(omitted.start).await, Some(tail.to_owned()))
}

#[test]
fn head_pages_and_tail_give_back_every_line_whole_and_once() {
    check((lines(20), 600..1500_usize), async |(lines, limit)| {
        let h = Harness::new().await;
        let (all, tail) = read_and_page(&h, h.ran(limit, printed(&lines)).await).await;
        assert_eq!(all, shown(&lines));
        if let Some(tail) = tail {
            assert!(all.strip_suffix(&tail).is_some_and(|rest| rest.ends_with('\n')), "{tail}");
        }
    });
}

#[test]
fn lines_too_long_for_a_page_are_broken_but_lose_no_character() {
    check((lines(40), limits()), async |(lines, limit)| {
        let h = Harness::new().await;
        // Without redraws, of which a page that ends within the line may show an early frame.
        let id = h.ran(limit, printed(&lines).replace(FRAME, "")).await;
        let (all, tail) = read_and_page(&h, id).await;
        let unbroken = |text: &str| text.replace("(no new output)", "").replace('\n', "");
        assert_eq!(unbroken(&all), unbroken(&shown(&lines)));
        assert!(unbroken(&all).ends_with(&unbroken(&tail.unwrap_or_default())));
    });
}

#[test]
fn grep_agrees_with_a_search_of_each_frame() {
    let atom =
        select(&["a", "b", "日", ".", r"\s", r"\w", "[^a]", "^", "$", r"\b", "(c|é)", "%"][..]);
    let pattern = vec((atom, select(&["", "", "", "*", "+", "?"][..])), 1..4)
        .prop_map(|parts| String::from_iter(parts.into_iter().flat_map(<[_; 2]>::from)));
    check((lines(12), pattern, 200..1500_usize), async |(lines, pattern, limit)| {
        let (h, regex) = (Harness::new().await, Regex::new(&pattern).unwrap());
        let (mut offset, mut expected) = (0, String::new());
        for line in &lines {
            let frames = line.raw.matches(FRAME).count();
            for (index, frame) in vec!["%%%"; frames].iter().chain([&&*line.shown]).enumerate() {
                // A frame starts after the carriage return, and so before the erasing.
                let start = offset + (index * FRAME.len()).saturating_sub("\x1b[K".len());
                if regex.is_match(frame) {
                    expected += &format!("{start}: {frame}\n");
                }
            }
            offset += line.raw.len();
        }
        let pages =
            h.pages(h.ran(limit, printed(&lines)).await, 0, json!({ "grep": pattern })).await;
        let rows = String::from_iter(pages.into_iter().map(|(_, page)| page));
        assert_eq!(rows.replace("(no matching lines)\n", ""), expected);
    });
}

#[test]
fn every_byte_is_shown_omitted_or_counted_in_a_gap() {
    let writes = vec((1..1200_usize, prop_oneof![3 => Just(0), 1 => 1..5000_u64]), 1..8);
    let storage = (1..600_usize, prop::option::of(1..3000_usize));
    check((writes, storage, limits()), async |(writes, (ring, spill), limit)| {
        let spill_dir = spill.map(|_| std::env::temp_dir());
        let per_job = spill.unwrap_or_default();
        let backend =
            json!({ "retain_bytes": ring, "spill_dir": spill_dir, "spill_bytes_per_job": per_job });
        let h = Harness::with(backend, json!({})).await;
        let job = h.printing(limit, "").await;
        for (len, skipped) in writes {
            job.append("日".repeat(len / 3 + 1));
            job.skip(skipped);
        }
        let id = exit(&job).await;
        let end = h.operator.get(id).await.unwrap().output.end as usize;
        let covered = |text: &str| {
            let rest = GAP.replace_all(text, "").replace('\n', "");
            assert!(rest.chars().all(|character| character == '日'), "{text}");
            sum(&GAP, text) + rest.len()
        };

        let pages = h.pages(id, 0, json!({})).await;
        let ends = pages.iter().skip(1).map(|&(from, _)| from).chain([end]);
        for ((from, page), to) in pages.iter().zip(ends) {
            assert_eq!(covered(page), to - from, "{page}");
        }
        let lost: usize = pages.iter().map(|(_, page)| sum(&GAP, page)).sum();
        let gaps: usize = pages.iter().map(|(_, page)| GAP.find_iter(page).count()).sum();
        let searched = h.pages(id, 0, json!({ "grep": "absent" })).await;
        assert_eq!(searched.iter().map(|(_, rows)| sum(&GAP, rows)).sum::<usize>(), lost);

        let body = h.body(id, json!({})).await;
        let Some(Abridged { head, omitted, marker, tail }) = Abridged::parse(&body) else {
            return assert_eq!(covered(&body), end);
        };
        assert_eq!((covered(head), covered(tail)), (omitted.start, end - omitted.end), "{body}");
        if limit >= 128 {
            // The marker does not count the halves of characters that a gap broke, which are there.
            let uncounted = lost - sum(&GAP, &body) - sum(&LOST, marker);
            assert!(uncounted <= 4 * gaps, "{body}");
        }
    });
}

#[test]
fn no_bytes_offset_or_limit_cause_an_error_or_an_overrun() {
    let tricky = b"\x1b\x1b[]P\\\x07\r\r\n 1;ABCKGm\x08\xc2\x9b\xe6\x97\xa5\xf0ab".to_vec();
    let noise = vec(prop_oneof![4 => select(tricky), 1 => any::<u8>()], 0..400);
    let skipped = prop_oneof![6 => Just(0), 1 => 1..100_u64, 1 => any::<u64>()];
    let from = prop_oneof![0..1000_u64, any::<u64>()];
    let steps = vec((noise, skipped, from), 1..5);
    let limit = prop_oneof![1..64_usize, limits()];
    check((steps, limit, 1..1000_usize), async |(steps, limit, ring)| {
        let h = Harness::retaining(ring).await;
        let job = h.printing(limit, "").await;
        for (index, (noise, skipped, from)) in steps.iter().enumerate() {
            job.skip(*skipped);
            job.append_bytes(noise);
            job.update_progress(String::from_utf8_lossy(noise));
            if index + 1 == steps.len() {
                exit(&job).await;
            }
            let ways = [
                json!({ "from": from }),
                json!({ "from": from, "grep": "a|^$" }),
                json!({ "until": "ab", "timeout_ms": 1 }),
            ];
            for way in ways {
                let text = h.output(job.id(), way).await;
                assert!(text.len() <= limit, "{text}");
                assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
                assert!(limit < 64 || split_status(&text).1.starts_with("[status: "), "{text}");
            }
        }
        quiesce().await;
        let offsets = h.operator.get(job.id()).await.unwrap().output;
        assert_eq!(offsets.cursor, offsets.end);
        if limit >= 64 {
            h.pages(job.id(), 0, json!({})).await;
            h.pages(job.id(), 0, json!({ "grep": "a" })).await;
        }
    });
}
