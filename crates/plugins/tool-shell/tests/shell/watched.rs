//! A command whose lines a pattern waits for.

use serde_json::json;

use crate::support::*;

const STARTED: &str = "started background job ";

#[tokio::test]
async fn until_sees_a_line_that_would_be_buffered_on_a_pipe() {
    let host = Host::new().await;
    let command = format!("{{ echo ready; {WAIT}; }} | grep .");
    let text = host.run_with(&command, json!({ "until": "^ready$", "timeout_ms": 60_000 })).await;
    assert!(text.starts_with("ready\n"), "{text}");
    host.dir.release();
    assert_has(&host.finish(&job_after(STARTED, &text)).await, &[SUCCESS]);
}

#[tokio::test]
async fn notify_on_sees_one_too() {
    let host = Host::new().await;
    let args = json!({ "notify_on": "broken", "run_in_background": true });
    host.run_with(&format!("{{ printf 'bro%s\\n' ken; {WAIT}; }} | grep ."), args).await;
    assert_has(&host.notices().await, &["needs attention"]);
}

#[tokio::test]
async fn it_still_has_no_input_and_no_terminal_to_prompt_on() {
    let command = "cat; : >/dev/stderr; (read -r <&2) 2>/dev/null; echo $?; \
        read -ra stat </proc/$$/stat; echo ${stat[6]}";
    let text = Host::new().await.run_with(command, json!({ "notify_on": "never" })).await;
    assert!(text.starts_with("1\n0\n") && text.ends_with(SUCCESS), "{text}");
}

#[tokio::test]
async fn its_output_is_whole_and_unchanged() {
    let host = Host::new().await;
    let args = json!({ "notify_on": "never", "run_in_background": true });
    let job =
        job_after(STARTED, &host.run_with("head -c 300000 /dev/zero | tr '\\0' '\\n'", args).await);
    host.finish(&job).await;
    assert_eq!(host.view(&job).await.output.end, 300_000);
}

#[tokio::test]
async fn a_timeout_in_the_background_alerts_and_kills_nothing() {
    let host = Host::new().await;
    let text = host.run_with(WAIT, json!({ "run_in_background": true, "timeout_ms": 50 })).await;
    assert_has(&host.notices().await, &["needs attention"]);
    host.dir.release();
    assert_has(&host.finish(&job_after(STARTED, &text)).await, &[SUCCESS]);
}
