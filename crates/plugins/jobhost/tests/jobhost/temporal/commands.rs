//! To the model, remote jobs are ordinary ones.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::GATE;

#[test]
#[ignore = "needs Temporal"]
fn a_command_runs_on_the_worker_only_if_it_names_a_queue() {
    let site = Site::new("");
    let (mut host, _worker) = (site.host(), site.worker());
    site.here.write("where", "here\n");
    site.there.write("where", "there\n");
    let reply = site.run(&mut host, "cat where; echo é >&2; exit 3");
    assert_eq!(reply, "there\né\n[status: completed, exit code: 3]");
    assert_eq!(host.call("bash", json!({ "command": "cat where" })), format!("here\n{DONE}"));
    site.await_empty_store();
}

#[test]
#[ignore = "needs Temporal"]
fn a_job_waits_for_a_worker_streams_and_is_announced_once() {
    let site = Site::new("");
    let mut host = site.host();
    let mut args = site.args(&format!("echo first; {GATE}; echo last"));
    args["timeout_ms"] = "200".into();
    let waiting = format!("waiting for a worker on queue {}", site.queue);
    assert_holds(&host.call("bash", args), &[&waiting, "started background job bash-1"]);

    let _worker = site.worker();
    assert_holds(&read_until(&mut host, "bash-1", "first"), &["first\n[status: running"]);
    await_progress(&mut host, "bash-1", "[status: running]");
    site.there.open_gate();
    eventually("a notice", || (host.told("bash-1") > 0).then_some(()));
    assert_eq!(host.finish("bash-1"), format!("last\n{DONE}"));
    assert_eq!(host.told("bash-1"), 1);
}

#[test]
#[ignore = "needs Temporal"]
fn until_and_watches_see_lines_that_a_pipe_would_hold_back() {
    let site = Site::new("");
    let (mut host, _worker) = (site.host(), site.worker());
    let script =
        r#"print "ready\n"; sleep 1 until -e "gate" or time - $^T > 60; print "oops\n"; sleep 60"#;
    let mut args = site.args(&format!("perl -e '{script}'"));
    (args["until"], args["notify_on"]) = ("ready".into(), "oops".into());
    assert_holds(&host.call("bash", args), &["ready\n", "started background job bash-1"]);
    site.there.open_gate();
    eventually("an alert", || {
        host.call("job_list", json!({}));
        host.notices.iter().any(|notice| notice.contains("needs attention")).then_some(())
    });
}

#[test]
#[ignore = "needs Temporal"]
fn the_exit_code_arrives_as_a_fact() {
    let site = Site::new("");
    let (mut host, _worker) = (site.host(), site.worker());
    let job = site.start(&mut host, "exit 3");
    host.finish(&job);
    assert_eq!(site.here.cli(&["wait", &job]).code, Some(3));
}

#[test]
#[ignore = "needs Temporal"]
fn a_confined_call_cannot_name_a_queue() {
    let site = Site::new("sandbox = 'workspace'");
    let (work, mut command) = (Scratch::new(), site.here.command(&["mcp", "--config"]));
    command.arg(site.here.path("config")).args(["--temporal", &site.address]);
    let mut host = Client::connect(command.current_dir(work.path("")).env("TMPDIR", work.path("")));
    assert_holds(&host.attempt("bash", site.args("true")).unwrap_err(), &["without queue"]);
    assert_holds(&host.call("bash", json!({ "command": "true" })), &[DONE]);
}

#[test]
#[ignore = "needs Temporal"]
fn two_workers_share_a_queue_and_each_command_runs_once() {
    let site = Site::new("max_worker_jobs = 2");
    let _workers = ["a", "b"]
        .map(|name| Process::spawn(site.worker_command(&site.address).env("WORKER", name)));
    let mut host = site.host();
    let command = format!("echo $WORKER >>runs; {GATE}");
    let jobs = [(); 5].map(|()| site.start(&mut host, &command));

    let runs = || fs::read_to_string(site.there.path("runs")).unwrap_or_default();
    eventually("four runs", || (runs().lines().count() >= 4).then_some(()));
    assert_eq!([runs().matches('a').count(), runs().matches('b').count()], [2, 2]);
    site.there.open_gate();
    jobs.iter().for_each(|job| assert_holds(&host.finish(job), &[DONE]));
    assert_eq!(runs().lines().count(), 5);
}

#[test]
#[ignore = "needs Temporal"]
fn killed_means_that_the_tree_is_gone() {
    let site = Site::new("kill_grace_ms = 500");
    let (mut host, _worker) = (site.host(), site.worker());
    let job = site.start(&mut host, &format!("trap '' TERM; {ESCAPEE}"));
    assert!(site.is_running());
    host.call("job_kill", json!({ "job_id": job, "reason": "enough" }));
    assert_holds(&host.finish(&job), &["[status: killed", "SIGKILL", "enough"]);
    assert!(!site.is_running());
    site.await_empty_store();
}

#[test]
#[ignore = "needs Temporal"]
fn a_job_killed_in_the_queue_never_runs() {
    let site = Site::new("");
    let mut host = site.host();
    let job = site.start(&mut host, "touch ran");
    host.call("job_kill", json!({ "job_id": job }));
    assert_holds(&host.finish(&job), &["[status: killed", "no worker had taken it"]);
    let _worker = site.worker();
    assert_holds(&site.run(&mut host, "test ! -e ran"), &[DONE]);
}

#[test]
#[ignore = "needs Temporal"]
fn what_a_shell_leaves_running_is_a_follow_on_job() {
    let site = Site::new("");
    let (mut host, _worker) = (site.host(), site.worker());
    let reply = site.run(&mut host, &format!("echo early; ({GATE}; echo late; {ESCAPEE}) &"));
    assert_eq!(reply, "early\n[status: completed, exit code: 0; still running as bash-2]");
    site.there.open_gate();
    assert!(read_until(&mut host, "bash-2", "late").starts_with("late\n[status: running"));
    assert!(site.is_running());

    host.process.finish().success();
    assert!(!site.is_running());
    site.await_empty_store();
}

#[test]
#[ignore = "needs Temporal"]
fn leftovers_need_no_slot() {
    let site = Site::new("max_concurrent_jobs_per_owner = 1");
    let (mut host, _worker) = (site.host(), site.worker());
    host.start(GATE);
    let reply = site.run(&mut host, "sleep 100 & echo $! >pid");
    assert_holds(&reply, &["[status: completed, exit code: 0; still running as bash-3]"]);
    assert!(site.is_running());
}

#[test]
#[ignore = "needs Temporal"]
fn a_mebibyte_of_any_text_runs_and_more_is_refused() {
    let site = Site::new("");
    let (mut host, _worker) = (site.host(), site.worker());
    let command = format!("x='{}'; echo ${{#x}}", "\x01".repeat((1 << 20) - 16));
    assert_eq!(site.run(&mut host, &command), format!("1048560\n{DONE}"));
    let refusal = host.attempt("bash", site.args(&(command + " "))).unwrap_err();
    assert_holds(&refusal, &["over the limit"]);
}

#[test]
#[ignore = "needs Temporal"]
fn workdir_and_environment_are_the_workers() {
    let site = Site::new("");
    let variables = [("MINE", "w"), ("GH_TOKEN", "x"), ("TEMPORAL_GRPC_META_TEAM", "x")];
    let _worker = Process::spawn(site.worker_command(&site.address).envs(variables));
    let mut host =
        Client::connect(site.host_command(&site.address).envs(variables).env("MINE", "h"));
    let show = "echo $MINE $NO_COLOR $GH_TOKEN $TEMPORAL_GRPC_META_TEAM $JOBHOST_STATE_DIR";
    assert_eq!(site.run(&mut host, show), format!("w 1\n{DONE}"));
    let show_here = show.trim_end_matches(" $JOBHOST_STATE_DIR");
    assert_eq!(host.call("bash", json!({ "command": show_here })), format!("h 1\n{DONE}"));

    let mut args = site.args("basename $PWD");
    args["workdir"] = "inner".into();
    let missing = format!("workdir {:?}", site.there.path("inner"));
    assert_holds(&host.call("bash", args.clone()), &["[status: failed", &missing]);
    fs::create_dir(site.there.path("inner")).unwrap();
    assert_eq!(host.call("bash", args), format!("inner\n{DONE}"));
}

#[test]
#[ignore = "needs Temporal and PowerShell"]
fn pwsh_takes_a_queue_too() {
    let site = Site::new("");
    let (mut host, _worker) = (site.host(), site.worker());
    assert_eq!(host.call("pwsh", site.args("6 * 7")), format!("42\n{DONE}"));
}

#[test]
#[ignore = "needs Temporal and S3"]
fn output_travels_through_s3_and_is_deleted() {
    let site = Site::new("");
    site.configure(&format!("output_store = 's3://jobs/{}'", site.queue));
    let endpoint = std::env::var("TEST_S3_ENDPOINT").unwrap();
    let s3 = [
        ("AWS_ENDPOINT", &*endpoint),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_ACCESS_KEY_ID", "dummy"),
        ("AWS_SECRET_ACCESS_KEY", "dummy"),
    ];
    let _worker = Process::spawn(site.worker_command(&site.address).envs(s3));
    let mut host = Client::connect(site.host_command(&site.address).envs(s3));
    let objects = || {
        let url = format!("{endpoint}/jobs?list-type=2&prefix={}", site.queue);
        let mut curl = Command::new("curl");
        curl.args(["-sf", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3"]);
        let listing = curl.args(["--user", "dummy:dummy", &url]).output().unwrap();
        assert!(listing.status.success(), "{listing:?}");
        String::from_utf8(listing.stdout).unwrap().matches("<Key>").count()
    };

    let job =
        site.start(&mut host, &format!("echo live$AWS_SECRET_ACCESS_KEY; {GATE}; seq 500000"));
    assert_holds(&read_until(&mut host, &job, "live"), &["live\n[status: running"]);
    assert_eq!(objects(), 2);
    site.there.open_gate();
    assert_holds(&host.finish(&job), &["\n499999\n500000\n", DONE]);
    let found = host.call("job_output", json!({ "job_id": job, "grep": "^250000$" }));
    assert_holds(&found, &["1638893"]);
    eventually("an empty bucket", || (objects() == 0).then_some(()));
}
