//! Reading what is new.

use jobs::Outcome;
use serde_json::json;
use tool_jobs::Value;

use super::{Abridged, numbered};
use crate::harness::{Harness, NO_LIMIT, about, exit, finish};

#[tokio::test(start_paused = true)]
async fn returns_what_is_new_once_and_a_kill_consumes_none_of_it() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "one\n").await;
    assert_eq!(h.read(job.id()).await, "one\n[status: running]");
    job.append("two\n");
    h.text("job_kill", json!({ "job_id": job.id() })).await;
    let reply = h.call("job_output", about(job.id(), json!({}))).await;
    assert_eq!(reply.text, "two\n[status: stopping]");
    assert!(
        matches!(reply.value, Value::Output { range, is_abridged: false, .. } if range == (4..8))
    );
    assert_eq!(h.read(job.id()).await, "(no new output)\n[status: stopping]");
}

#[tokio::test(start_paused = true)]
async fn a_final_result_is_rendered_and_cut_the_same_on_every_read() {
    let h = Harness::new().await;
    let job = h.printing(500, "").await;
    finish(&job, Outcome::completed().with_result(format!("\x1b[1m{}", numbered(0..500)))).await;
    let first = h.read(job.id()).await;
    assert!(first.starts_with("line 0000\n") && first.ends_with("line 0499\n[status: completed]"));
    assert_eq!(h.read(job.id()).await, first);
}

#[tokio::test(start_paused = true)]
async fn the_model_gets_clean_text_and_observers_the_raw_bytes() {
    let (h, raw) = (Harness::new().await, b"\x1b[31mred\x1b[0m\x07\r\n 1%\r50%\r100%\na\tb\xff\n");
    let id = h.ran(NO_LIMIT, raw).await;
    assert_eq!(h.body(id, json!({})).await, "red\n100%\na\tb\u{fffd}\n");
    assert_eq!(h.operator.read_at(id, 0, 100).await.unwrap().bytes, raw);
}

#[tokio::test(start_paused = true)]
async fn no_read_splits_a_character_or_an_escape_sequence() {
    let h = Harness::new().await;
    let (job, mut seen) = (h.start().await, String::new());
    for &byte in "é\x1b[1;31m日\x1b]0;title\x07🦀".as_bytes() {
        job.append_bytes(&[byte]);
        seen += h.body(job.id(), json!({})).await.trim_start_matches("(no new output)").trim_end();
    }
    assert_eq!(seen, "é日🦀");
}

#[tokio::test(start_paused = true)]
async fn what_was_held_back_is_shown_once_the_job_ends() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "\x1b]error: behind a stray escape").await;
    assert_eq!(h.body(job.id(), json!({})).await, "(no new output)\n");
    assert_eq!(h.body(exit(&job).await, json!({})).await, "error: behind a stray escape\n");
}

#[tokio::test(start_paused = true)]
async fn a_last_frame_that_breaks_off_in_a_character_still_replaces_the_one_before() {
    let h = Harness::new().await;
    let printed = [numbered(0..100).as_bytes(), &[b'#'; 80], b"\r\xe6"].concat();
    assert!(h.body(h.ran(500, printed).await, json!({})).await.ends_with("0099\n\u{fffd}\n"));
}

#[tokio::test(start_paused = true)]
async fn a_progress_bar_pushes_no_real_line_out() {
    let h = Harness::new().await;
    let bar = String::from_iter((0..=5000).map(|step| format!("\r\x1b[K[==>  ] {step}/5000")));
    let id = h.ran(200, format!("first\n{bar}\nwarning: middle\n{bar}\nlast\n")).await;
    let shown = "first\n[==>  ] 5000/5000\nwarning: middle\n[==>  ] 5000/5000\nlast\n";
    assert_eq!(h.body(id, json!({})).await, shown);
}

#[tokio::test(start_paused = true)]
async fn an_over_long_read_keeps_both_ends_and_consumes_all_of_it() {
    let (h, printed) = (Harness::new().await, numbered(0..5000));
    let job = h.printing(2000, &printed).await;
    let body = h.body(job.id(), json!({})).await;
    let Abridged { head, omitted, tail, .. } = Abridged::parse(&body).unwrap();
    assert_eq!((head, tail), (&printed[..omitted.start], &printed[omitted.end..]));
    assert!(head.len() > 800 && tail.len() > 800, "{body}");
    job.append("next\n");
    assert_eq!(h.body(job.id(), json!({})).await, "next\n");
}

#[tokio::test(start_paused = true)]
async fn a_single_huge_line_keeps_both_of_its_ends() {
    let h = Harness::new().await;
    let id = h.ran(2000, format!("short\nstart{}end\nshort\n", "日".repeat(50_000))).await;
    let body = h.body(id, json!({})).await;
    assert!(body.starts_with("short\nstart日日") && body.ends_with("日日end\nshort\n"), "{body}");
}

#[tokio::test(start_paused = true)]
async fn a_gap_is_shown_where_it_is_with_its_size() {
    let h = Harness::retaining(20).await;
    let job = h.printing(NO_LIMIT, numbered(0..1)).await;
    h.read(job.id()).await;
    job.append(numbered(1..10));
    let gap = "[gap: 70 bytes no longer retained]\n";
    assert_eq!(h.body(job.id(), json!({})).await, gap.to_owned() + &numbered(8..10));
    assert_eq!(h.body(job.id(), json!({})).await, "(no new output)\n");
}

#[tokio::test(start_paused = true)]
async fn parallel_reads_do_not_repeat_output() {
    let (h, printed) = (Harness::new().await, numbered(0..20_000));
    let id = h.ran(NO_LIMIT, &printed).await;
    let mut bodies: [_; 2] = tokio::join!(h.body(id, json!({})), h.body(id, json!({}))).into();
    bodies.sort();
    assert!(bodies == ["(no new output)\n", &printed]);
}
