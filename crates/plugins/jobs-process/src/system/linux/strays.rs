//! What is left of a tree that has no subreaper above it any more.

use std::collections::HashSet;
use std::fs;

use rustix::process::Signal;

use super::process::Stat;
use crate::system::vocabulary::{Identity, MARK, Roots};

/// Kills whatever has the tree's mark or is in its live command's session, with all that is below
/// those. Returns their names; call it again until there are none.
pub(crate) fn kill_strays(Roots { supervisor, command }: Roots) -> Vec<String> {
    let mark = format!("{MARK}={}", supervisor.mark());
    let is_marked = |process: Identity| {
        let env = fs::read(format!("/proc/{}/environ", process.pid)).unwrap_or_default();
        env.split(|&byte| byte == 0).any(|variable| variable == mark.as_bytes())
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = entries.filter_map(|entry| Stat::of(entry.file_name().to_str()?.parse().ok()?));
    let younger = Vec::from_iter(all.filter(|stat| stat.identity.started >= command.started));
    // Checked after the listing: until the command is reaped, the number can be no other session's.
    let session = command.stat().map(|_| command.pid);

    let is_ours = |stat: &&Stat| Some(stat.session) == session || is_marked(stat.identity);
    let found = younger.iter().filter(is_ours).map(|stat| stat.identity);
    let strays: HashSet<_> =
        found.flat_map(|root| root.descendants().into_iter().chain([root])).collect();
    let kill = |stray: Identity| {
        let (name, was_alive) = (stray.describe(), !stray.is_zombie());
        stray.signal(Signal::KILL).ok();
        was_alive.then_some(name)
    };
    strays.into_iter().filter_map(kill).collect()
}
