//! What a terminal's foreground process group wants, from what each of its threads is doing.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::{fs, io};

use parking_lot::Mutex;
use rustix::process::{Pid, getpgid, getsid};

use super::Demand;
use super::thread::{Activity, Thread, read_text};

#[derive(Debug)]
pub(super) struct Session {
    leader: Option<Pid>,
    device: PathBuf,
    /// The group last found waiting. It still is until a thread stirs, which is cheaper to check.
    waiting: Mutex<Option<(Pid, Vec<Thread>)>>,
}

impl Session {
    pub(super) const SHOWS_WAITS: bool = true;

    pub(super) fn new(leader: i32, device: PathBuf) -> Self {
        Self { leader: Pid::from_raw(leader), device, waiting: Mutex::default() }
    }

    pub(super) fn demand(&self, group: Pid) -> Demand {
        let mut waiting = self.waiting.lock();
        waiting.take_if(|(was, threads)| *was != group || threads.iter().any(Thread::has_stirred));
        if waiting.is_some() {
            return Demand::Waiting;
        }
        let is_in_group = |pid| getpgid(Some(pid)) == Ok(group);
        let mut threads = self.threads_of(is_in_group);
        if threads.iter().all(|thread| thread.activity == Activity::Following) {
            // A sandbox's launcher may be waiting for a program that it gave a session of its own.
            let has_left = |pid| getsid(Some(pid)).is_ok_and(|sid| Some(sid) != self.leader);
            threads = self.threads_of(|pid| is_in_group(pid) || has_left(pid));
        }
        let demand = demand_of(&threads);
        *waiting = (demand == Demand::Waiting).then_some((group, threads));
        demand
    }

    /// `/proc` has no list of a group's members, so this searches the session's tree.
    fn threads_of(&self, is_in_group: impl Fn(Pid) -> bool) -> Vec<Thread> {
        let mut threads = Vec::new();
        let mut pending = Vec::from_iter(self.leader.map(|leader| (leader, false)));
        while let Some((pid, is_below_member)) = pending.pop() {
            let is_member = is_in_group(pid);
            if is_below_member && !is_member {
                // A background job of the shell that has the foreground.
                continue;
            }
            let Ok(tasks) = tasks_of(pid) else {
                // Asked again, because it may only have ended.
                threads.extend(is_in_group(pid).then(Thread::hidden));
                continue;
            };
            for task in tasks {
                let children = task.join("children");
                threads.extend(is_member.then(|| Thread::observe(task, &self.device)));
                let children = read_text(&children).unwrap_or_default();
                let children = children.split_whitespace().flat_map(str::parse);
                pending.extend(children.filter_map(Pid::from_raw).map(|pid| (pid, is_member)));
            }
        }
        threads
    }
}

fn tasks_of(pid: Pid) -> io::Result<Vec<PathBuf>> {
    let dir = PathBuf::from(format!("/proc/{pid}/task"));
    // Two links and one for each thread, so the usual single thread needs no listing.
    if dir.metadata()?.nlink() == 3 {
        return Ok(vec![dir.join(pid.to_string())]);
    }
    Ok(fs::read_dir(dir)?.flatten().map(|task| task.path()).collect())
}

fn demand_of(threads: &[Thread]) -> Demand {
    use Activity::*;
    let any = |wanted: &[Activity]| threads.iter().any(|thread| wanted.contains(&thread.activity));
    // They were seen one after another, and one may have ended or passed work to another meanwhile.
    let if_still =
        |demand| if threads.iter().any(Thread::has_stirred) { Demand::Working } else { demand };
    if any(&[Reading, Polling, Idling]) {
        if any(&[Running, Listening, Elsewhere, Unknown]) {
            Demand::Listening
        } else if any(&[Idling]) {
            if_still(Demand::Idling)
        } else {
            if_still(if any(&[Polling]) { Demand::Polling } else { Demand::Waiting })
        }
    } else if any(&[Running]) {
        Demand::Working
    } else if any(&[Listening]) {
        Demand::Listening
    } else if any(&[Unknown]) {
        if_still(Demand::Unknown)
    } else if any(&[Elsewhere]) {
        Demand::Blocked
    } else {
        Demand::Working
    }
}
