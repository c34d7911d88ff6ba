//! A plugin's tool that runs a job in the foreground.

use jobs::Outcome;
use jobs::testing::ManualJob;
use serde_json::{Value as Json, json};

use crate::harness::{Harness, ageless, blocked, exit, finish, quiesce, timed};
use crate::plugin::Run;

/// A call that is waiting for its job, and that job.
async fn run_with(h: &Harness, args: Json) -> (impl Future<Output = String>, ManualJob) {
    let (call, job) = h.launch(args);
    (blocked(async { call.await.text }).await, job.await.unwrap())
}

async fn run(h: &Harness) -> (impl Future<Output = String>, ManualJob) {
    run_with(h, json!({ "timeout_ms": 5000 })).await
}

async fn at_the_limit() -> (Harness, ManualJob) {
    let h = Harness::with(json!({ "max_concurrent_jobs_per_owner": 1 }), json!({})).await;
    let occupant = h.start().await;
    (h, occupant)
}

#[tokio::test(start_paused = true)]
async fn a_quick_job_answers_even_at_the_limit_and_is_kept_unlisted() {
    let (h, _occupant) = at_the_limit().await;
    let (call, job) = run(&h).await;
    job.append("out\n");
    exit(&job).await;
    assert_eq!(call.await, "out\n[status: completed, exit code: 0]");
    assert_eq!(ageless(&h.text("job_list", json!({})).await), "bash-1 [bash] running — make [_]");
    assert!(h.output(job.id(), json!({ "from": 0 })).await.starts_with("out\n"));
    assert_eq!(h.told(), []);
}

#[tokio::test(start_paused = true)]
async fn an_abridged_answer_names_a_job_that_still_has_the_rest() {
    let h = Harness::new().await;
    let (call, job) = run(&h).await;
    job.append(format!("{0}needle\n{0}", "hay\n".repeat(500)));
    exit(&job).await;
    let answer = call.await;
    assert!(answer.contains("bash-1") && !answer.contains("needle"), "{answer}");
    assert!(h.output(job.id(), json!({ "grep": "needle" })).await.starts_with("2000: needle\n"));
    assert!(h.text("job_list", json!({})).await.starts_with("bash-1 "));
    assert_eq!(h.told(), []);
}

#[tokio::test(start_paused = true)]
async fn a_slow_job_moves_to_the_background_and_its_output_so_far_counts_as_read() {
    let h = Harness::new().await;
    let (call, job) = run(&h).await;
    job.append("so far");
    assert_eq!(call.await, "so far\n[still running after 5s]\nstarted background job bash-1");
    job.append(", and the rest\n");
    assert_eq!([exit(&job).await], *h.told());
    assert_eq!(h.read(job.id()).await, ", and the rest\n[status: completed, exit code: 0]");
}

#[tokio::test(start_paused = true)]
async fn a_slow_job_goes_on_with_no_slot_free() {
    let (h, _occupant) = at_the_limit().await;
    let (call, job) = run(&h).await;
    assert_eq!(call.await, "[still running after 5s]\nstarted background job bash-2");
    assert!(job.cancellations().is_empty());
    assert_eq!([exit(&job).await], *h.told());
}

#[tokio::test(start_paused = true)]
async fn until_answers_at_its_line_or_else_as_usual() {
    for in_background in [false, true] {
        let h = Harness::new().await;
        let args =
            json!({ "until": "ready", "timeout_ms": 9000, "run_in_background": in_background });
        let (call, server) = run_with(&h, args.clone()).await;
        server.append("booting\n");
        let call = blocked(call).await;
        server.append("ready\n");
        assert_eq!(
            timed(call).await,
            ("booting\nready\nstarted background job bash-1".into(), 100)
        );

        let (call, crash) = run_with(&h, args.clone()).await;
        crash.append("no such file\n");
        exit(&crash).await;
        assert_eq!(call.await, "no such file\n[status: completed, exit code: 0; pattern not seen]");

        let (call, slow) = run_with(&h, args.clone()).await;
        let answer = "[still running after 9s; pattern not seen]\nstarted background job bash-3";
        assert_eq!(call.await, answer);

        let (call, brief) = run_with(&h, args).await;
        brief.append("ready\n");
        let call = blocked(call).await;
        exit(&brief).await;
        assert_eq!(call.await, "ready\n[status: completed, exit code: 0]");
        assert_eq!([exit(&server).await, exit(&slow).await], *h.told());
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_pattern_is_refused_before_anything_runs() {
    let h = Harness::new().await;
    for argument in ["until", "notify_on"] {
        let (call, job) = h.launch(json!({ argument: "(" }));
        assert!(call.await.text.starts_with(&format!("{argument} is not a valid regex")));
        assert!(job.await.is_err());
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_call_stops_its_job_and_keeps_the_output() {
    let h = Harness::new().await;
    let (call, job) = run(&h).await;
    job.append("out\n");
    drop(call);
    quiesce().await;
    assert_eq!(job.cancellations().len(), 1);
    finish(&job, Outcome::killed()).await;
    assert!(h.read(job.id()).await.starts_with("out\n[status: killed"));
    assert!(h.text("job_list", json!({})).await.starts_with("bash-1 [bash] killed"));
}

#[tokio::test(start_paused = true)]
async fn what_a_job_leaves_running_is_named_in_the_answer_and_announced() {
    let h = Harness::new().await;
    let (call, job) = run(&h).await;
    let leftover = h.hand_over(&job).await;
    assert!(call.await.ends_with("[status: completed, exit code: 0; still running as bash-2]"));
    assert_eq!([exit(&leftover).await], *h.told());
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_panics_gives_an_error_and_the_rest_work_on() {
    let mut h = Harness::new().await;
    h.tools.add(Run::default());
    assert!(h.error("run", json!({})).await.contains("panicked"));
    h.text("job_list", json!({})).await;
}

#[tokio::test(start_paused = true)]
async fn a_watched_line_does_not_cut_short_a_start_that_waits_for_another() {
    for in_background in [false, true] {
        let h = Harness::new().await;
        let args =
            json!({ "until": "ready", "notify_on": "warn", "run_in_background": in_background });
        let (call, server) = run_with(&h, args).await;
        let boot = async {
            server.append("warning\n");
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            server.append("ready\n");
        };
        assert_eq!(tokio::join!(call, boot).0, "warning\nready\nstarted background job bash-1");
        quiesce().await;
        assert_eq!(h.told(), []);
    }
}
