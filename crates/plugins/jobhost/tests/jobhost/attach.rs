//! `jobhost attach`

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Client, PATIENCE, Scratch, Terminal, eventually};

const LEAVE: &str = "\x1d";
const ASK: &str = "read -rsp 'Code: ' code; echo \"got ${#code} digits\"";

fn host_with_terminal(scratch: &Scratch, command: &str) -> Client {
    let mut host = scratch.mcp(&[]);
    host.call("terminal_open", json!({ "command": command }));
    host
}

fn attach(scratch: &Scratch) -> Terminal {
    let person = Terminal::open(scratch, 12, 90, &["attach", "terminal-1"]);
    person.await_text("Ctrl-] leaves terminal-1");
    person
}

#[test]
fn a_person_answers_a_prompt_that_ls_marks_and_the_model_never_reads_the_answer() {
    let scratch = Scratch::new();
    let mut host = host_with_terminal(&scratch, &format!("{ASK}; sleep 60"));
    let is_marked = || scratch.cli(&["ls"]).success().contains("[waits for input]");
    eventually("the mark", || is_marked().then_some(()));

    let mut person = attach(&scratch);
    person.await_text("Code:");
    person.press(&format!("271828\r{LEAVE}"));
    assert_eq!(person.process.wait().code(), Some(0));
    person.await_restored();

    let until =
        json!({ "job_id": "terminal-1", "until": "got", "timeout_ms": PATIENCE.as_millis() });
    let read = host.call("job_output", until);
    assert!(read.contains("got 6 digits") && !read.contains("271828"), "{read}");
    eventually("the mark to go", || (!is_marked()).then_some(()));
}

#[test]
fn the_program_gets_the_persons_size_and_their_ctrl_c() {
    let scratch = Scratch::new();
    let _host = host_with_terminal(&scratch, "trap 'exit 7' INT; while read; do stty size; done");
    let mut person = attach(&scratch);
    person.press("\r");
    person.await_text("11 90");
    person.resize(10, 80);
    eventually("the new size", || {
        person.press("\r");
        person.received().contains("9 80").then_some(())
    });
    person.press("\x03");
    assert_eq!(person.process.wait().code(), Some(0));
    eventually("the ending", || person.received().contains("exit code: 7").then_some(()));
}

#[test]
fn the_persons_terminal_is_restored_after_a_signal_and_after_the_hosts_death() {
    let scratch = Scratch::new();
    let host = host_with_terminal(&scratch, "printf '\\e[?25l'; sleep 60");
    let mut person = attach(&scratch);
    person.process.signal(Signal::TERM);
    assert_eq!(person.process.wait().code(), Some(143));
    person.await_restored();

    let mut person = attach(&scratch);
    host.process.signal(Signal::KILL);
    assert_eq!(person.process.wait().code(), Some(1));
    person.await_text("the host has ended");
    person.await_restored();
}

#[test]
fn top_attaches_and_comes_back() {
    let scratch = Scratch::new();
    let _host = host_with_terminal(&scratch, &format!("{ASK}; sleep 60"));
    let mut top = Terminal::open(&scratch, 24, 120, &["top"]);
    top.await_text("waits for input");
    top.press("a");
    top.await_text("Ctrl-] leaves");
    top.press("qx1\r");
    top.await_text("got 3 digits");
    top.press(LEAVE);
    top.await_screen(|screen| screen.contains("STATUS") && screen.contains("still running"));
    top.press("q");
    assert_eq!(top.process.wait().code(), Some(0));
    top.await_restored();
}

#[test]
fn only_a_terminal_can_be_joined_and_only_from_one() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    let job = host.start("sleep 60");
    assert!(scratch.cli(&["attach", &job]).failure().contains("needs a terminal"));
    Terminal::open(&scratch, 10, 120, &["attach", &job]).await_text("bash-1 is no terminal");
}
