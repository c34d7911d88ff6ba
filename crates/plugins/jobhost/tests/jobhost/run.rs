//! `jobhost run`

use rustix::process::Signal;

use crate::support::{GATE, HOSTILE, Scratch, Terminal, assert_inert, await_gone, eventually};

const SLEEPER: &str = "echo $$ >pid; sleep 60";

#[test]
fn prints_the_start_then_the_output_then_the_notice() {
    let expected = "\
        started background job bash-1: echo a; printf b\n\
        bash-1 | a\n\
        bash-1 | b\n\
        background job bash-1 (bash: echo a; printf b) finished \
        [status: completed, exit code: 0] after ";
    let printed = Scratch::new().cli(&["run", "echo a; printf b"]).success();
    assert!(printed.starts_with(expected) && printed.lines().count() == 4, "{printed}");
}

#[test]
fn fails_if_any_command_does_and_still_runs_the_others() {
    for failing in ["exit 3", "kill -9 $$", "no-such-program", " "] {
        let finished = Scratch::new().cli(&["run", failing, "echo $((1+1))"]);
        assert!(finished.code == Some(1) && finished.stdout.contains("| 2\n"), "{finished:?}");
    }
}

#[test]
fn commands_beyond_the_limit_wait_for_a_slot() {
    let scratch = Scratch::new();
    scratch.write("c.toml", "max_concurrent_jobs_per_owner = 2\nmax_finished_jobs_per_owner = 1");
    let printed = scratch.cli(&[&["run", "--config", "c.toml"][..], &["echo hi"; 25]].concat());
    let (mut live, mut most_live, mut greetings) = (0, 0, 0);
    for line in printed.success().lines() {
        match line.split(' ').next() {
            Some("started") => live += 1,
            Some("background") => live -= 1,
            _ => greetings += 1,
        }
        most_live = most_live.max(live);
    }
    assert_eq!((live, most_live, greetings), (0, 2, 25));
}

#[test]
fn waits_for_what_a_command_leaves_running() {
    let scratch = Scratch::new();
    let mut run = scratch.spawn(&["run", &format!("({GATE}; echo late) &")]);
    while !run.line().contains("still running as bash-2") {}
    scratch.open_gate();
    assert!(run.finish().success().contains("bash-2 | late\n"));
}

#[test]
fn what_a_command_leaves_running_takes_no_slot_from_the_next() {
    let scratch = Scratch::new();
    scratch.write("c.toml", "max_concurrent_jobs_per_owner = 1");
    let server = format!("({GATE}; [[ -e gate ]] && echo served) &");
    let printed = scratch.cli(&["run", "--config", "c.toml", &server, ">gate"]).success();
    assert!(printed.contains("| served\n"), "{printed}");
}

#[test]
fn ctrl_c_stops_every_job_and_starts_no_more() {
    let scratch = Scratch::new();
    scratch.write("c.toml", "max_concurrent_jobs_per_owner = 1");
    let mut run =
        Terminal::open(&scratch, 24, 200, &["run", "--config", "c.toml", SLEEPER, ">ran"]);
    let pid = scratch.pid("pid");
    run.press("\x03");
    assert_eq!(run.process.wait().code(), Some(130));
    await_gone(pid);
    assert!(run.await_text("commands not started: 1").contains("[status: killed"));
    assert!(!scratch.path("ran").exists());
    run.await_restored();
}

#[test]
fn an_operator_can_kill_one_of_its_jobs() {
    let scratch = Scratch::new();
    let mut run = scratch.spawn(&["run", "sleep 60"]);
    run.line();
    scratch.cli(&["kill", "bash-1"]).success();
    assert!(run.line().contains("cancelled by an operator"));
    run.finish().failure();
}

#[test]
fn a_closed_stdout_stops_the_jobs_quietly() {
    let scratch = Scratch::new();
    let mut run = scratch.spawn(&["run", SLEEPER, &format!("{GATE}; echo unheard")]);
    let pid = scratch.pid("pid");
    drop(run.child.stdout.take());
    scratch.open_gate();
    let finished = run.finish();
    assert_eq!((finished.code, &*finished.stderr), (Some(141), ""));
    await_gone(pid);
}

#[test]
fn with_a_stalled_stdout_it_can_still_be_listed_and_ended() {
    let scratch = Scratch::new();
    scratch.write("c.toml", "kill_grace_ms = 1");
    let mut run = scratch.spawn(&["run", "--config", "c.toml", "echo $$ >pid; timeout 60 yes"]);
    let pid = scratch.pid("pid");
    let unread = || rustix::io::ioctl_fionread(run.child.stdout.as_ref().unwrap()).unwrap();
    eventually("the pipe to fill", || (unread() > 1000).then_some(()));
    assert!(scratch.cli(&["ls"]).success().contains("running"));
    run.signal(Signal::TERM);
    assert_eq!(run.wait().code(), Some(143));
    await_gone(pid);
}

#[test]
fn a_flood_larger_than_what_is_retained_loses_nothing() {
    let scratch = Scratch::new();
    scratch.write("c.toml", "spill_bytes_per_job = 16_000_000");
    let flood = "seq -f '%02000g' 10000";
    let printed = scratch.cli(&["run", "--config", "c.toml", flood, flood]).success();
    for prefix in ["bash-1 | ", "bash-2 | "] {
        let numbers =
            printed.lines().filter_map(|line| line.strip_prefix(prefix)?.parse::<u32>().ok());
        assert!(numbers.eq(1..=10_000), "{prefix}");
    }
}

#[test]
fn a_terminal_shows_live_progress_that_cannot_drive_it() {
    let scratch = Scratch::new();
    scratch.write("output", &format!("{HOSTILE}\n10%\r{}55%", HOSTILE.replace(['\n', '\r'], "")));
    let label = HOSTILE.replace('\n', "");
    let mut run =
        Terminal::open(&scratch, 24, 200, &["run", &format!("cat output; {GATE} # {label}")]);
    run.await_text("55%");
    scratch.open_gate();
    assert!(run.process.wait().success());
    run.await_text("finished");
    assert_inert(&run.received());
}
