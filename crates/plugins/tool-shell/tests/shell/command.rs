//! From a call to a process: what is refused, and what the process starts with.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use jobs::{BoxError, async_trait};
use jobs_process::{CommandHook, Directory, Exit, Proposal};
use serde_json::json;
use tool_shell::Shell;

use crate::support::*;

const MIB: usize = 1024 * 1024;

#[tokio::test]
async fn a_command_of_any_length_up_to_1_mib_runs_the_same() {
    let host = Host::new().await;
    let (start, end) = ("wc -c <<'END'\n", "\nEND\necho \"$0\" $# $LINENO; exit 3");
    for len in [100, 120 * 1024, 120 * 1024 + 1, 128 * 1024, MIB] {
        let room = len - start.len() - end.len();
        let text = "日'\"$1\\`".repeat(room / 9) + &"x".repeat(room % 9);
        let expected = format!("{}\nbash 0 4\n[status: completed, exit code: 3]", room + 1);
        assert_eq!(host.run(&format!("{start}{text}{end}")).await, expected);
    }
}

#[tokio::test]
async fn a_command_that_looks_like_an_option_is_a_command() {
    assert_has(&Host::new().await.run("--version").await, &["--version: ", "exit code: 127"]);
}

#[tokio::test]
async fn a_command_that_cannot_run_is_refused_and_spends_no_id() {
    let host = Host::new().await;
    for (command, cause) in [(" \n", "empty"), ("echo \0", "NUL"), (&"#".repeat(MIB + 1), "1 MiB")]
    {
        assert_has(&host.refusal(command, json!({})).await, &[cause]);
    }
    assert_eq!(host.start("true").await, "bash-1");
}

#[tokio::test]
async fn the_label_is_the_description_and_the_command_on_one_short_line() {
    let host = Host::new().await;
    let command = format!("{WAIT}\n# {}", "é".repeat(200));
    host.run_with(&command, json!({ "description": "wait", "run_in_background": true })).await;
    let label = host.view("bash-1").await.label;
    assert!(label.starts_with(&format!("wait: {WAIT}")) && !label.contains('\n'), "{label}");
    assert!((190..=200).contains(&label.len()), "{label}");
}

#[tokio::test]
async fn workdir_resolves_against_the_directory_of_the_host() {
    let (host, here) = (Host::new().await, std::env::current_dir().unwrap());
    let parent = here.parent().unwrap();
    for (workdir, expected) in [(json!(null), &*here), (json!(""), &here), (json!(".."), parent)] {
        let text = host.run_with("pwd -P", json!({ "workdir": workdir })).await;
        assert_eq!(text, format!("{}\n{SUCCESS}", expected.display()));
    }
}

#[tokio::test]
async fn a_workdir_that_cannot_be_entered_is_refused() {
    let host = Host::new().await;
    let locked = host.dir.path().join("locked");
    fs::create_dir(&locked).unwrap();
    fs::set_permissions(&locked, Permissions::from_mode(0o600)).unwrap();
    let mut cases = vec![("missing", "No such file"), ("gate", "Not a directory"), ("\0", "NUL")];
    if !rustix::process::geteuid().is_root() {
        cases.push(("locked", "Permission denied"));
    }
    for (name, cause) in cases {
        let args = json!({ "workdir": host.dir.path().join(name), "run_in_background": true });
        assert_has(&host.refusal("true", args).await, &["workdir", cause]);
    }
}

#[tokio::test]
async fn nothing_can_prompt_because_the_session_has_no_terminal_and_no_input() {
    let command = "cat; read -ra stat </proc/$$/stat; echo $((stat[5] == $$)) ${stat[6]}";
    assert_eq!(Host::new().await.run(command).await, format!("1 0\n{SUCCESS}"));
}

#[tokio::test]
async fn the_signal_handling_and_descriptors_of_the_host_are_not_inherited() {
    if passed_in_own_process("exec 7</dev/null; env --ignore-signal --block-signal") {
        return;
    }
    let host = Host::new().await;
    host.start(WAIT).await;
    let none = "0".repeat(16);
    let status = host.run("exec cat /proc/self/status").await;
    // After a fork, glibc's own two signals stay as its `posix_spawn` left them.
    let status =
        if cfg!(process_table) { status.replace("0180000000", "0000000000") } else { status };
    assert_has(&status, &[&format!("SigBlk:\t{none}"), &format!("SigIgn:\t{none}")]);
    let mark = if cfg!(process_table) { "173\n" } else { "" };
    assert_eq!(host.run("ls -v /proc/$$/fd; true").await, format!("0\n1\n2\n{mark}{SUCCESS}"));
}

#[tokio::test]
async fn a_host_that_is_out_of_descriptors_says_so_and_recovers() {
    if passed_in_own_process("ulimit -n 64;") {
        return;
    }
    let host = Host::new().await;
    let mut hoard = Vec::from_iter(std::iter::from_fn(|| File::open("/dev/null").ok()));
    // One more each time, so that every step of a start gets to fail.
    let mut failures = 0;
    while let text = host.run("echo fine").await
        && text != format!("fine\n{SUCCESS}")
    {
        assert_has(&text, &["[status: failed", "Too many open files"]);
        hoard.pop().unwrap();
        failures += 1;
    }
    assert!(failures >= 4, "{failures}");
}

struct Hook;

#[async_trait]
impl CommandHook for Hook {
    async fn review(&self, proposal: Proposal<'_>) -> Result<(), BoxError> {
        let Proposal { agent, tool, text, command, .. } = proposal;
        let command = command.unwrap();
        command.failure_remark = Some("it was wrapped".into());
        match text {
            "touch forbidden" => return Err(format!("no {tool} for {}", agent.session()).into()),
            "missing" => command.wrap("no-such-sandbox", ["--"]),
            "unrunnable" => command.wrap("/dev/null", ["--"]),
            "moved" => command.workdir.push("gone"),
            _ => command.wrap("env", ["WRAPPED=yes"]),
        }
        Ok(())
    }
}

async fn hooked() -> Host {
    Host::with(|setup| setup.shell = |launcher| Shell::bash(launcher.with_hook(Hook))).await
}

#[tokio::test]
async fn the_hook_can_refuse_a_command() {
    let host = hooked().await;
    let refusal = host.refusal("touch forbidden", json!({})).await;
    assert_eq!(refusal, "the command was refused: no bash for main");
    assert_eq!(host.start("true").await, "bash-1");
    assert!(!host.dir.has("forbidden"));
}

#[tokio::test]
async fn the_hook_can_wrap_a_command_of_any_length() {
    let host = hooked().await;
    for padding in [0, MIB / 2] {
        let command = format!("echo $WRAPPED #{}", "x".repeat(padding));
        assert_eq!(host.run(&command).await, format!("yes\n{SUCCESS}"));
    }
}

#[tokio::test]
async fn a_failed_spawn_fails_the_job_with_its_cause() {
    let host = hooked().await;
    let cases = [
        ("missing", "\"no-such-sandbox\": it is not on PATH"),
        ("unrunnable", "\"/dev/null\": Permission denied"),
        ("moved", "cannot enter workdir"),
    ];
    for (command, cause) in cases {
        assert_has(&host.run(command).await, &["[status: failed", cause]);
        host.start(command).await;
        assert_has(&host.notices().await, &["[status: failed", cause]);
    }
    assert_has(&host.run("true").await, &[SUCCESS]);
}

#[tokio::test]
async fn a_hook_can_explain_a_failure() {
    let host = hooked().await;
    assert_has(&host.run("false").await, &["exit code: 1; it was wrapped]"]);
    assert_has(&host.run("true").await, &[SUCCESS]);
}

#[tokio::test]
async fn a_job_has_its_directory_and_its_exit_as_facts() {
    let host = Host::new().await;
    for (command, exit) in [("exit 3", Exit::Code(3)), ("kill -KILL $$", Exit::Signal(9))] {
        let job = host.start(command).await;
        host.finish(&job).await;
        let facts = host.view(&job).await.facts;
        assert_eq!(facts.get(), Some(exit));
        assert_eq!(facts.get(), Some(Directory(host.dir.path().into())));
    }
}

#[tokio::test]
async fn the_definition_stays_under_1400_bytes() {
    let host = Host::new().await;
    let tool = host.tools.definitions().find(|tool| tool.name == "bash").unwrap();
    // In MCP's form, with the longest annotations that there are.
    let tool = json!({
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.parameters,
        "annotations": {
            "readOnlyHint": false,
            "destructiveHint": false,
            "idempotentHint": false,
            "openWorldHint": false,
        },
    });
    assert!(tool.to_string().len() < 1400, "{} bytes: {tool}", tool.to_string().len());
}
