//! Settings: their defaults, their effect, and their errors.

use jobs::BoxError;
use jobs_local::LocalRegistry;
use serde_json::{from_value, json};
use tool_jobs::Toolbox;

use crate::harness::{Harness, blocked, exit, timed};

#[test]
fn the_defaults_are_the_documented_ones() {
    let tools = json!({
        "wait_timeout_ms": 30_000,
        "max_wait_timeout_ms": 600_000,
        "completion_delivery": "wakeup",
        "max_consecutive_wakes": 3,
    });
    assert_eq!(json!(tool_jobs::Config::default()), tools);
    let backend = json!({
        "max_concurrent_jobs_per_owner": 10,
        "max_live_jobs_per_owner": 256,
        "stop_deadline_ms": 30_000,
        "retain_bytes": 256 << 10,
        "spill_dir": null,
        "spill_bytes_per_job": 64 << 20,
        "spill_bytes_total": 1 << 30,
        "max_finished_jobs_per_owner": 1000,
        "finished_memory_bytes": 64 << 20,
    });
    assert_eq!(json!(jobs_local::Config::default()), backend);
}

#[test]
fn a_bad_setting_of_the_tools_is_a_load_error_that_names_it() {
    let cases = [
        (json!({ "wait_timeout_ms": 600_001 }), "max_wait_timeout_ms (600000)"),
        (json!({ "max_wait_timeout_ms": 100 }), "wait_timeout_ms (30000)"),
        (json!({ "wait_timeout_ms": 0 }), "wait_timeout_ms"),
        (json!({ "max_consecutive_wakes": 0 }), "max_consecutive_wakes"),
        (json!({ "max_consecutive_wakes": 1.5 }), "1.5"),
        (json!({ "max_consecutive_wakes": -1 }), "-1"),
        (json!({ "completion_delivery": "loud" }), "`wakeup` or `quiet`"),
        (json!({ "wait_timeout": 1 }), "`wait_timeout`"),
    ];
    let load = |config| -> Result<_, BoxError> {
        Ok(Toolbox::attach(LocalRegistry::shared(), from_value(config)?)?)
    };
    for (config, named) in cases {
        let error = load(config).unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
}

#[test]
fn a_bad_setting_of_the_backend_is_a_load_error_that_names_it() {
    let not_a_directory = json!(std::env::current_exe().unwrap());
    let load = |config| -> Result<_, BoxError> { Ok(LocalRegistry::new(from_value(config)?)?) };
    let zeroes = ["stop_deadline_ms", "retain_bytes", "max_finished_jobs_per_owner", "misspelt"];
    let zeroes = zeroes.map(|name| (name, json!(0)));
    for (name, value) in zeroes.into_iter().chain([("spill_dir", not_a_directory)]) {
        let error = load(json!({ name: value })).unwrap_err().to_string();
        assert!(error.contains(name), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_takes_the_default_or_what_is_asked_up_to_the_cap() {
    let config = json!({ "wait_timeout_ms": 200, "max_wait_timeout_ms": 900 });
    let h = Harness::with(json!({}), config).await;
    let job = h.start().await;
    let asked = [(json!(null), 200), (json!(0), 0), (json!(700), 700), (json!(1e30), 900)];
    for (ms, waited) in asked {
        let calls = [
            ("job_output", json!({ "job_id": job.id(), "wait": true, "timeout_ms": ms })),
            ("job_output", json!({ "job_id": job.id(), "until": "x", "timeout_ms": ms })),
            ("job_list", json!({ "wait": true, "timeout_ms": ms })),
        ];
        for (tool, args) in calls {
            assert_eq!(timed(h.text(tool, args.clone())).await.1, waited, "{tool} {args}");
        }
    }
    assert_eq!(timed(h.output(job.id(), json!({ "timeout_ms": 700 }))).await.1, 0);
}

#[tokio::test(start_paused = true)]
async fn the_longest_timeouts_do_not_overflow() {
    let tools = json!({ "wait_timeout_ms": u64::MAX, "max_wait_timeout_ms": u64::MAX });
    let h = Harness::with(json!({ "stop_deadline_ms": u64::MAX }), tools).await;
    let job = h.start().await;
    h.text("job_kill", json!({ "job_id": job.id() })).await;
    let wait = blocked(h.output(job.id(), json!({ "until": "x" }))).await;
    exit(&job).await;
    assert!(wait.await.contains("[status: completed"));
}
