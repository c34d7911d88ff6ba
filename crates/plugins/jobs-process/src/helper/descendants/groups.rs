//! Without a subreaper, all that can be followed is the command's process group.

use std::{fmt, io};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::Search;

pub(crate) fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub(crate) fn roots(search: Search<'_>) -> Vec<Process> {
    match search {
        Search::Command(group) if test_kill_process_group(group) != Err(Errno::SRCH) => {
            vec![Process(group)]
        }
        _ => Vec::new(),
    }
}

/// A whole group. Its number is not reused while it has members.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Process(Pid);

impl Process {
    pub(crate) fn with_descendants(self) -> Vec<Self> {
        vec![self]
    }

    pub(crate) fn is_zombie(&self) -> bool {
        false
    }

    pub(crate) fn is_nested(&self) -> bool {
        false
    }

    pub(crate) fn signal(&self, signal: Signal) -> Result<(), Errno> {
        kill_process_group(self.0, signal)
    }

    pub(crate) fn kill_group(&self) {}
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "process group {}", self.0)
    }
}
