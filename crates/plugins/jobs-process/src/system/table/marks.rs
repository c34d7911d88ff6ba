//! What a command's descendants inherit, and can be known by wherever they go.
//!
//! There are two marks, because macOS hides the environment of Apple's own programs, such as
//! `/bin/sh`, and many other programs close the descriptors that they do not know.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{IntoRawFd, RawFd};

use rustix::io::{Errno, FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};

use super::source;
use crate::system::vocabulary::{Identity, MARK};

/// Below the usual limit of 256, and apart from those that shells and scripts choose.
const DESCRIPTOR: RawFd = 173;
/// Any file would do that everyone can read. The mark is the descriptor's position.
const FILE: &str = "/bin/sh";

/// Terabytes past the end, where no other descriptor is, but within what file systems allow.
fn position(supervisor: Identity) -> u64 {
    const BASE: u64 = 1 << 42;
    const PID_BITS: u32 = 22;
    BASE + (supervisor.started << PID_BITS | supervisor.pid as u64) % BASE
}

/// Gives this process, which is about to become a command, the descriptor that marks it.
pub(crate) fn take_mark(supervisor: Identity) -> io::Result<()> {
    let mut file = File::open(FILE)?;
    file.seek(SeekFrom::Start(position(supervisor)))?;
    let mark = match fcntl_dupfd_cloexec(file, DESCRIPTOR) {
        // The user's limit is lower.
        Err(Errno::INVAL) => return Ok(()),
        mark => mark?,
    };
    fcntl_setfd(&mark, FdFlags::empty())?;
    let _left_open = mark.into_raw_fd();
    Ok(())
}

pub(super) fn has_mark(pid: i32, supervisor: Identity) -> bool {
    source::position(pid, DESCRIPTOR) == Some(position(supervisor)) || {
        let mark = format!("{MARK}={}", supervisor.mark());
        let environment = source::environment(pid).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(|variable| variable == mark.as_bytes())
    }
}
