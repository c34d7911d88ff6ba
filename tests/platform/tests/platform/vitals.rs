//! What a tree uses, and how much it may.

use std::net::TcpListener;
use std::time::Duration;

use jobs::{Agent, Vitals};

use crate::support::*;

async fn vitals_show(host: &Host, job: &str, holds: impl Fn(&Vitals) -> bool) {
    let (jobs, caller) = (host.tools.jobs(), host.inbox.id().caller());
    eventually("the vitals show it", async || {
        let vitals = jobs.vitals(caller, job.parse().unwrap(), Duration::ZERO).await.unwrap();
        vitals.is_some_and(|seen| holds(&seen))
    })
    .await;
}

#[tokio::test]
async fn processes_are_those_of_the_whole_tree() {
    let host = Host::new().await;
    let job = host.start(&("spawn sleep; spawn spawn sleep; ".repeat(3) + "sleep")).await;
    vitals_show(&host, &job, |seen| seen.processes == 7).await;
    host.kill(&job).await;
}

#[tokio::test]
async fn memory_is_that_of_the_whole_tree() {
    let host = Host::new().await;
    let job = host.start("spawn eat 40, sleep; eat 40; sleep").await;
    vitals_show(&host, &job, |seen| seen.memory_bytes > 80 << 20).await;
    host.kill(&job).await;
}

#[tokio::test]
async fn cpu_is_that_of_the_whole_tree() {
    let host = Host::new().await;
    let job = host.start("spawn spin rest; sleep").await;
    vitals_show(&host, &job, |seen| seen.cpu_percent > 0).await;
    host.kill(&job).await;
}

#[tokio::test]
async fn ports_are_those_of_the_tree_alone() {
    let (host, _stranger) = (Host::new().await, TcpListener::bind("127.0.0.1:0").unwrap());
    let job = host.start("spawn listen port, sleep; sleep").await;
    let port: u16 = line_in(&host.path("port")).await.parse().unwrap();
    vitals_show(&host, &job, |seen| seen.ports == [port]).await;
    host.kill(&job).await;
}

#[tokio::test]
async fn a_stall_alerts() {
    let host = Host::with(|config| config.stall_after_ms = 400).await;
    let job = host.start("sleep").await;
    let notices = tokio::time::timeout(PATIENCE, host.inbox.next_turn()).await.unwrap();
    assert_has(notices[0].text(), &[&job, "silent and used no CPU"]);
    host.kill(&job).await;
}

#[tokio::test]
async fn a_tree_over_the_cap_on_processes_is_killed() {
    let host = Host::with(|config| config.max_job_processes = 2).await;
    let job = host.start("spawn hold child; wait gate; spawn sleep; sleep").await;
    let child = host.holder("child").await;
    host.touch("gate");
    assert_has(&host.finish(&job).await, &["failed, it ran 3 processes, over max_job_processes"]);
    assert!(!child.is_alive());
}

#[tokio::test]
async fn a_tree_over_the_cap_on_memory_is_killed() {
    let host = Host::with(|config| config.max_job_memory_bytes = 60 << 20).await;
    assert_has(&host.run("eat 80; sleep").await, &["failed", "over max_job_memory_bytes"]);
}
