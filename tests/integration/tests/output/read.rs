//! Reading what is new.

use jobs::Outcome;
use serde_json::json;
use tool_jobs::{CallOptions, ScreenSize, Value};

use super::{Abridged, numbered};
use crate::harness::{Harness, NO_LIMIT, about, exit, finish, spec};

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
    assert_eq!(h.body(id, json!({})).await, "red\n100%\na\tb\\xff\n");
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
    assert_eq!(h.body(exit(&job).await, json!({})).await, "\\x1b]error: behind a stray escape\n");
}

#[tokio::test(start_paused = true)]
async fn a_last_frame_that_breaks_off_in_a_character_still_replaces_the_one_before() {
    let h = Harness::new().await;
    let printed = [numbered(0..100).as_bytes(), &[b'#'; 80], b"\r\x1b[K\xe6"].concat();
    assert!(h.body(h.ran(500, printed).await, json!({})).await.ends_with("0099\n\\xe6\n"));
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

#[tokio::test(start_paused = true)]
async fn a_display_of_several_rows_collapses_within_one_read_and_never_across_two() {
    let frames = |steps: std::ops::Range<usize>| {
        String::from_iter(steps.map(|step| format!("\x1b[2A\x1b[2Ka {step}\n\x1b[2Kb {step}\n")))
    };
    let h = Harness::new().await;
    let job = h.printing(200, format!("first\na 0\nb 0\n{}", frames(1..9000))).await;
    assert_eq!(h.body(job.id(), json!({})).await, "first\na 8999\nb 8999\n");
    job.append(frames(9000..9100) + "last\n");
    assert_eq!(h.body(job.id(), json!({})).await, "a 9099\nb 9099\nlast\n");
}

#[tokio::test(start_paused = true)]
async fn a_job_s_screen_size_keeps_a_wrapped_display_off_the_lines_above() {
    let h = Harness::new().await;
    let job = h.start_as(spec(500).with_fact(&ScreenSize { rows: 24, columns: 8 })).await;
    job.append("error\n[===>    ] 40%\n\x1b[2A\x1b[J[=======>] 99%\n");
    assert_eq!(h.body(job.id(), json!({})).await, "error\n[=======>] 99%\n");
}

#[tokio::test(start_paused = true)]
async fn a_reply_fits_the_client_and_one_that_is_cut_names_its_job() {
    let h = Harness::new().await;
    for size in [64, 128, 500, 12_000] {
        let options = CallOptions::default().max_reply_bytes(size);
        let id = h.ran(NO_LIMIT, numbered(0..5000)).await;
        for way in [json!({ "from": 0 }), json!({ "grep": "line" }), json!({})] {
            let names_job = way == json!({});
            let reply = h.tools.call_with(&h.agent, "job_output", about(id, way), &options).await;
            assert!(reply.text.len() <= size, "{}", reply.text);
            assert!(!names_job || reply.text.contains(&id.to_string()), "{}", reply.text);
        }
    }
}
