//! Paging by offset.

use serde_json::json;

use super::numbered;
use crate::harness::{Harness, NO_LIMIT};

#[tokio::test(start_paused = true)]
async fn reaches_read_and_unread_output_and_moves_no_cursor() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "read\n").await;
    h.read(job.id()).await;
    job.append("unread\n");
    assert_eq!(h.body(job.id(), json!({ "from": 2 })).await, "ad\nunread\n");
    assert_eq!(h.body(job.id(), json!({})).await, "unread\n");
}

#[tokio::test(start_paused = true)]
async fn at_or_past_the_end_says_where_the_end_is() {
    let h = Harness::new().await;
    let id = h.ran(NO_LIMIT, "out\n").await;
    for from in [4, 5, u64::MAX] {
        assert_eq!(h.body(id, json!({ "from": from })).await, "(output ends at 4)\n");
    }
}

#[tokio::test(start_paused = true)]
async fn an_offset_within_a_character_starts_at_the_next() {
    let h = Harness::new().await;
    let id = h.ran(NO_LIMIT, "🦀日本\n").await;
    for from in 1..=4 {
        assert_eq!(h.body(id, json!({ "from": from })).await, "日本\n");
        assert_eq!(h.body(id, json!({ "from": from, "grep": "本" })).await, "4: 日本\n");
    }
}

#[tokio::test(start_paused = true)]
async fn pages_are_full_and_end_between_lines() {
    let (h, printed) = (Harness::new().await, format!("{}\n", "word ".repeat(20)).repeat(100));
    let pages = h.pages(h.ran(1000, &printed).await, 0, json!({})).await;
    assert_eq!(pages.len(), 100_usize.div_ceil(9));
    assert_eq!(String::from_iter(pages.into_iter().map(|(_, page)| page)), printed);
}

#[tokio::test(start_paused = true)]
async fn an_offset_in_a_gap_gives_the_size_of_what_is_left_of_it() {
    let h = Harness::retaining(10).await;
    let id = h.ran(NO_LIMIT, numbered(0..10)).await;
    let page = h.body(id, json!({ "from": 25 })).await;
    assert_eq!(page, "[gap: 65 bytes no longer retained]\nline 0009\n");
}

#[tokio::test(start_paused = true)]
async fn the_text_behind_a_stray_escape_can_be_paged_in_full() {
    let (h, text) = (Harness::new().await, "0123456789".repeat(300));
    for ending in ["\n", ""] {
        let pages = h.pages(h.ran(500, format!("\x1b]{text}{ending}")).await, 0, json!({})).await;
        assert_eq!(
            String::from_iter(pages.iter().map(|(_, page)| page.trim_end())),
            format!("\\x1b]{text}")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_that_starts_at_bytes_that_are_not_text_shows_them() {
    let h = Harness::new().await;
    let id = h.ran(NO_LIMIT, b"ab\xb0\xa1\xb0\xa2\n").await;
    assert_eq!(h.body(id, json!({ "from": 2 })).await, "\\xb0\\xa1\\xb0\\xa2\n");
}

#[tokio::test(start_paused = true)]
async fn a_display_that_outgrows_a_page_is_paged_with_no_line_lost() {
    let h = Harness::new().await;
    let rows =
        Vec::from_iter((0..20).map(|row| format!("task {row:02} failed with a long story\n")));
    let id = h.ran(300, format!("{}\x1b[20A{}", ".\n".repeat(20), rows.concat())).await;
    let pages = String::from_iter(h.pages(id, 0, json!({})).await.into_iter().map(|page| page.1));
    let unbroken = pages.replace(['\n', '.'], "");
    assert!(rows.iter().all(|row| unbroken.contains(row.trim_end())), "{pages}");
}
