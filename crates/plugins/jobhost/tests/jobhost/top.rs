//! `jobhost top`

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Finished, GATE, HOSTILE, Process, Scratch, Terminal, assert_inert};

const DOWN: &str = "\x1b[B";
const PAGE_UP: &str = "\x1b[5~";
const END: &str = "\x1b[F";

#[test]
fn shows_the_selected_jobs_output_as_it_comes() {
    let scratch = Scratch::new();
    let top = Terminal::open(&scratch, 24, 100, &["top"]);
    top.await_text("No jobs");
    let mut host = scratch.mcp(&[]);
    host.start("echo $((100+11)); sleep 60");
    host.start(&format!("echo $((200+22)); {GATE}; printf '\\r1%%\\r%s%%' $((90+9)); sleep 60"));
    top.await_screen(|screen| screen.contains("111") && screen.contains("2 live"));

    top.press(DOWN);
    top.await_text("\n222");
    scratch.open_gate();
    top.await_text("\n222\n99%");
}

#[test]
fn kills_only_once_confirmed() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    let (spared, doomed) = (host.start("sleep 60"), host.start("sleep 60"));
    let top = Terminal::open(&scratch, 24, 100, &["top"]);
    top.await_text(&doomed);
    top.press("x");
    top.await_text("/bash-1? (y/n)");
    top.press(&format!("n{DOWN}xy"));
    assert!(host.finish(&doomed).contains("cancelled by an operator"));
    top.await_text("1 live, 1 finished");
    assert!(host.call("job_output", json!({ "job_id": spared })).ends_with("[status: running]"));
}

#[test]
fn output_stands_still_while_it_is_scrolled_back() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    host.start(&format!("seq -f 'line %g' 100; {GATE}; seq -f 'line %g' 101 200"));
    let top = Terminal::open(&scratch, 14, 100, &["top"]);
    top.await_text("line 100");
    top.press(PAGE_UP);
    top.await_text("line 81");
    scratch.open_gate();
    assert!(top.await_text("1 finished").contains("line 81"));
    top.press(END);
    top.await_text("line 200");
}

#[test]
fn a_job_cannot_drive_the_terminal() {
    let scratch = Scratch::new();
    scratch.write("output", &format!("{HOSTILE}\n\tthe end"));
    let mut host = scratch.mcp(&[]);
    let job = host.start(&format!("cat output; sleep 60 # {}", HOSTILE.replace('\n', "")));
    let top = Terminal::open(&scratch, 24, 200, &["top"]);
    top.await_text("\n        the end");
    host.call("job_kill", json!({ "job_id": job, "reason": HOSTILE }));
    top.await_text("1 finished");
    assert_inert(&top.received());
}

#[test]
fn restores_the_terminal_however_it_is_ended() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    host.start("seq 100; sleep 60");
    let endings: [(fn(&Terminal), _); 4] = [
        (|top| top.press("q"), 0),
        (|top| top.press("\x03"), 0),
        (|top| top.process.signal(Signal::TERM), 143),
        (|top| top.process.signal(Signal::HUP), 129),
    ];
    for (end, code) in endings {
        let mut top = Terminal::open(&scratch, 8, 20, &["top"]);
        top.await_text("\n100");
        end(&top);
        assert_eq!(top.process.wait().code(), Some(code));
        top.await_restored();
    }
}

#[test]
fn refuses_a_pipe() {
    assert!(Scratch::new().cli(&["top"]).failure().contains("needs a terminal"));
}

#[test]
fn shows_vitals_and_each_jobs_own_directory() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("web")).unwrap();
    let mut host = scratch.mcp(&[]);
    host.call(
        "bash",
        json!({ "command": "sleep 60", "workdir": "web", "run_in_background": true }),
    );
    let screen = Terminal::open(&scratch, 24, 120, &["top"]).await_text("[silent ");
    let row = screen.lines().nth(1).unwrap();
    assert!(row.contains('%') && row.contains(" MiB") && row.contains("~/web"), "{screen}");
}

#[test]
fn leaves_quietly_when_its_terminal_closes() {
    let scratch = Scratch::new();
    let (pty, pts) = pty_process::blocking::open().unwrap();
    let terminal = || std::os::fd::AsFd::as_fd(&pts).try_clone_to_owned().unwrap();
    pty.resize(pty_process::Size::new(24, 80)).unwrap();
    // It is not the controlling terminal, so no signal says that it has closed.
    let top = Process::spawn(scratch.command(&["top"]).stdin(terminal()).stdout(terminal()));
    std::io::Read::read_exact(&mut &pty, &mut [0; 40]).unwrap();
    drop(pty);
    let Finished { code, stderr, .. } = top.finish();
    assert_eq!((code, &*stderr), (Some(129), ""));
}
