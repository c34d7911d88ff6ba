//! Reading only the last lines.

use serde_json::json;

use super::{Abridged, numbered};
use crate::harness::{Harness, NO_LIMIT};

#[tokio::test(start_paused = true)]
async fn shows_the_last_lines_names_the_rest_and_consumes_all() {
    for (limit, lines) in [(NO_LIMIT, 3), (30_000, 1000), (500, 1)] {
        let h = Harness::new().await;
        let job = h.printing(limit, numbered(0..5000)).await;
        let body = h.body(job.id(), json!({ "tail": lines })).await;
        let Abridged { head, omitted, tail, .. } = Abridged::parse(&body).unwrap();
        assert_eq!((head, omitted), ("", 0..10 * (5000 - lines)));
        assert_eq!(tail, numbered(5000 - lines..5000));
        assert_eq!(h.body(job.id(), json!({})).await, "(no new output)\n");
    }
}

#[tokio::test(start_paused = true)]
async fn goes_no_further_back_than_what_is_unread() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "old\n").await;
    h.read(job.id()).await;
    job.append("new\nprompt> ");
    assert_eq!(h.body(job.id(), json!({ "tail": u32::MAX })).await, "new\nprompt> \n");
}

#[tokio::test(start_paused = true)]
async fn counts_lines_as_they_are_shown() {
    let h = Harness::new().await;
    let bar = String::from_iter((0..9000).map(|step| format!("\r{step}/9000")));
    let id = h.ran(30_000, format!("one\ntwo\n{bar}")).await;
    let body = h.body(id, json!({ "tail": 2 })).await;
    let Abridged { omitted, tail, .. } = Abridged::parse(&body).unwrap();
    assert_eq!((omitted, tail), (0..4, "two\n8999/9000\n"));
}

#[tokio::test(start_paused = true)]
async fn keeps_to_the_limit_and_still_shows_the_line_that_was_waited_for() {
    let h = Harness::new().await;
    let id = h.ran(1000, numbered(0..5000)).await;
    let text = h.output(id, json!({ "tail": 900, "until": "0042" })).await;
    assert!(
        text.len() <= 1000 && text.contains("line 4999\n[matched at 420] line 0042\n["),
        "{text}"
    );
}
