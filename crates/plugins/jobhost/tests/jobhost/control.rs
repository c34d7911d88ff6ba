//! The control socket.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::thread;

use rustix::process::{Signal, Uid};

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

#[test]
fn a_killed_host_leaves_no_row_and_no_file() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    host.start("sleep 60");
    host.process.signal(Signal::KILL);
    host.process.wait();
    let listed = scratch.cli(&["ls"]);
    assert_eq!(listed.stderr, "");
    assert_eq!(listed.success(), "");
    assert_eq!(state_files(&scratch), [] as [PathBuf; 0]);
}

#[test]
fn a_suspended_host_is_reported_and_is_listed_again_once_resumed() {
    let scratch = Scratch::new();
    let (mut suspended, mut awake) = (scratch.mcp(&[]), scratch.mcp(&[]));
    suspended.start("sleep 61");
    awake.start("sleep 62");

    suspended.process.signal(Signal::STOP);
    let listed = scratch.cli(&["ls"]);
    assert!(listed.stderr.contains("1 host does not answer"), "{listed:?}");
    let rows = listed.success();
    assert!(rows.contains("sleep 62") && !rows.contains("sleep 61"), "{rows}");

    suspended.process.signal(Signal::CONT);
    assert!(scratch.cli(&["ls"]).success().contains("sleep 61"));
}

#[test]
fn a_state_directory_can_be_longer_than_a_socket_address() {
    let mut scratch = Scratch::new();
    scratch.state_dir = scratch.path(&"long".repeat(50));
    let mut host = scratch.mcp(&[]);
    let job = host.start("sleep 60");
    assert!(scratch.cli(&["ls"]).success().contains(&job));
}

#[test]
fn other_files_in_the_state_directory_are_left_alone() {
    let scratch = Scratch::new();
    fs::create_dir(&scratch.state_dir).unwrap();
    fs::write(scratch.state_dir.join("jobhost-notes.sock"), "mine").unwrap();
    drop(UnixListener::bind(scratch.state_dir.join("other.sock")).unwrap());
    scratch.cli(&["ls"]).success();
    assert_eq!(state_files(&scratch).len(), 2);
}

#[test]
fn bad_requests_and_silent_connections_disturb_nothing() {
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    let job = host.start("sleep 60");
    let connect = || UnixStream::connect(state_files(&scratch).remove(0)).unwrap();
    let _silent = connect();
    for request in ["\n", "{\"request\":\"from_the_future\"}\n", &"[".repeat(64 * 1024)] {
        let mut stream = connect();
        stream.write_all(request.as_bytes()).unwrap();
        let answer = io::read_to_string(stream).unwrap();
        assert!(answer.contains("cannot read the request"), "{answer}");
    }
    assert!(scratch.cli(&["ls"]).success().contains(&job));
}

#[test]
fn the_state_directory_is_made_private() {
    let scratch = Scratch::new();
    fs::create_dir(&scratch.state_dir).unwrap();
    fs::set_permissions(&scratch.state_dir, Permissions::from_mode(0o755)).unwrap();
    let _host = scratch.mcp(&[]);
    assert_eq!(scratch.state_dir.metadata().unwrap().mode() & 0o777, 0o700);
}

#[test]
fn another_user_can_reach_nothing() {
    const NOBODY: u32 = 65_534;
    if !rustix::process::geteuid().is_root() {
        return eprintln!("skipped: only root can become another user");
    }
    let scratch = Scratch::new();
    let mut host = scratch.mcp(&[]);
    host.start("sleep 60");
    let socket = state_files(&scratch).remove(0);
    let open_to_all =
        |path: &Path| fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
    let list_as = |uid| {
        let list = || {
            // On Linux this changes the one thread alone.
            rustix::thread::set_thread_uid(Uid::from_raw(uid)).unwrap();
            let mut stream = UnixStream::connect(&socket)?;
            stream.write_all(b"{\"request\":\"list\"}\n")?;
            io::read_to_string(stream)
        };
        thread::scope(|scope| scope.spawn(list).join().unwrap())
    };
    assert!(list_as(0).unwrap().contains("sleep 60"));

    open_to_all(&scratch.path("."));
    assert_eq!(list_as(NOBODY).unwrap_err().kind(), io::ErrorKind::PermissionDenied);

    open_to_all(&scratch.state_dir);
    open_to_all(&socket);
    assert_eq!(list_as(NOBODY).unwrap_or_default(), "");

    std::os::unix::fs::chown(&scratch.state_dir, Some(NOBODY), None).unwrap();
    assert!(scratch.cli(&["ls"]).failure().contains("belongs to another user"));
}
