//! Finds the hosts that a hook's client started.
//!
//! A client gives each server and each hook a stdin of its own, and wrappers such as `sh -c` pass
//! that on. So the client is the nearest ancestor with another stdin. Any wider search would let
//! a client with no host reach that of a neighbour, or of the agent that ran it.

use std::fs;
use std::os::unix::fs::MetadataExt;

/// Whether the client that started the process `host` also started this one.
pub(super) fn shares_our_client(host: u32) -> bool {
    let ours = up_to_client(std::process::id());
    up_to_client(host).last().is_some_and(|client| ours.contains(client))
}

/// A process's wrappers, and then its client.
fn up_to_client(pid: u32) -> Vec<u32> {
    let own = stdin(pid);
    let is_wrapper = |&ancestor: &u32| own.is_some() && stdin(ancestor) == own;
    let next = |ancestor: &u32| is_wrapper(ancestor).then(|| parent(*ancestor)).flatten();
    std::iter::successors(parent(pid), next).collect()
}

fn stdin(pid: u32) -> Option<(u64, u64)> {
    fs::metadata(format!("/proc/{pid}/fd/0")).ok().map(|file| (file.dev(), file.ino()))
}

fn parent(pid: u32) -> Option<u32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let parent = str::from_utf8(after_name).ok()?.split_whitespace().nth(1)?.parse().ok()?;
    (parent != 0).then_some(parent)
}
