//! Workers, hosts and networks that go away.

use std::time::Duration;

use rustix::process::Signal;

use super::relay::Relay;
use super::server::Server;
use super::*;
use crate::support::{GATE, await_gone};

#[test]
#[ignore = "needs Temporal"]
fn a_dead_worker_fails_its_job_and_no_other_runs_it_again() {
    let site = Site::new("worker_timeout_ms = 5000");
    let (mut host, first) = (site.host(), site.worker());
    let job = site.start(&mut host, &format!("echo run | tee -a runs; {ESCAPEE}"));
    read_until(&mut host, &job, "run");
    let (pid, _second) = (site.there.pid("pid"), site.worker());

    first.signal(Signal::KILL);
    await_gone(pid);
    assert_holds(&host.finish(&job), &["[status: failed", "died or was cut off"]);
    assert_eq!(site.run(&mut host, "cat runs"), format!("run\n{DONE}"));
    site.await_empty_store();
}

#[test]
#[ignore = "needs Temporal"]
fn a_worker_that_is_shut_down_stops_its_jobs_and_says_so() {
    let site = Site::new("");
    let (mut host, worker) = (site.host(), site.worker());
    let job = site.start(&mut host, &format!("trap 'echo bye' TERM; {ESCAPEE}"));
    assert!(site.is_running());
    worker.signal(Signal::TERM);
    worker.finish().success();
    assert!(!site.is_running());
    assert_holds(&host.finish(&job), &["bye\n[status: failed, its worker was shut down"]);
}

#[test]
#[ignore = "needs Temporal"]
fn a_worker_that_is_cut_off_stops_its_jobs_and_serves_again_later() {
    let site = Site::new("worker_timeout_ms = 5000");
    let (mut host, relay) = (site.host(), Relay::to(&site.address));
    let _worker = Process::spawn(&mut site.worker_command(&relay.address));
    let job = site.start(&mut host, ESCAPEE);
    let pid = site.there.pid("pid");

    relay.set_cut(true);
    await_gone(pid);
    assert_holds(&host.finish(&job), &["[status: failed", "cut off"]);
    relay.set_cut(false);
    assert_eq!(site.run(&mut host, "echo back"), format!("back\n{DONE}"));
    site.await_empty_store();
}

#[test]
#[ignore = "needs Temporal"]
fn a_worker_that_is_cut_off_can_still_be_shut_down() {
    let site = Site::new("");
    let (mut host, relay) = (site.host(), Relay::to(&site.address));
    let worker = Process::spawn(&mut site.worker_command(&relay.address));
    let job = site.start(&mut host, ESCAPEE);
    assert!(site.is_running());

    relay.set_cut(true);
    worker.signal(Signal::TERM);
    worker.finish().success();
    assert!(!site.is_running());
    assert_holds(&host.finish(&job), &["[status: failed, its worker was shut down"]);
}

#[test]
#[ignore = "needs Temporal"]
fn a_short_outage_shows_as_progress_and_only_delays_a_kill() {
    let site = Site::new("worker_timeout_ms = 60000");
    let relay = Relay::to(&site.address);
    let mut host = Client::connect(&mut site.host_command(&relay.address));
    let _worker = Process::spawn(&mut site.worker_command(&relay.address));
    let ending = site.start(&mut host, &format!("echo up; {GATE}; echo done"));
    let killed = site.start(&mut host, ESCAPEE);
    read_until(&mut host, &ending, "up");
    assert!(site.is_running());

    relay.set_cut(true);
    await_progress(&mut host, &killed, "cannot use Temporal at");
    host.call("job_kill", json!({ "job_id": killed }));
    site.there.open_gate();
    assert_eq!(host.finish(&ending), format!("done\n{DONE}"));
    assert!(site.is_running());
    relay.set_cut(false);
    assert_holds(&host.finish(&killed), &["[status: killed"]);
    assert!(!site.is_running());
}

#[test]
#[ignore = "needs Temporal"]
fn a_restart_of_the_server_stops_nothing_however_long_both_sides_were_silent() {
    let mut server = Server::start();
    let site = Site::at(server.address(), "worker_timeout_ms = 8000\nhost_timeout_ms = 8000");
    let (mut host, _worker) = (site.host(), site.worker());
    let ending = site.start(&mut host, &format!("echo up; {GATE}; echo done"));
    let killed = site.start(&mut host, ESCAPEE);
    read_until(&mut host, &ending, "up");
    assert!(site.is_running());

    server.restart_after(Duration::from_secs(25));
    assert_eq!(site.run(&mut host, "sleep 13; echo back"), format!("back\n{DONE}"));
    site.there.open_gate();
    assert_eq!(host.finish(&ending), format!("done\n{DONE}"));
    assert!(site.is_running());
    host.call("job_kill", json!({ "job_id": killed }));
    assert_holds(&host.finish(&killed), &["[status: killed"]);
    site.await_empty_store();
}

#[test]
#[ignore = "needs Temporal"]
fn a_worker_stops_its_jobs_when_an_outage_is_too_long() {
    let site = Site::new("worker_timeout_ms = 4000\nmax_outage_ms = 1000");
    let relay = Relay::to(&site.address);
    let mut host = Client::connect(&mut site.host_command(&relay.address));
    let _worker = Process::spawn(&mut site.worker_command(&relay.address));
    let job = site.start(&mut host, ESCAPEE);
    assert!(site.is_running());

    relay.set_cut(true);
    assert_holds(&host.finish(&job), &["[status: failed, its worker was cut off"]);
    assert!(!site.is_running());
}

#[test]
#[ignore = "needs Temporal"]
fn the_jobs_of_a_dead_host_stop_or_never_begin() {
    let site = Site::new("host_timeout_ms = 4000\nmax_worker_jobs = 1");
    let (mut host, _worker) = (site.host(), site.worker());
    // It outlasts the timeout while its host lives, and is slow to make room for the next.
    site.start(&mut host, &format!("trap '' TERM; sleep 6; {ESCAPEE}"));
    let pid = site.there.pid("pid");
    site.start(&mut host, "touch ran");

    host.process.signal(Signal::KILL);
    await_gone(pid);
    site.await_empty_store();
    assert!(!site.there.path("ran").exists());
}
