use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use jobs::{CancellationToken, Ending};
use tempfile::TempDir;

use super::*;
use crate::{Event, Exit, Program};

/// Starts a command that may wait for a line on descriptor 3, and loses it as a dead host would.
async fn abandon(script: &str) -> (TempDir, Home) {
    let dir = TempDir::new().unwrap();
    make_fifo(&dir.path().join("gate")).unwrap();
    let home = Home::new(dir.path().into(), 1 << 20, Duration::from_secs(60));
    let launcher = Launcher::new(Default::default());
    let program = Program::bash(&format!("exec 3<>gate; {script}")).workdir(dir.path());
    let command = launcher.prepare_unreviewed(program.line_buffered(true)).unwrap();
    launcher.spawn_job(command, Some(&home)).await.unwrap();
    (dir, home)
}

fn reattach(home: &Home) -> Tree {
    Tree::reattach(home, 0, false, Terms::default()).unwrap().0
}

async fn until(holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait).await.unwrap();
}

fn spooled(home: &Home) -> u64 {
    Segments::list(&home.dir).unwrap().end()
}

#[tokio::test]
async fn a_command_that_ended_with_no_host_has_its_true_time_and_all_its_output() {
    let (_dir, home) = abandon("head -c 200000 /dev/zero; exit 3").await;
    until(|| UnixStream::connect(home.dir.join(SOCKET)).is_err()).await;
    let long_ago = UNIX_EPOCH + Duration::from_secs(1000);
    File::open(home.dir.join(JOURNAL)).unwrap().set_modified(long_ago).unwrap();

    let outcome = reattach(&home).outcome();
    assert_eq!((outcome.ending, outcome.facts.get()), (Ending::Completed, Some(Exit::Code(3))));
    assert_eq!(outcome.ended_at_ms, Some(1_000_000));
    assert_eq!(spooled(&home), 200_000);
}

#[tokio::test]
async fn a_found_command_has_unbuffered_lines_and_vitals_and_can_be_stopped() {
    let (_dir, home) = abandon("{ echo ready; read -rt 60 -u 3; } | grep .").await;
    until(|| spooled(&home) == 6).await;

    let (mut tree, monitor, stop) = (reattach(&home), Monitor::new(), CancellationToken::new());
    monitor.follow(&tree);
    let measure = async {
        while monitor.vitals(Duration::ZERO).await.is_none_or(|vitals| vitals.processes != 3) {
            tokio::task::yield_now().await;
        }
        stop.cancel();
    };
    let (event, ()) = tokio::join!(tree.next(&stop), measure);
    assert!(matches!(event, Event::Exited(_)));
    assert_eq!((tree.outcome().ending, tree.outcome().ended_at_ms), (Ending::Killed, None));
}
