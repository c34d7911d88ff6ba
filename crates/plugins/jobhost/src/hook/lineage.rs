//! Finds the hosts that a hook's client started.
//!
//! A client gives each server and each hook a stdin of its own, and wrappers such as `sh -c` pass
//! that on. So the client is the nearest ancestor with another stdin. Any wider search would let
//! a client with no host reach that of a neighbour, or of the agent that ran it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

/// Whether the client that started the process `host` also started this one.
pub(super) fn shares_our_client(host: u32) -> bool {
    let ours = up_to_client(std::process::id());
    up_to_client(host).last().is_some_and(|client| ours.contains(client))
}

pub(super) fn our_client() -> Option<u32> {
    up_to_client(std::process::id()).pop()
}

/// Whether our client answers one prompt and exits, as `claude -p` and `codex exec` do. The first
/// runs an `asyncRewake` hook in the foreground, so a hook that waited would hang it.
pub(super) fn is_client_headless() -> bool {
    let is_claude = std::env::var_os("CLAUDECODE").is_some();
    let stdout = || fs::read_link(format!("/proc/{}/fd/1", our_client()?)).ok();
    let is_printing = |to: PathBuf| is_print_mode(&client_command(), &to.to_string_lossy());
    is_under_codex_exec() || (is_claude && stdout().is_some_and(is_printing))
}

/// A host must see this for itself, as that client runs no hook that a person has not yet trusted.
pub(crate) fn is_under_codex_exec() -> bool {
    is_codex_exec(&client_command())
}

fn client_command() -> String {
    let command = our_client().and_then(|client| fs::read(format!("/proc/{client}/cmdline")).ok());
    String::from_utf8_lossy(&command.unwrap_or_default()).into()
}

fn is_codex_exec(command: &str) -> bool {
    let mut args = command.split('\0');
    args.next().is_some_and(|program| program.ends_with("codex"))
        && args.any(|arg| matches!(arg, "exec" | "e"))
}

fn is_print_mode(command: &str, stdout: &str) -> bool {
    let is_print = |arg: &str| matches!(arg, "--print" | "-p" | "-cp" | "-pc");
    let is_terminal = stdout.starts_with("/dev/pts/") || stdout.starts_with("/dev/tty");
    let takes_more_prompts = command.replace('=', "\0").contains("\0--input-format\0stream-json");
    (command.split('\0').any(is_print) || !is_terminal) && !takes_more_prompts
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn print_mode_is_told_from_a_conversation() {
        assert!(is_print_mode("claude\0-p\0hi\0", "/dev/pts/1"));
        assert!(is_print_mode("claude\0hi\0", "pipe:[7]"));
        assert!(!is_print_mode("claude\0what does -p do\0", "/dev/pts/1"));
        assert!(!is_print_mode("claude\0-p\0--input-format=stream-json\0", "socket:[7]"));
        assert!(is_codex_exec("/bin/codex\0-m\0small\0exec\0hi\0"));
        assert!(!is_codex_exec("codex\0exec the plan\0") && !is_codex_exec("npm\0exec\0agent\0"));
    }
}
