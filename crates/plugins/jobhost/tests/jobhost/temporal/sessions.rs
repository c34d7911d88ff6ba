//! Remote jobs that outlive their host.

use rustix::process::Signal;
use serde_json::json;

use super::relay::Relay;
use super::*;
use crate::support::{GATE, await_gone};

#[test]
#[ignore = "needs Temporal"]
fn the_next_host_goes_on_with_no_output_lost_or_repeated() {
    let site = Site::new("host_timeout_ms = 2000");
    let (mut host, _worker) = (site.session(), site.worker());
    let command = format!("echo one; sleep 4; echo two; echo $$ >pid; {GATE}; echo three; exit 7");
    let job = site.start(&mut host, &command);
    let first = read_until(&mut host, &job, "one");
    drop(host);

    assert!(site.is_running());
    assert_holds(&site.here.cli(&["ls"]).success(), &[&job, "running"]);
    let mut host = site.session();
    site.there.open_gate();
    let rest = host.finish(&job);
    let output = first.split('[').next().unwrap().to_owned() + &rest;
    assert_eq!(output, "one\ntwo\nthree\n[status: completed, exit code: 7]");
    site.await_empty_store();
}

#[test]
#[ignore = "needs Temporal"]
fn a_job_that_ran_with_no_host_is_told_with_its_start_and_its_latest_output() {
    let site = Site::new("spill_bytes_per_job = 2097152");
    let mut host = site.session();
    let job = site.start(&mut host, "seq 1000000; echo $$ >pid");
    host.process.finish().success();

    let _worker = site.worker();
    await_gone(site.there.pid("pid"));
    let mut host = site.session();
    eventually("a notice", || (host.told(&job) > 0).then_some(()));
    assert_holds(&host.finish(&job), &["1\n2\n3\n", "\n999999\n1000000\n", DONE]);
    let mut grep = |line| host.call("job_output", json!({ "job_id": job, "grep": line }));
    assert_holds(&grep("^999999$"), &["6888881"]);
    assert!(!grep("^500000$").contains("3388888"));
}

#[test]
#[ignore = "needs Temporal"]
fn a_follow_on_job_is_reclaimed_and_ends_with_its_session() {
    let site = Site::new("");
    let (mut host, _worker) = (site.session(), site.worker());
    let reply = site.run(&mut host, &format!("echo early; ({GATE}; echo late; {ESCAPEE}) &"));
    assert_holds(&reply, &["still running as bash-2"]);
    drop(host);

    site.there.open_gate();
    let mut host = site.session();
    assert!(read_until(&mut host, "bash-2", "late").starts_with("late\n[status: running"));
    host.process.finish().success();
    assert!(site.is_running());

    site.here.cli(&["end", "work", "--config", "config"]).success();
    assert!(!site.is_running());
    site.await_empty_store();
}

#[test]
#[ignore = "needs Temporal"]
fn a_session_is_not_ended_while_its_jobs_are_out_of_reach() {
    let site = Site::new("stop_deadline_ms = 6000");
    let (relay, _worker) = (Relay::to(&site.address), site.worker());
    let mut host = Client::connect(site.host_command(&relay.address).args(["--session", "work"]));
    site.start(&mut host, ESCAPEE);
    assert!(site.is_running());
    host.process.finish().success();

    let end = || site.here.cli(&["end", "work", "--config", "config"]);
    relay.set_cut(true);
    assert_holds(&end().failure(), &["may still be running"]);
    assert!(site.is_running());
    relay.set_cut(false);
    end().success();
    assert!(!site.is_running());
}

#[test]
#[ignore = "needs Temporal"]
fn a_job_that_no_host_reclaims_is_stopped_and_keeps_its_output() {
    let site = Site::new("max_unclaimed_ms = 5000");
    let (mut host, _worker) = (site.session(), site.worker());
    let job = site.start(&mut host, &format!("trap 'echo bye' TERM; {ESCAPEE}"));
    let pid = site.there.pid("pid");
    host.process.signal(Signal::KILL);
    await_gone(pid);
    assert_holds(&site.session().finish(&job), &["bye\n[status: killed", "host was away too long"]);
}

#[test]
#[ignore = "needs Temporal"]
fn an_order_that_arrives_after_it_has_timed_out_is_not_run() {
    let site = Site::new("worker_timeout_ms = 3000\nmax_outage_ms = 0\nmax_worker_jobs = 1");
    let (mut host, relay) = (site.session(), Relay::to(&site.address));
    let _worker = Process::spawn(&mut site.worker_command(&relay.address));
    let await_in_temporal = |args: &[&str], text: &str| {
        let mut temporal = Command::new("temporal");
        temporal.args(args).args(["--address", &site.address, "--output", "json"]);
        let mut ask = || String::from_utf8(temporal.output().unwrap().stdout).unwrap();
        eventually(text, || ask().contains(text).then_some(()));
    };
    await_in_temporal(&["task-queue", "describe", "--task-queue", &site.queue], "lastAccessTime");

    // The server answers the worker's poll into the cut, and no host is there to see the job fail.
    relay.set_cut(true);
    let job = site.start(&mut host, "touch ran");
    drop(host);
    let stored = fs::read_dir(site.here.path("store")).unwrap().next().unwrap().unwrap();
    let id = stored.file_name().into_string().unwrap();
    await_in_temporal(&["activity", "describe", "--activity-id", &id], "STATUS_TIMED_OUT");

    relay.set_cut(false);
    assert_holds(&site.run(&mut site.host(), "test ! -e ran"), &[DONE]);
    assert_holds(&site.session().finish(&job), &["[status: failed", "cut off"]);
}
