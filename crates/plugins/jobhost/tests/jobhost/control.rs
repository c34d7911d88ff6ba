//! The control socket.

use std::fs;
use std::path::PathBuf;

use rustix::process::Signal;

use crate::support::{Scratch, await_gone, eventually};

fn state_files(scratch: &Scratch) -> Vec<PathBuf> {
    fs::read_dir(&scratch.state_dir).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_host_that_ends_takes_its_socket_along() {
    let scratch = Scratch::new();
    let host = scratch.mcp(&[]);
    assert_eq!(state_files(&scratch).len(), 1);
    host.process.finish().success();
    assert_eq!(state_files(&scratch), [] as [PathBuf; 0]);
}

#[test]
fn the_next_host_removes_the_socket_of_a_killed_one() {
    let scratch = Scratch::new();
    let mut killed = scratch.mcp(&[]);
    let stale = state_files(&scratch).remove(0);
    killed.start("echo $$ >pid; sleep 60");
    let job = scratch.pid("pid");
    killed.process.signal(Signal::KILL);
    killed.process.wait();
    await_gone(job);

    let _next = scratch.mcp(&[]);
    eventually("the sweep", || (!stale.exists()).then_some(()));
    assert_eq!(state_files(&scratch).len(), 1);
}
