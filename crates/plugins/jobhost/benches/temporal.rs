//! How long remote jobs take, as an MCP client sees it. Run it through `.ci/temporal`.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/jobhost/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use serde_json::json;
use support::{Client, Scratch};

const QUEUE: &str = "bench";

fn main() {
    let address = std::env::var("TEST_TEMPORAL_ADDRESS").expect("run this through .ci/temporal");
    let scratch = Scratch::new();
    let start_worker = || scratch.spawn(&["worker", "--temporal", &address, "--queue", QUEUE]);
    let (mut host, worker) = (scratch.mcp(&["--temporal", &address]), start_worker());

    report("run true", 50, || {
        let began = Instant::now();
        let reply = host.call("bash", json!({ "command": "true", "queue": QUEUE }));
        assert!(reply.ends_with("exit code: 0]"), "{reply}");
        began.elapsed()
    });
    report("first output", 20, || {
        let began = Instant::now();
        let job = start_sleeper(&mut host);
        let elapsed = began.elapsed();
        kill(&mut host, &job);
        elapsed
    });
    report("kill", 20, || {
        let job = start_sleeper(&mut host);
        std::thread::sleep(Duration::from_millis(fastrand::u64(..500)));
        kill(&mut host, &job)
    });
    drop(worker);
    report("dead worker", 3, || {
        let worker = start_worker();
        let job = start_sleeper(&mut host);
        std::thread::sleep(Duration::from_secs(1));
        drop(worker);
        let died = Instant::now();
        // Most of the wait, which is longer than a test's client allows for one call.
        std::thread::sleep(Duration::from_secs(35));
        time_to_end(&mut host, &job, died, "failed")
    });
}

/// Returns once the job has printed.
fn start_sleeper(host: &mut Client) -> String {
    let args =
        json!({ "command": "echo up; sleep 100", "queue": QUEUE, "run_in_background": true });
    let job = host.call("bash", args).replace("started background job ", "");
    assert!(host.call("job_output", json!({ "job_id": job, "until": "up" })).starts_with("up"));
    job
}

fn kill(host: &mut Client, job: &str) -> Duration {
    let began = Instant::now();
    host.call("job_kill", json!({ "job_id": job }));
    time_to_end(host, job, began, "killed")
}

fn time_to_end(host: &mut Client, job: &str, since: Instant, status: &str) -> Duration {
    let reply = host.finish(job);
    assert!(reply.contains(&format!("[status: {status}")), "{reply}");
    since.elapsed()
}

/// The first run warms up, and does not count.
fn report(name: &str, runs: usize, measure: impl FnMut() -> Duration) {
    let mut times = Vec::from_iter(std::iter::repeat_with(measure).take(runs + 1)).split_off(1);
    times.sort();
    println!("{name}: median {:.0?}, worst {:.0?} of {runs}", times[runs / 2], times[runs - 1]);
}
