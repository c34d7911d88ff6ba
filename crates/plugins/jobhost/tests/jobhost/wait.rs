//! `jobhost wait`

use rustix::process::Signal;

use crate::support::{GATE, Process, Scratch, eventually};

#[test]
fn exits_with_the_jobs_code_and_leaves_the_agent_its_notice() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    let job = host.start(&format!("{GATE}; exit 9"));
    let waiting = scratch.spawn(&["wait", &job]);
    scratch.open_gate();
    let waited = waiting.finish();
    assert_eq!(waited.code, Some(9));
    assert_eq!(waited.stdout, "job bash-1 finished [status: completed, exit code: 9]\n");
    assert_eq!(host.told(&job), 1);

    for (command, code) in [("true", 0), ("kill -USR1 $$", 128 + Signal::USR1.as_raw())] {
        let job = host.start(command);
        assert_eq!(scratch.cli(&["wait", &job]).code, Some(code));
    }
    assert_eq!(scratch.cli(&["wait", "bash-9"]).code, Some(125));
}

#[test]
fn a_killed_job_is_no_success_even_if_it_exits_with_0() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    let job = host.start("trap 'exit 0' TERM; echo $$ >pid; sleep 60 & wait");
    scratch.pid("pid");
    scratch.cli(&["kill", &job]).success();
    assert_eq!(scratch.cli(&["wait", &job]).code, Some(1));
}

#[test]
fn follows_a_named_sessions_job_past_its_host() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&["--session", "s"]);
    let job = host.start(&format!("{GATE}; exit 4"));
    let log = std::fs::File::create(scratch.path("log")).unwrap();
    let waiting = Process::spawn(scratch.command(&["wait", "--log", "info", &job]).stderr(log));
    eventually("the wait", || {
        std::fs::read_to_string(scratch.path("log")).unwrap().contains("waiting").then_some(())
    });
    host.process.finish().success();
    scratch.open_gate();
    assert_eq!(waiting.finish().code, Some(4));
}
