//! What a terminal's foreground process group wants, from what each of its threads is doing.

use std::fs;
use std::path::PathBuf;

use rustix::process::{Pid, getpgid};

use super::Demand;
use super::thread::{Activity, Thread};

#[derive(Debug)]
pub(super) struct Session {
    pub(super) leader: i32,
    pub(super) device: PathBuf,
}

impl Session {
    pub(super) fn demand(&self, group: Pid) -> Demand {
        let threads = self.threads_of(group);
        let any = |activity| threads.iter().any(|thread| thread.activity == activity);
        if any(Activity::Reading) {
            let can_go_on = |thread: &Thread| {
                !matches!(thread.activity, Activity::Reading | Activity::Following)
            };
            if threads.iter().any(can_go_on) {
                Demand::Listening
            // They were seen one after another, so one may have passed work to another meanwhile.
            } else if threads.iter().all(Thread::has_not_stirred) {
                Demand::Waiting
            } else {
                Demand::Working
            }
        } else if any(Activity::Running) {
            Demand::Working
        } else if any(Activity::Listening) {
            Demand::Listening
        } else if any(Activity::Unknown) {
            Demand::Unknown
        } else if any(Activity::Elsewhere) {
            Demand::Blocked
        } else {
            Demand::Working
        }
    }

    /// `/proc` has no list of a group's members, so this searches the session's tree.
    fn threads_of(&self, group: Pid) -> Vec<Thread> {
        let mut threads = Vec::new();
        let mut pending = Vec::from_iter(Pid::from_raw(self.leader).map(|leader| (leader, false)));
        while let Some((pid, is_below_member)) = pending.pop() {
            let is_member = getpgid(Some(pid)) == Ok(group);
            if is_below_member && !is_member {
                // A background job of the shell that has the foreground.
                continue;
            }
            let Ok(tasks) = fs::read_dir(format!("/proc/{pid}/task")) else {
                threads.extend(is_member.then(Thread::hidden));
                continue;
            };
            for task in tasks.flatten().map(|task| task.path()) {
                let children = task.join("children");
                threads.extend(is_member.then(|| Thread::observe(task, &self.device)));
                let children = super::thread::read_text(&children).unwrap_or_default();
                let children = children.split_whitespace().flat_map(str::parse);
                pending.extend(children.filter_map(Pid::from_raw).map(|pid| (pid, is_member)));
            }
        }
        threads
    }
}
