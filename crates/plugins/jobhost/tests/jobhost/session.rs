//! `jobhost mcp --session`, and the commands that reach its jobs while the host is away.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Client, Scratch, await_gone, eventually};

/// Ends by itself even if the test fails, since these jobs outlive their host.
const AWAIT_GATE: &str = "for _ in $(seq 3000); do [ -e gate ] && break; sleep 0.01; done";

fn host(scratch: &Scratch) -> Client {
    scratch.mcp(&["--session", "night"])
}

fn crash(mut client: Client) {
    client.process.signal(Signal::KILL);
    client.process.wait();
}

fn await_output(client: &mut Client, job: &str, line: &str) -> String {
    client.call("job_output", json!({ "job_id": job, "until": line }))
}

fn listed(scratch: &Scratch) -> Vec<Value> {
    let lines = scratch.cli(&["ls", "--json"]).success();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn only_store(scratch: &Scratch) -> PathBuf {
    fs::read_dir(scratch.state_dir.join("sessions")).unwrap().next().unwrap().unwrap().path()
}

#[test]
fn a_job_that_ends_while_its_host_is_dead_is_told_with_its_cursor_and_exit_code() {
    let scratch = Scratch::new();
    let mut client = host(&scratch);
    let job = client.start(&format!("echo $$ >pid; echo before; {AWAIT_GATE}; echo after; exit 7"));
    await_output(&mut client, &job, "before");
    crash(client);
    scratch.open_gate();
    await_gone(scratch.pid("pid"));

    let mut client = host(&scratch);
    eventually("the notice", || (client.told(&job) == 1).then_some(()));
    assert_eq!(client.finish(&job), "after\n[status: completed, exit code: 7]");
    assert_ne!(client.start("true"), job);
}

#[test]
fn the_end_of_input_only_detaches_and_repeats_no_notice() {
    let scratch = Scratch::new();
    let mut client = host(&scratch);
    let (told, lasting) = (client.start("true"), client.start(&format!("{AWAIT_GATE}; echo done")));
    let terminal = client.call("terminal_open", json!({ "command": "echo $$ >pid; exec cat" }));
    let terminal_pid = scratch.pid("pid");
    eventually("the notice", || (client.told(&told) == 1).then_some(()));
    client.process.finish().success();
    await_gone(terminal_pid);

    let mut client = host(&scratch);
    assert_eq!((client.told(&told), client.told("terminal-1")), (0, 1), "{terminal}");
    assert!(client.finish("terminal-1").contains("[status: failed, it could not be recovered"));
    scratch.open_gate();
    assert_eq!(client.finish(&lasting), "done\n[status: completed, exit code: 0]");
}

#[test]
fn a_follow_on_job_survives_with_its_own_output() {
    let scratch = Scratch::new();
    let mut client = host(&scratch);
    let job = client.start(&format!("echo shell; ({AWAIT_GATE}; echo leftover) &"));
    assert!(client.finish(&job).ends_with("exit code: 0; still running as bash-2]"));
    crash(client);
    scratch.open_gate();
    assert_eq!(
        host(&scratch).finish("bash-2"),
        "leftover\n[status: completed, its last process ended]"
    );
}

#[test]
fn a_foreground_command_that_lost_its_caller_becomes_a_job() {
    let scratch = Scratch::new();
    let mut client = host(&scratch);
    let arguments = json!({ "command": format!("echo $$ >pid; {AWAIT_GATE}; echo done") });
    client.request("tools/call", json!({ "name": "bash", "arguments": arguments }));
    scratch.pid("pid");
    crash(client);
    scratch.open_gate();
    let mut client = host(&scratch);
    eventually("the notice", || (client.told("bash-1") == 1).then_some(()));
    assert!(client.finish("bash-1").starts_with("done\n"));
}

#[test]
fn a_person_lists_tails_and_kills_while_the_host_is_away() {
    let scratch = Scratch::new();
    let mut client = host(&scratch);
    let job = client.start(&format!("echo $$ >pid; echo one; {AWAIT_GATE}; echo two; sleep 30"));
    let pid = scratch.pid("pid");
    crash(client);

    let rows = listed(&scratch);
    assert_eq!(
        (rows.len(), &rows[0]["status"], &rows[0]["owner"]),
        (1, &json!("running"), &json!("night"))
    );
    let mut tail = scratch.spawn(&["tail", "-f", &job]);
    assert_eq!(tail.line(), "one");
    scratch.open_gate();
    assert_eq!(tail.line(), "two");
    scratch.cli(&["kill", "night/bash-1", "--reason", "enough"]).success();
    await_gone(pid);
    tail.finish().success();

    let mut client = host(&scratch);
    assert_eq!(client.told(&job), 1);
    let read = client.finish(&job);
    assert!(
        read.starts_with("one\ntwo\n[status: killed") && read.ends_with("operator: enough]"),
        "{read}"
    );
}

#[test]
fn a_tail_of_more_than_one_visit_reads_is_whole() {
    let scratch = Scratch::new();
    let mut client = host(&scratch);
    let job = client.start("seq 2500000 | tee expected");
    client.finish(&job);
    crash(client);
    let expected = fs::read_to_string(scratch.path("expected")).unwrap();
    assert!(expected.len() > 16 << 20 && scratch.cli(&["tail", &job]).success() == expected);
}

#[test]
fn a_tail_neither_keeps_the_host_out_nor_ends_when_it_returns() {
    let scratch = Scratch::new();
    let mut client = host(&scratch);
    let job = client.start(&format!("echo one; {AWAIT_GATE}; echo two"));
    crash(client);
    let mut tail = scratch.spawn(&["tail", "-f", &job]);
    assert_eq!(tail.line(), "one");
    let _client = host(&scratch);
    assert_eq!(listed(&scratch).len(), 1);
    scratch.open_gate();
    assert_eq!(tail.finish().success(), "two\n");
}

#[test]
fn a_job_that_no_host_reclaims_is_stopped_however_often_people_look() {
    let scratch = Scratch::new();
    scratch.write("short.toml", "max_unclaimed_ms = 500");
    let mut client = scratch.mcp(&["--session", "night", "--config", "short.toml"]);
    let job = client.start("echo $$ >pid; exec sleep 60");
    scratch.pid("pid");
    crash(client);
    eventually("the stop", || (listed(&scratch)[0]["status"] == "killed").then_some(()));
    assert!(host(&scratch).finish(&job).ends_with("no host reclaimed it in time]"));
}

#[test]
fn the_supervisor_keeps_the_output_cap_while_no_host_is_there() {
    let scratch = Scratch::new();
    scratch.write("small.toml", "spill_bytes_per_job = 320000");
    let mut client = scratch.mcp(&["--session", "night", "--config", "small.toml"]);
    let job = client.start(&format!("echo $$ >pid; {AWAIT_GATE}; seq 1000000"));
    let pid = scratch.pid("pid");
    crash(client);
    scratch.open_gate();
    await_gone(pid);

    let home = fs::read_dir(only_store(&scratch).join("homes/bash-1")).unwrap();
    let size: u64 = home.flatten().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
    assert!(size < 321_000, "{size}");
    let read = host(&scratch).finish(&job);
    assert!(read.starts_with("1\n2\n") && read.contains("no longer retained"), "{read}");
    assert!(read.ends_with("\n1000000\n[status: completed, exit code: 0]"));
}

#[test]
fn after_a_reboot_a_job_has_failed_and_keeps_its_output() {
    let scratch = Scratch::new();
    let mut client = host(&scratch);
    let forker = "cut -d' ' -f4 /proc/$PPID/stat";
    let job = client.start(&format!(
        "{forker} >forker; echo $PPID >supervisor; echo up; echo $$ >pid; exec sleep 60"
    ));
    await_output(&mut client, &job, "up");
    let pids = ["forker", "supervisor", "pid"].map(|name| scratch.pid(name));
    crash(client);
    for pid in pids {
        kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
        await_gone(pid);
    }

    let mut client = host(&scratch);
    assert_eq!(client.told(&job), 1);
    let read = client.call("job_output", json!({ "job_id": job, "from": 0 }));
    assert!(read.starts_with("up\n[status: failed") && read.contains("reboot"), "{read}");
}

#[test]
fn any_name_works_once_at_a_time_until_it_is_ended() {
    let scratch = Scratch::new();
    for name in ["..", "a/b c\n日本", &"long".repeat(500)] {
        let mut client = scratch.mcp(&["--session", name]);
        assert_eq!(client.start("echo $$ >pid; exec sleep 60"), "bash-1");
        let pid = scratch.pid("pid");
        assert!(scratch.cli(&["mcp", "--session", name]).failure().contains("another live host"));
        assert!(scratch.cli(&["end", name]).failure().contains("another live host"));
        drop(client);

        scratch.cli(&["end", name]).success();
        await_gone(pid);
        assert!(scratch.cli(&["end", name]).failure().contains("there is no session"));
        fs::remove_file(scratch.path("pid")).unwrap();
    }
    assert_eq!(fs::read_dir(scratch.state_dir.join("sessions")).unwrap().count(), 0);
    assert_eq!(scratch.cli(&["mcp", "--session", ""]).code, Some(1));
}

#[test]
fn a_session_unused_for_weeks_is_deleted() {
    let scratch = Scratch::new();
    let mut client = host(&scratch);
    let job = client.start("true");
    client.finish(&job);
    crash(client);
    let store = only_store(&scratch);
    for (days, rows) in [(13, 1), (15, 0)] {
        let then = SystemTime::now() - Duration::from_secs(days * 24 * 3600);
        File::open(store.join("host.lock")).unwrap().set_modified(then).unwrap();
        assert_eq!((listed(&scratch).len(), store.exists()), (rows, rows == 1));
    }
}

/// What the model has been shown, across all hosts.
#[derive(Default)]
struct Witness {
    /// Each id that was returned, with its command's number.
    jobs: HashMap<String, u32>,
    told: HashSet<String>,
    lines: HashSet<String>,
    /// The texts of all notices.
    notices: String,
}

impl Witness {
    fn command(n: u32) -> String {
        let pause = n % 4 * 10;
        format!(
            ": {n}; echo {n} >>ran; for i in 1 2 3; do echo {n}.$i; sleep 0.{pause:03}; done; exit {}",
            n % 5
        )
    }

    fn whole(n: u32) -> String {
        format!("{n}.1\n{n}.2\n{n}.3\n[status: completed, exit code: {}]", n % 5)
    }

    fn hear(&mut self, client: &mut Client) {
        self.notices.extend(client.notices.iter().map(String::as_str));
        self.told.extend(
            client.notices.drain(..).map(|notice| notice.split(' ').nth(2).unwrap().to_owned()),
        );
    }

    fn read(&mut self, job: &str, text: &str) {
        for line in text.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_digit())) {
            assert!(self.lines.insert(line.to_owned()), "{line} was read twice");
        }
        if !text.ends_with("[status: running]") {
            self.told.insert(job.to_owned());
        }
    }
}

#[test]
fn nothing_is_lost_or_repeated_when_the_host_is_killed_at_200_random_moments() {
    let scratch = Scratch::new();
    scratch.write("roomy.toml", "max_concurrent_jobs_per_owner = 1000");
    let args = ["mcp", "--session", "night", "--config", "roomy.toml"];
    let (mut random, mut witness, mut ids) =
        (fastrand::Rng::with_seed(1), Witness::default(), Vec::new());
    let (mut numbers, mut unanswered) = (0.., Vec::new());
    for round in 0..200 {
        let moment = Duration::from_micros(1 << random.u32(..15));
        if round % 10 == 9 {
            // While it opens the store and reclaims.
            let _starting = scratch.spawn(&args);
            std::thread::sleep(moment);
            continue;
        }
        let mut client = scratch.mcp(&args[1..]);
        let mut steps = random.u32(..4);
        loop {
            let n = numbers.next().unwrap();
            let job = random.choice(ids.iter().rev().take(4).collect::<Vec<&String>>()).cloned();
            let (tool, arguments) = match (random.u32(..7), &job) {
                (0, _) => ("job_list", json!({})),
                (1 | 2, Some(job)) => {
                    ("job_output", json!({ "job_id": job, "wait": random.bool() }))
                }
                (3 | 4, _) => ("bash", json!({ "command": Witness::command(n) })),
                _ => ("bash", json!({ "command": Witness::command(n), "run_in_background": true })),
            };
            if steps == 0 {
                unanswered.push(n);
                // The reply to this one is lost, if it is ever made.
                client.request("tools/call", json!({ "name": tool, "arguments": arguments }));
                break;
            }
            steps -= 1;
            let text = client.call(tool, arguments);
            if let Some(id) = text.strip_prefix("started background job ") {
                assert!(witness.jobs.insert(id.to_owned(), n).is_none(), "{id} was reused");
                ids.push(id.to_owned());
            } else if tool == "job_output" {
                witness.read(&job.unwrap(), &text);
            } else if tool == "bash" {
                assert_eq!(text, Witness::whole(n));
            }
        }
        std::thread::sleep(moment);
        witness.hear(&mut client);
        crash(client);
    }

    let mut client = scratch.mcp(&args[1..]);
    eventually("every ending to be told", || {
        let is_quiet = !client.call("job_list", json!({})).contains("] running");
        witness.hear(&mut client);
        // A command whose call was never answered has either not begun, or is told like any other.
        let ran = fs::read_to_string(scratch.path("ran")).unwrap();
        let has_run = |n: &&u32| ran.lines().any(|line| line == n.to_string());
        let is_told = |n: &u32| witness.notices.contains(&format!("(bash: : {n};"));
        let are_all_told = ids.iter().all(|id| witness.told.contains(id))
            && unanswered.iter().filter(has_run).all(is_told);
        (is_quiet && are_all_told).then_some(())
    });
    assert!(ids.len() > 50);
    for (id, n) in &witness.jobs {
        assert_eq!(
            client.call("job_output", json!({ "job_id": id, "from": 0 })),
            Witness::whole(*n)
        );
    }
    let ran = fs::read_to_string(scratch.path("ran")).unwrap();
    assert_eq!(
        ran.lines().count(),
        HashSet::<&str>::from_iter(ran.lines()).len(),
        "a command ran twice"
    );
    assert_eq!(fs::read_dir(only_store(&scratch).join("homes")).unwrap().count(), 0);
}
