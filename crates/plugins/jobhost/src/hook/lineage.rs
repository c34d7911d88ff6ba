//! Finds the hosts that a hook's client started.
//!
//! The client is the nearest ancestor that is no mere wrapper, such as `sh -c` or `npx`. Any wider
//! search would let a client with no host reach that of a neighbour, or of the agent that ran it.

use std::env;
use std::ffi::OsString;

use jobs_process::OtherProcess;

/// Whether the client that started the process `host` also started this one.
pub(super) fn shares_our_client(host: u32) -> bool {
    let ours = up_to_client(OtherProcess::current());
    up_to_client(OtherProcess(host)).last().is_some_and(|client| ours.contains(client))
}

pub(super) fn our_client() -> Option<OtherProcess> {
    up_to_client(OtherProcess::current()).pop()
}

/// Whether our client answers one prompt and exits, as `claude -p` and `codex exec` do. The first
/// runs an `asyncRewake` hook in the foreground, so a hook that waited would hang it.
pub(super) fn is_client_headless() -> bool {
    let Some(client) = our_client() else { return false };
    // Claude Code says so itself, unless it has inherited the variable from another.
    let says_it_prints = || env::var_os("CLAUDE_CODE_ENTRYPOINT").is_some_and(|it| it == "sdk-cli");
    let has_terminal = || client.writes_to_terminal().unwrap_or_else(|| !says_it_prints());
    let (command, is_claude) = (command_of(client), env::var_os("CLAUDECODE").is_some());
    is_codex_exec(&command) || (is_claude && is_print_mode(&command, has_terminal()))
}

/// A host must see this for itself, as that client runs no hook that a person has not yet trusted.
pub(crate) fn is_under_codex_exec() -> bool {
    our_client().is_some_and(|client| is_codex_exec(&command_of(client)))
}

/// Its arguments, with a NUL between each two.
fn command_of(process: OtherProcess) -> String {
    process.arguments().join(&OsString::from("\0")).to_string_lossy().into()
}

fn is_codex_exec(command: &str) -> bool {
    let mut args = command.split('\0');
    args.next().is_some_and(|program| program.trim_end_matches(".exe").ends_with("codex"))
        && args.any(|arg| matches!(arg, "exec" | "e"))
}

fn is_print_mode(command: &str, has_terminal: bool) -> bool {
    let is_print = |arg: &str| matches!(arg, "--print" | "-p" | "-cp" | "-pc");
    let takes_more_prompts = command.replace('=', "\0").contains("\0--input-format\0stream-json");
    (command.split('\0').any(is_print) || !has_terminal) && !takes_more_prompts
}

/// A process's wrappers, and then its client.
fn up_to_client(process: OtherProcess) -> Vec<OtherProcess> {
    let mut lineage = Vec::new();
    for ancestor in process.ancestors() {
        lineage.push(ancestor);
        // A client gives each server and each hook a stdin of its own, which wrappers pass on.
        let by_command = || is_wrapping(&command_of(ancestor), &command_of(process));
        if !process.shares_stdin_with(ancestor).unwrap_or_else(by_command) {
            break;
        }
    }
    lineage
}

/// Whether `outer` names jobhost and ends in the arguments of `inner`, however it quotes them.
fn is_wrapping(outer: &str, inner: &str) -> bool {
    let letters = |text: &str| String::from_iter(text.chars().filter(|c| c.is_alphanumeric()));
    let Some((_program, args)) = inner.split_once('\0') else { return false };
    letters(outer).strip_suffix(&letters(args)).is_some_and(|before| before.contains("jobhost"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn print_mode_is_told_from_a_conversation() {
        assert!(is_print_mode("claude\0-p\0hi", true));
        assert!(is_print_mode("claude\0hi", false));
        assert!(!is_print_mode("claude\0what does -p do", true));
        assert!(!is_print_mode("claude\0-p\0--input-format=stream-json", false));
        assert!(is_codex_exec("/bin/codex\0-m\0small\0exec\0hi") && is_codex_exec("codex.exe\0e"));
        assert!(!is_codex_exec("codex\0exec the plan") && !is_codex_exec("npm\0exec\0agent"));
    }

    #[test]
    fn a_wrapper_is_told_from_a_client_by_its_command_line() {
        let hook = "/bin/jobhost\0hook\0turn-end\0--wait";
        assert!(is_wrapping("sh\0-c\0'/a b/jobhost' hook turn-end --wait", hook));
        assert!(is_wrapping("cmd.exe\0/c\0\"jobhost.exe hook turn-end --wait\"", hook));
        assert!(is_wrapping("npm exec jobhost@1 mcp\0\0", "jobhost\0mcp"));
        assert!(!is_wrapping("claude\0why is jobhost slow?", hook));
        assert!(!is_wrapping("codex\0mcp", "jobhost\0mcp") && !is_wrapping("jobhost", "jobhost"));
    }
}
