//! Telling a hang from a computation.

use std::net::TcpListener;
use std::time::Duration;

use jobs::{Agent, Vitals};
use serde_json::json;

use crate::support::*;

const STALL_AFTER: Duration = Duration::from_millis(400);
/// Gives the jobs before it time to alert first.
const SLOW_START: &str = "timeout 0.5 sh -c 'while :; do :; done'";

async fn vitals(host: &Host, job: &str, min_silence: Duration) -> Option<Vitals> {
    let caller = host.inbox.id().caller();
    host.tools.jobs().vitals(caller, job.parse().unwrap(), min_silence).await.unwrap()
}

async fn vitals_show(host: &Host, job: &str, holds: impl Fn(&Vitals) -> bool) {
    let hold = async || vitals(host, job, Duration::ZERO).await.is_some_and(|seen| holds(&seen));
    eventually("the vitals show it", hold).await;
}

/// The rerun's part: it listens, and writes the port to `port`.
fn serve() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    std::fs::write("port", format!("{}\n", listener.local_addr().unwrap().port())).unwrap();
    std::thread::sleep(Duration::from_secs(60));
}

async fn quick_to_alert() -> Host {
    Host::with(|setup| setup.process.stall_after_ms = STALL_AFTER.as_millis() as u64).await
}

#[tokio::test]
async fn cpu_is_that_of_the_last_seconds_and_of_the_whole_tree() {
    let host = Host::new().await;
    let spin = "until [[ -e rest ]] || ((SECONDS > 60)); do :; done";
    let job = host.start(&format!("( ({spin}; {WAIT}) & ); {WAIT}")).await;
    vitals_show(&host, &job, |seen| seen.cpu_percent > 0 && seen.processes == 2).await;
    std::fs::write(host.dir.path().join("rest"), "").unwrap();
    vitals_show(&host, &job, |seen| seen.cpu_percent == 0 && seen.memory_bytes > 100_000).await;
}

#[tokio::test]
async fn silence_counts_from_the_last_output() {
    let host = Host::new().await;
    let job = host.start(&format!("{WAIT}; echo spoke; {WAIT}")).await;
    vitals_show(&host, &job, |seen| seen.silent_ms >= 300).await;
    assert_eq!(vitals(&host, &job, Duration::from_secs(100)).await, None);
    let released = std::time::Instant::now();
    host.dir.release();
    host.output(&job, json!({ "until": "spoke" })).await;
    let silent_ms = vitals(&host, &job, Duration::ZERO).await.unwrap().silent_ms;
    assert!(u128::from(silent_ms) <= released.elapsed().as_millis());
}

#[tokio::test]
async fn a_follow_on_job_shows_its_own_ports_and_no_others() {
    if is_rerun() {
        return serve();
    }
    let (host, _stranger) = (Host::new().await, TcpListener::bind("127.0.0.1:0").unwrap());
    let job = job_after("still running as ", &host.run(&format!("{} &", rerun_line())).await);
    let port: u16 = host.dir.line("port").await.parse().unwrap();
    vitals_show(&host, &job, |seen| seen.ports == [port]).await;
}

#[tokio::test]
async fn a_stall_alerts_once() {
    let host = quick_to_alert().await;
    let job = host.start(&format!("{WAIT}; echo moved; {WAIT}")).await;
    assert_has(&host.notices().await, &[&job, "needs attention", "silent and used no CPU"]);
    host.dir.release();
    host.output(&job, json!({ "until": "moved" })).await;
    let later = host.start(&format!("{SLOW_START}; {WAIT}")).await;
    let notices = host.notices().await;
    assert!(notices.contains(&later) && !notices.contains(&job), "{notices}");
}

#[tokio::test]
async fn a_server_a_watcher_a_computation_and_leftovers_are_not_stalled() {
    if is_rerun() {
        return serve();
    }
    let host = quick_to_alert().await;
    let busy = "timeout 60 sh -c 'while :; do :; done'";
    let watcher = "echo watching >log; timeout 60 tail -f log";
    let mut jobs = vec![job_after("still running as ", &host.run("sleep 60 &").await)];
    for command in [&*rerun_line(), busy, watcher] {
        jobs.push(host.start(command).await);
    }
    host.dir.line("port").await;
    let stuck = host.start(&format!("{SLOW_START}; {WAIT}")).await;
    eventually("it stalls", async || host.view(&stuck).await.alert.is_some()).await;
    for job in jobs {
        assert_eq!(host.view(&job).await.alert, None, "{job}");
    }
}
