use super::*;

const INIT: i32 = 1;
const SUPERVISOR: i32 = 10;
const COMMAND: i32 = 20;

/// Processes start in the order of their pids, unless a test says otherwise.
fn identity(pid: i32) -> Identity {
    Identity { pid, started: pid as u64 }
}

fn row(pid: i32, parent: i32, session: i32) -> Entry {
    Entry {
        identity: identity(pid),
        parent,
        is_zombie: false,
        name: String::new(),
        session: Some(session),
        former_parent: None,
        may_be_orphan: parent == INIT,
    }
}

fn reused(pid: i32) -> Entry {
    Entry { identity: Identity { pid, started: 9000 }, ..row(pid, INIT, pid) }
}

fn picked(rows: &[Entry], known: &[i32], marked: &[i32]) -> Vec<i32> {
    let mut family = Family::new(identity(SUPERVISOR), Some(identity(COMMAND)));
    family.known.extend(known.iter().copied().map(identity));
    let table = [&[row(INIT, 0, INIT), row(5, INIT, 5), row(SUPERVISOR, 5, 5)], rows].concat();
    let members = family.pick(&table, |pid| marked.contains(&pid));
    members.iter().map(|member| member.identity.pid).collect()
}

#[test]
fn descendants_belong_in_any_session_and_another_supervisors_do_not() {
    let ours = [row(22, 21, 22), row(21, COMMAND, 21), row(COMMAND, SUPERVISOR, COMMAND)];
    let theirs = [row(30, 5, 5), row(31, 30, 31), row(32, INIT, 31)];
    assert_eq!(picked(&[ours, theirs].concat(), &[], &[]), [COMMAND, 21, 22]);
}

#[test]
fn an_orphan_is_known_by_its_session_its_mark_or_the_last_look() {
    let rows = [row(21, INIT, COMMAND), row(23, INIT, 22), row(25, INIT, 24), row(27, INIT, 26)];
    assert_eq!(picked(&rows, &[25], &[23]), [21, 23, 25]);
}

#[test]
fn one_that_belongs_brings_its_elders_in_the_same_session() {
    let rows = [row(23, INIT, 22), row(24, 23, 24), row(25, INIT, 22)];
    assert_eq!(picked(&rows, &[], &[25]), [23, 24, 25]);
}

#[test]
fn an_orphan_is_known_by_a_parent_that_has_ended_since_the_last_look() {
    let rows = [Entry { former_parent: Some(21), ..row(22, INIT, 22) }];
    assert_eq!(picked(&rows, &[21], &[]), [22]);
    assert_eq!(picked(&rows, &[], &[]), [0; 0]);
}

#[test]
fn a_reused_pid_brings_neither_its_children_nor_its_session() {
    for pid in [COMMAND, 21] {
        let rows = [reused(pid), row(9001, pid, 9001), row(9002, INIT, pid)];
        assert_eq!(picked(&rows, &[COMMAND, 21], &[]), [0; 0]);
    }
}

#[test]
fn a_mark_that_was_only_passed_along_does_not_count() {
    // By a server that runs things in its client's environment, and by the system's launcher.
    let rows = [row(30, INIT, 30), row(31, 30, 30), row(32, INIT, INIT)];
    assert_eq!(picked(&rows, &[], &[31, 32]), [0; 0]);
}
