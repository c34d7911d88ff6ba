//! Searching all that is retained.

use serde_json::json;

use super::numbered;
use crate::harness::{Harness, NO_LIMIT};

/// How much raw output a search reads at a time.
const PAGE_BYTES: usize = 64_000;

async fn grep(printed: &str, pattern: &str) -> String {
    let h = Harness::retaining(printed.len()).await;
    h.body(h.ran(30_000, printed).await, json!({ "grep": pattern })).await
}

#[tokio::test(start_paused = true)]
async fn matches_rendered_lines_and_gives_their_raw_offsets() {
    let printed = "日本\r\n\x1b[31merr\x1b[0mor: a\r\nerror: gone\rfine\n9%\rerror: b\nerror: c";
    assert_eq!(grep(printed, "^error: .$").await, "8: error: a\n47: error: b\n56: error: c\n");
}

#[tokio::test(start_paused = true)]
async fn sees_every_frame() {
    let printed = "\rerror: a\r\x1b[Kfine\nerror: b\n\x1b[A\x1b[Kfine\nerror: c\x08d\x08e\n";
    assert_eq!(grep(printed, "error: [ab]").await, "0: error: a\n18: error: b\n");
    assert_eq!(grep(printed, "error: d").await, "38: error: d\n");
    assert_eq!(grep(printed, "error: [c-e]").await, "38: error: e\n");
}

#[tokio::test(start_paused = true)]
async fn word_boundaries_know_unicode_wherever_a_page_ends() {
    for before in PAGE_BYTES - 8..PAGE_BYTES + 2 {
        let printed = format!("{} caféine naïve\ncafé!\n", "x".repeat(before));
        let rows = grep(&printed, r"\b\w{3}é\b|\b\we\b").await;
        assert_eq!(rows, format!("{}: café!\n", before + 17));
    }
}

#[tokio::test(start_paused = true)]
async fn a_pattern_sees_one_line_at_a_time_without_its_end() {
    let printed = "a\n\nb \nc\n";
    let cases = [
        (r"a\s+b", "(no matching lines)\n"),
        ("^$", "2: \n"),
        (r"\s$", "3: b \n"),
        ("[^ac]", "3: b \n"),
        (r"\Ac", "6: c\n"),
        (r"a\z", "0: a\n"),
        ("(?-m)^b", "3: b \n"),
    ];
    for (pattern, rows) in cases {
        assert_eq!(grep(printed, pattern).await, rows, "{pattern}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_match_across_lines_hides_none_within_them() {
    assert_eq!(grep("bé\nc\na\n", r"[^a]*\b\w").await, "0: bé\n4: c\n6: a\n");
}

#[tokio::test(start_paused = true)]
async fn offsets_stay_exact_through_a_long_log() {
    let printed = numbered(0..10_000).replace('\n', "\x1b[0m\r\n").repeat(3);
    let rows = (0..3).map(|round| format!("{}: line 4369\n", (round * 10_000 + 4369) * 15));
    assert_eq!(grep(&printed, "4369").await, String::from_iter(rows));
}

#[tokio::test(start_paused = true)]
async fn a_very_long_line_gives_one_short_row_around_its_match() {
    for before in [2000, 17 * PAGE_BYTES - 6, 2 << 20, 33 * PAGE_BYTES] {
        let printed =
            format!("ok\n{}needle{}needle\nneedle\n", "x".repeat(before), "y".repeat(1 << 20));
        let rows = grep(&printed, "needle|^y").await;
        let (long, short) = rows.split_once('\n').unwrap();
        assert!(long.starts_with("3: …x") && long.contains("xneedley") && long.len() < 1100);
        assert_eq!(short, format!("{}: needle\n", printed.len() - 7));
    }
}

#[tokio::test(start_paused = true)]
async fn a_row_that_is_cut_to_the_limit_still_shows_its_match() {
    let h = Harness::new().await;
    let id = h.ran(128, format!("{0} needle {0}\n", "x".repeat(150))).await;
    assert!(h.body(id, json!({ "grep": "needle" })).await.contains("x needle x"));
}

#[tokio::test(start_paused = true)]
async fn covers_read_output_and_moves_no_cursor() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "hit 1\n").await;
    h.read(job.id()).await;
    job.append("miss\nhit 2");
    assert_eq!(h.body(job.id(), json!({ "grep": "hit" })).await, "0: hit 1\n11: hit 2\n");
    assert_eq!(h.body(job.id(), json!({ "grep": "hit", "from": 6 })).await, "11: hit 2\n");
    assert_eq!(h.body(job.id(), json!({})).await, "miss\nhit 2\n");
}

#[tokio::test(start_paused = true)]
async fn says_what_it_could_not_search_and_matches_nothing_across_that() {
    let h = Harness::with(json!({ "spill_dir": std::env::temp_dir() }), json!({})).await;
    let job = h.printing(NO_LIMIT, "error: a\nerr").await;
    job.skip(100);
    job.append("or\nerror: b\n");
    let rows = "0: error: a\n[gap: 100 bytes no longer retained]\n115: error: b\n";
    assert_eq!(h.body(job.id(), json!({ "grep": "error" })).await, rows);
}

#[tokio::test(start_paused = true)]
async fn a_pattern_that_would_take_long_to_compile_is_refused() {
    let h = Harness::new().await;
    let (id, pattern) = (h.end_a_job().await, format!("(?i){}", r"[\s\S]".repeat(2000)));
    let error = h.error("job_output", json!({ "job_id": id, "grep": pattern })).await;
    assert_eq!(error, "grep ignores case in over 256 classes");
}
