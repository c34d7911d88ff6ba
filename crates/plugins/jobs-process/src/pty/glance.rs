//! What a terminal's foreground process group wants, where only its running can be seen.

use std::path::PathBuf;

use rustix::process::Pid;

use super::Demand;
use crate::system;

#[derive(Debug)]
pub(super) struct Session;

impl Session {
    pub(super) const SHOWS_WAITS: bool = false;

    pub(super) fn new(_leader: i32, _device: PathBuf) -> Self {
        Self
    }

    pub(super) fn demand(&self, group: Pid) -> Demand {
        if system::is_asleep(group) { Demand::Unknown } else { Demand::Working }
    }
}
