//! `ls`, `tail` and `kill`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{
    Client, GATE, HOSTILE, Process, Scratch, Terminal, assert_inert, await_gone, eventually,
};

fn listed(scratch: &Scratch) -> Vec<Value> {
    let lines = scratch.cli(&["ls", "--json"]).success();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A host whose job `bash-1` has run to its end.
fn host_that_ran(scratch: &Scratch, config: &str, command: &str) -> Client {
    scratch.write("config.toml", config);
    let mut host = scratch.mcp(&["--config", "config.toml"]);
    let job = host.start(command);
    host.finish(&job);
    host
}

#[test]
fn a_person_reads_and_kills_a_job_and_its_agent_still_hears_everything() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    let job = host.start("echo 42; echo $$ >pid; sleep 60");
    let pid = scratch.pid("pid");
    eventually("the output", || (scratch.cli(&["tail", &job]).success() == "42\n").then_some(()));

    let answer = scratch.cli(&["kill", "--reason", "wrong branch", &job]).success();
    assert_eq!(answer, "requested cancellation of job bash-1\n");
    await_gone(pid);
    eventually("the notice", || (host.told(&job) == 1).then_some(()));
    let read = host.finish(&job);
    assert!(read.starts_with("42\n") && read.contains("an operator: wrong branch"), "{read}");
    let answer = scratch.cli(&["kill", &job]).success();
    assert!(answer.starts_with("job bash-1 had already finished [status: killed"), "{answer}");
}

#[test]
fn ls_tells_hosts_apart_by_client_and_directory() {
    let scratch = Scratch::new();
    let _agent = host_that_ran(&scratch, "", "exit 3");
    std::fs::create_dir(scratch.path("app")).unwrap();
    let mut run = scratch.command(&["run", "sleep 60"]);
    let mut run = Process::spawn(run.current_dir(scratch.path("app")));
    run.line();

    let rows = scratch.cli(&["ls"]).success();
    let rows = Vec::from_iter(rows.lines());
    assert_eq!([rows[0], rows[2]], ["test-client in ~", "jobhost run in ~/app"]);
    assert!(rows[1].contains("/bash-1  completed") && rows[1].ends_with("exit 3  [exit code: 3]"));
    assert!(rows[3].contains("/bash-1  running") && rows[3].contains("sleep 60"));
}

#[test]
fn an_id_that_two_hosts_have_needs_its_session() {
    let scratch = Scratch::new();
    let mut hosts = [scratch.mcp(&[]), scratch.mcp(&[])];
    hosts[0].start("sleep 60; echo spared");
    hosts[1].start("sleep 60; echo doomed");
    let name = |job: &Value| format!("{}/bash-1", job["owner"].as_str().unwrap());
    let jobs = listed(&scratch);
    let doomed = jobs.iter().find(|job| job["label"] == "sleep 60; echo doomed").unwrap();

    let complaint = scratch.cli(&["kill", "bash-1"]).failure();
    assert!(jobs.iter().all(|job| complaint.contains(&name(job))), "{complaint}");
    scratch.cli(&["kill", &name(doomed)]).success();
    assert!(hosts[1].finish("bash-1").contains("[status: killed"));
    assert!(hosts[0].call("job_list", json!({})).contains("running"));
}

#[test]
fn a_wrong_id_is_named() {
    let scratch = Scratch::new();
    let _host = host_that_ran(&scratch, "", "true");
    for (command, id) in [("tail", "bash-2"), ("kill", "a/b/bash-1"), ("kill", "7"), ("tail", "x/")]
    {
        assert!(scratch.cli(&[command, id]).failure().contains(id));
    }
}

#[test]
fn labels_and_details_cannot_drive_the_terminal_through_ls() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path(HOSTILE)).unwrap();
    let mut host = Client::connect(scratch.command(&["mcp"]).current_dir(scratch.path(HOSTILE)));
    let job = host.start(&format!("sleep 60 # {HOSTILE}"));
    scratch.cli(&["kill", "--reason", HOSTILE, &job]).success();
    host.finish(&job);

    for args in [&["ls"][..], &["ls", "--json"], &["kill", &job]] {
        let text = scratch.cli(args).success();
        assert_inert(&text);
        assert!(!text.contains(['\x1b', '\u{202e}']) && !text.contains("\nforged"), "{text:?}");
    }
    assert!(listed(&scratch)[0]["detail"].as_str().unwrap().contains(HOSTILE));
}

#[test]
fn ls_fits_its_rows_to_a_narrow_terminal() {
    let scratch = Scratch::new();
    let _host = host_that_ran(&scratch, "", &format!("true {}", "日本語 ".repeat(20)));
    let screen = Terminal::open(&scratch, 10, 70, &["ls"]).await_text("[exit code: 0]");
    let row = screen.lines().nth(1).unwrap();
    assert!(row.contains('…') && console::measure_text_width(row) <= 70, "{screen}");
}

#[test]
fn ls_watch_prints_each_change_once() {
    let scratch = Scratch::new();
    let mut watch = scratch.spawn(&["ls", "--json", "--watch"]);
    let mut next = || {
        let job: Value = serde_json::from_str(&watch.line()).unwrap();
        format!("{} {}", job["id"].as_str().unwrap(), job["status"].as_str().unwrap())
    };
    let mut host = scratch.mcp(&[]);
    host.start(GATE);
    assert_eq!(next(), "bash-1 running");
    scratch.open_gate();
    assert_eq!(next(), "bash-1 completed");
    host.start("sleep 60");
    assert_eq!(next(), "bash-2 running");
}

#[test]
fn tail_gives_a_pipe_raw_bytes_and_a_terminal_clean_text() {
    let scratch = Scratch::new();
    let output = format!("10%\r50%\r100%\n{HOSTILE}\nend");
    scratch.write("output", &output);
    let _host = host_that_ran(&scratch, "", "cat output");
    assert_eq!(scratch.cli(&["tail", "bash-1"]).success(), output);

    let terminal = Terminal::open(&scratch, 10, 80, &["tail", "bash-1"]);
    assert!(terminal.await_text("end").starts_with("100%\n"));
    assert_inert(&terminal.received());
}

#[test]
fn tail_can_start_some_lines_from_the_end() {
    let scratch = Scratch::new();
    let _host = host_that_ran(&scratch, "", "seq 100000");
    for count in [0, 1, 2, 30_000, 100_000, 100_001] {
        let last =
            (1..=100_000).skip(100_000_usize.saturating_sub(count)).map(|n| format!("{n}\n"));
        let printed = scratch.cli(&["tail", "-n", &count.to_string(), "bash-1"]).success();
        assert!(printed == String::from_iter(last), "{count} lines");
    }
}

#[test]
fn tail_reports_a_gap_with_its_size() {
    let scratch = Scratch::new();
    let config = "retain_bytes = 1000\nspill_bytes_per_job = 0";
    let _host = host_that_ran(&scratch, config, "head -c 5000 /dev/zero | tr '\\0' x");
    for args in [&["tail", "bash-1"][..], &["tail", "-n", "3", "bash-1"]] {
        let printed = scratch.cli(args);
        assert_eq!(printed.stderr, "jobhost: [gap: 4000 bytes no longer retained]\n");
        assert_eq!(printed.success().len(), 1000);
    }
    Terminal::open(&scratch, 40, 80, &["tail", "bash-1"]).await_text("[gap: 4000 bytes");
}

#[test]
fn tail_follows_to_the_end_even_if_the_host_ends_with_the_job() {
    let scratch = Scratch::new();
    let mut run = scratch.spawn(&["run", &format!("echo first; {GATE}; seq 20000")]);
    run.line();
    let mut tail = scratch.spawn(&["tail", "-f", "bash-1"]);
    assert_eq!(tail.line(), "first");
    scratch.open_gate();
    assert_eq!(tail.finish().success().lines().count(), 20_000);
}

#[test]
fn tail_says_when_the_host_dies() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    let job = host.start("echo first; sleep 60");
    let mut tail = scratch.spawn(&["tail", "-f", &job]);
    tail.line();
    host.process.signal(Signal::KILL);
    assert!(tail.finish().failure().ends_with("/bash-1: the host has ended\n"));
}

#[test]
fn a_stalled_observer_holds_up_neither_the_job_nor_other_observers() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    let job = host.start(&format!("echo first; {GATE}; seq -f %0999g 3000; echo last"));
    let mut stalled = scratch.spawn(&["tail", "-f", &job]);
    stalled.line();
    stalled.signal(Signal::STOP);
    scratch.open_gate();
    assert!(host.finish(&job).ends_with("last\n[status: completed, exit code: 0]"));
    assert_eq!(scratch.cli(&["tail", "-n", "1", &job]).success(), "last\n");
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    let (loud, silent) = (host.start("seq 100000; sleep 60"), host.start("sleep 60"));
    let commands = [
        &["tail", "-f", &loud][..],
        &["tail", "-f", &silent],
        &["ls", "--watch"],
        &["completions", "zsh"],
    ];
    for args in commands {
        let mut process = scratch.spawn(args);
        drop(process.child.stdout.take());
        let finished = process.finish();
        assert_eq!((finished.code, &*finished.stderr), (Some(0), ""), "{args:?}");
    }
}

#[test]
fn ls_gives_the_exit_as_data_and_can_leave_out_what_has_finished() {
    let scratch = Scratch::new();
    let mut host = host_that_ran(&scratch, "", "exit 3");
    let signalled = host.start("kill -9 $$");
    host.finish(&signalled);
    host.call("bash", json!({ "command": "true" }));
    let live = host.start("sleep 60");

    let exits = listed(&scratch).into_iter().map(|job| json!([job["exit_code"], job["signal"]]));
    assert_eq!(Value::from_iter(exits), json!([[3, null], [null, 9], [null, null]]));
    let only: Value =
        serde_json::from_str(&scratch.cli(&["ls", "--json", "--live"]).success()).unwrap();
    assert_eq!(only["id"], *live);
    eventually("the vitals", || listed(&scratch)[2]["vitals"].is_object().then_some(()));
}

#[test]
fn ls_shows_a_jobs_own_directory_and_vitals() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("web")).unwrap();
    let mut host = scratch.mcp(&[]);
    host.call(
        "bash",
        json!({ "command": "sleep 60", "workdir": "web", "run_in_background": true }),
    );
    eventually("the vitals", || {
        scratch.cli(&["ls"]).success().contains("sleep 60  in ~/web  [silent ").then_some(())
    });
    let screen = Terminal::open(&scratch, 10, 60, &["ls"]).await_text("MiB]");
    assert!(screen.lines().nth(2).unwrap().contains("in ~/web"), "{screen}");
}

#[test]
fn ls_marks_a_notice_that_a_spent_budget_holds_back() {
    let scratch = Scratch::new();
    let woken = scratch.path("woken");
    let config = format!("max_consecutive_wakes = 1\nwake_command = ['touch', {woken:?}]\n");
    scratch.write("config.toml", &config);
    let mut host = scratch.mcp(&["--config", "config.toml"]);
    host.start(GATE);
    let second = host.start(&GATE.replace("gate", "later"));
    scratch.open_gate();
    eventually("the only wake", || woken.exists().then_some(()));
    host.call("job_list", json!({}));
    scratch.write("later", "");
    let row = eventually("the mark", || {
        let rows = scratch.cli(&["ls"]).success();
        rows.lines().find(|row| row.contains("[notice held back; exit code: 0]")).map(str::to_owned)
    });
    assert!(row.contains(&second), "{row}");
}

#[test]
fn kill_stops_every_job_that_it_can_find() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    let jobs = [(); 3].map(|()| host.start("sleep 60"));
    let killed = scratch.cli(&["kill", &jobs[0], "bash-9", &jobs[2]]);
    assert!(killed.failure().contains("there is no job bash-9"));
    let is_running = listed(&scratch).into_iter().map(|job| job["status"] == "running");
    assert_eq!(Vec::from_iter(is_running), [false, true, false]);
}

#[test]
fn a_job_finds_its_own_host_in_a_custom_state_directory() {
    let scratch = Scratch::new();
    let list = format!("cd /; '{}' ls", env!("CARGO_BIN_EXE_jobhost"));
    let run = Process::spawn(scratch.command(&["run", &list]).env("JOBHOST_STATE_DIR", "relative"));
    let printed = run.finish().success();
    assert!(printed.contains("bash-1 | jobhost run in ~"), "{printed}");
}
