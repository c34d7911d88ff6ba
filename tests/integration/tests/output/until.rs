//! Waiting for a line.

use std::time::Duration;

use serde_json::json;

use super::numbered;
use crate::harness::{Harness, NO_LIMIT, blocked, exit, timed};

#[tokio::test(start_paused = true)]
async fn returns_as_soon_as_a_line_matches_and_the_notice_still_comes() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "booting\n").await;
    let wait = blocked(h.output(job.id(), json!({ "until": "^ready" }))).await;
    job.append("not ready\n");
    let wait = blocked(wait).await;
    job.append("ready\n");
    let text = "booting\nnot ready\nready\n[status: running; pattern matched]";
    assert_eq!(timed(wait).await, (text.into(), 0));
    assert_eq!([exit(&job).await], *h.told());
}

#[tokio::test(start_paused = true)]
async fn matches_rendered_text_that_comes_a_byte_at_a_time_with_no_line_end() {
    let (h, prompt) = (Harness::new().await, "\r50%\r\x1b[1m準備\x1b[0m OK>".as_bytes());
    let job = h.start().await;
    let (text, ()) = tokio::join!(h.output(job.id(), json!({ "until": "^準備 OK>" })), async {
        for byte in prompt.chunks(1) {
            tokio::time::sleep(Duration::from_millis(1)).await;
            job.append_bytes(byte);
        }
    });
    assert_eq!(text, "準備 OK>\n[status: running; pattern matched]");
}

#[tokio::test(start_paused = true)]
async fn a_pattern_that_names_the_line_end_waits_for_it() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "port 80").await;
    let wait = blocked(h.output(job.id(), json!({ "until": r"port \d+\n" }))).await;
    job.append("80\r\n");
    assert_eq!(wait.await, "port 8080\n[status: running; pattern matched]");
}

#[tokio::test(start_paused = true)]
async fn sees_unread_output_at_once_and_never_what_was_read() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "ready\n").await;
    let wait = |ms| timed(h.output(job.id(), json!({ "until": "ready", "timeout_ms": ms })));
    assert_eq!(wait(0).await, ("ready\n[status: running; pattern matched]".into(), 0));
    let timed_out = "(no new output)\n\
                     [status: running; timed out, pattern not seen; it matched earlier, at offset 0]";
    assert_eq!(wait(50).await, (timed_out.into(), 50));
}

#[tokio::test(start_paused = true)]
async fn a_failed_wait_names_the_last_match_that_was_read_even_in_part() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "ready\nrea").await;
    h.read(job.id()).await;
    job.append("dy\n");
    let id = exit(&job).await;
    let text = h.output(id, json!({ "until": "ready" })).await;
    assert!(text.ends_with("; pattern not seen; it matched earlier, at offset 6]"), "{text}");
    assert!(h.output(id, json!({ "until": "other" })).await.ends_with("; pattern not seen]"));
}

#[tokio::test(start_paused = true)]
async fn the_timeout_holds_while_output_keeps_coming() {
    let h = Harness::new().await;
    let job = h.start().await;
    let chatter = async {
        for _ in 0..100 {
            job.append("noise\n");
            tokio::time::sleep(Duration::from_millis(7)).await;
        }
    };
    let wait = timed(h.output(job.id(), json!({ "until": "ready", "timeout_ms": 100 })));
    assert_eq!(tokio::join!(wait, chatter).0.1, 100);
}

#[tokio::test(start_paused = true)]
async fn an_ending_says_whether_the_pattern_came_before_it() {
    let h = Harness::new().await;
    for (printed, remark) in [("ready", "pattern matched"), ("crash", "pattern not seen")] {
        let text = h.output(h.ran(NO_LIMIT, printed).await, json!({ "until": "ready" })).await;
        assert_eq!(text, format!("{printed}\n[status: completed, exit code: 0; {remark}]"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_match_is_shown_even_from_the_omitted_middle() {
    let (h, padding) = (Harness::new().await, "日".repeat(2000));
    for line in ["READY".to_owned(), format!("{padding} READY {padding}")] {
        for limit in [128, 200, 500, 5000] {
            let printed = format!("{0}{line}\n{0}", numbered(0..1000));
            let text = h.output(h.ran(limit, printed).await, json!({ "until": "READY" })).await;
            assert!(text.len() <= limit && text.contains("[omitted "), "{limit}: {text}");
            assert!(text.contains("[matched at 10000] ") && text.contains("READY"), "{text}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_line_that_merely_contains_the_matching_one_does_not_stand_for_it() {
    let (h, printed) =
        (Harness::new().await, format!("not ready\n{0}ready\n{0}", numbered(0..100)));
    let body = h.body(h.ran(500, printed).await, json!({ "until": "^ready" })).await;
    assert!(body.ends_with("\n[matched at 1010] ready\n"), "{body}");
}

#[tokio::test(start_paused = true)]
async fn a_long_matching_line_that_fits_is_shown_once() {
    let (h, line) = (Harness::new().await, format!("{0} READY {0}\n", "x".repeat(2000)));
    assert_eq!(h.body(h.ran(30_000, &line).await, json!({ "until": "READY" })).await, line);
}

#[tokio::test(start_paused = true)]
async fn finds_a_line_beyond_a_gap() {
    let h = Harness::retaining(10).await;
    let job = h.start().await;
    let wait = blocked(h.output(job.id(), json!({ "until": "0099" }))).await;
    job.append(numbered(0..100));
    let text = "[gap: 990 bytes no longer retained]\nline 0099\n[status: running; pattern matched]";
    assert_eq!(wait.await, text);
}

#[tokio::test(start_paused = true)]
async fn a_pattern_can_span_lines_that_come_apart() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, &"up\nother\n".repeat(1000)).await;
    let wait = blocked(h.output(job.id(), json!({ "until": r"^built\nup" }))).await;
    job.append("built\n");
    let wait = blocked(wait).await;
    job.append("u");
    let wait = blocked(wait).await;
    job.append("p\n");
    assert!(timed(wait).await.0.ends_with("built\nup\n[status: running; pattern matched]"));
    assert_eq!(h.body(job.id(), json!({ "grep": r"built\nup" })).await, "9006: up\n");
}

#[tokio::test(start_paused = true)]
async fn a_match_from_the_omitted_middle_brings_the_lines_after_it() {
    let (h, trace) = (Harness::new().await, "Traceback:\n  app.py, line 3\nKeyError: 'id'\n");
    let id = h.ran(12_000, format!("{0}{trace}{0}", numbered(0..5000))).await;
    let text = h.output(id, json!({ "until": "Traceback" })).await;
    assert!(
        text.len() <= 12_000
            && text.contains(&format!("[matched at 50000] {trace}"))
            && text.contains("\n[more: from=5"),
        "{text}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_new_alert_ends_the_wait() {
    let h = Harness::new().await;
    let job = h.start().await;
    let options = json!({ "until": "ready", "notify_on": "panic" });
    let wait = blocked(h.output(job.id(), options)).await;
    job.append("panic\n");
    let (text, ms) = timed(wait).await;
    assert!(text.starts_with("panic\n[needs attention: 1 unread line") && ms < 1000, "{text}");
    assert!(text.ends_with("[status: running; pattern not seen]"), "{text}");
}
