//! Real processes as agents.

use std::path::Path;
use std::time::Duration;

use jobs::{BoxError, async_trait};
use jobs_process::{CommandHook, Launcher, Proposal};
use tool_subagent::{Cli, Config};

use super::*;

fn bash(script: &str) -> Cli {
    Cli::new(Launcher::new(jobs_test_support::process_config()), "bash", ["-c", script])
}

async fn ask(agent: Cli, prompt: &str) -> Reply {
    let (parent, _owner) = Actor::parent(agent, Default::default()).await;
    parent.ask(prompt).await
}

/// A script that leaves a daemon, and goes on once that has written its pid to `file`.
fn daemonize(file: &Path) -> String {
    format!(
        "set -m; ( bash -c 'echo $$ >{file:?}; exec sleep 60' & ); \
         until [ -s {file:?} ]; do sleep 0.01; done"
    )
}

fn is_alive(pid_file: &Path) -> bool {
    jobs_test_support::is_alive(std::fs::read_to_string(pid_file).unwrap().trim())
}

#[tokio::test]
async fn stdout_is_the_answer_and_the_prompt_stays_text() {
    let reply = ask(bash("echo thinking >&2; cat"), "$(echo no) 日本").await;
    assert_eq!(reply.text, "$(echo no) 日本\n[status: completed]");
}

#[tokio::test]
async fn a_large_prompt_cannot_deadlock() {
    let prompt = "x".repeat(1024 * 1024);
    let cases = [
        ("head -c 500000 /dev/zero >&2; wc -c", "1048576"),
        ("echo unread", "unread"),
        ("exec <&-; sleep 0.1; echo closed", "closed"),
    ];
    for (script, answer) in cases {
        let reply = ask(bash(script), &prompt).await;
        assert_eq!(reply.text.trim_start(), format!("{answer}\n[status: completed]"));
    }
}

#[tokio::test]
async fn a_long_answer_can_be_searched_and_paged() {
    let (parent, _owner) = Actor::parent(bash("cat"), Default::default()).await;
    let lines = String::from_iter((0..80_000).map(|n| format!("line {n:05}\n")));
    let shown = parent.ask(&lines).await.text;
    assert!(shown.len() <= 30_000 && shown.ends_with("line 79999\n[status: completed]"));

    let found = parent.call("job_output", json!({ "job_id": "subagent-1", "grep": "40000" })).await;
    assert_eq!(found.text, "440000: line 40000\n[status: completed]");
    let page = parent.call("job_output", json!({ "job_id": "subagent-1", "from": 440_011 })).await;
    assert!(page.text.starts_with("line 40001\n"));
}

#[tokio::test]
async fn a_failure_has_its_stderr_in_the_result_and_not_in_the_notice() {
    let agent = bash("printf half; seq 100000 >&2; echo 'out of credit' >&2; exit 3");
    let (parent, _owner) = Actor::parent(agent, Default::default()).await;
    parent.delegate().await;
    let notice = parent.notice().await;
    assert!(notice.contains("[status: failed, exit code: 3]"), "{notice}");
    let result = parent.result().await;
    assert!(result.starts_with("half\n[diagnostics]\n") && result.len() < 9000, "{result}");
    assert!(result.ends_with("100000\nout of credit\n[status: failed, exit code: 3]"));
}

#[tokio::test]
async fn silence_a_crash_and_an_endless_answer_are_failures() {
    let cases = [
        ("echo 'log in first' >&2", "log in first\n[status: failed, it ended without an answer]"),
        ("echo half; kill -9 $$", "half\n[status: failed, signal: SIGKILL]"),
        ("yes | head -c 1000000000", "failed, its answer was cut off at the limit of 8 MiB]"),
    ];
    for (script, ending) in cases {
        let reply = ask(bash(script), "go").await;
        assert!(reply.text.ends_with(ending), "{script}: {:?}", reply.text.lines().last());
    }
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let agent = Cli::new(Launcher::new(Default::default()), "no-such-agent", ["-p"]);
    let reply = ask(agent, "go").await;
    assert!(reply.text.ends_with(r#"failed, cannot run "no-such-agent": it is not on PATH]"#));
}

#[tokio::test]
async fn what_the_program_leaves_is_gone_before_it_settles() {
    let pid = tempfile::NamedTempFile::new().unwrap();
    let reply = ask(bash(&format!("{}; echo done", daemonize(pid.path()))), "go").await;
    assert_eq!(reply.text, "done\n[status: completed]");
    assert!(!is_alive(pid.path()));
}

#[tokio::test]
async fn a_kill_ends_the_tree_and_keeps_what_was_said() {
    let pid = tempfile::NamedTempFile::new().unwrap();
    let agent = bash(&format!("echo so far; {}; exec sleep 60", daemonize(pid.path())));
    let (parent, _owner) = Actor::parent(agent, Default::default()).await;
    parent.delegate().await;
    while pid.path().metadata().unwrap().len() == 0 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    assert!(is_alive(pid.path()));
    parent.kill("subagent-1").await;
    assert_eq!(parent.result().await, "so far\n[status: killed, cancelled by its owner]");
    assert!(!is_alive(pid.path()));
}

#[tokio::test]
async fn an_agent_that_finished_before_its_kill_has_completed() {
    let pid = tempfile::NamedTempFile::new().unwrap();
    let path = pid.path().to_owned();
    let wait = format!("for _ in $(seq 3000); do [ -e {path:?} ] || break; sleep 0.01; done");
    let agent = bash(&format!("echo $$ >{path:?}; {wait}; echo done"));
    let (parent, _owner) = Actor::parent(agent, Default::default()).await;
    parent.delegate().await;
    while path.metadata().unwrap().len() == 0 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let process = std::fs::read_to_string(&path).unwrap();
    drop(pid);
    // The runtime is held up, so that it learns of the exit only after the kill.
    while jobs_test_support::is_alive(process.trim()) {
        std::thread::sleep(Duration::from_millis(10));
    }
    parent.kill("subagent-1").await;
    assert_eq!(parent.result().await, "done\n[status: completed]");
}

#[tokio::test]
async fn the_agent_has_its_own_pass_list() {
    let mut process = jobs_process::Config::default();
    process.withhold_env = vec!["CARGO_PKG_*".into()];
    process.pass_env = vec!["CARGO_PKG_VERSION".into()];
    let mut config = Config::default();
    config.agent_command = ["bash", "-c", "echo ${!CARGO_PKG_*}"].map(String::from).into();
    config.agent_pass_env = vec!["CARGO_PKG_NAME".into()];
    let agent = Cli::configured(&Launcher::new(process), &config).unwrap();
    assert_eq!(ask(agent, "go").await.text, "CARGO_PKG_NAME\n[status: completed]");
}

#[tokio::test]
async fn the_hook_can_refuse_or_wrap_the_agent() {
    struct Wary;

    #[async_trait]
    impl CommandHook for Wary {
        async fn review(&self, proposal: Proposal<'_>) -> Result<(), BoxError> {
            if proposal.text == "deploy" {
                return Err("ask first".into());
            }
            proposal.command.unwrap().wrap("echo", [proposal.tool]);
            Ok(())
        }
    }

    let agent = Cli::new(Launcher::new(Default::default()).with_hook(Wary), "agent", ["-p"]);
    assert_eq!(ask(agent.clone(), "deploy").await.text, "the command was refused: ask first");
    assert_eq!(ask(agent, "go").await.text, "subagent agent -p\n[status: completed]");
}
