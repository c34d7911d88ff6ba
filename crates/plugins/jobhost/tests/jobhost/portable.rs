//! Each command once, on every system. On Windows the shell is `support/pwsh.rs`.

use std::fs;
use std::io::Write;
use std::process::Command;

use jobs_test_support::assert_has;
use serde_json::{Value, json};

use crate::support::{GATE, Process, SHELL, Scratch, jobhost};

const SAY: &str = if cfg!(windows) { "say" } else { "echo" };
const WAIT: &str = if cfg!(windows) { "wait gate" } else { GATE };

fn job(number: u32) -> String {
    format!("{SHELL}-{number}")
}

#[test]
fn run_shows_each_commands_output_and_fails_if_one_does() {
    let scratch = Scratch::new();
    assert_has(
        &scratch.cli(&["run", &format!("{SAY} héllo")]).success(),
        &[&format!("{} | héllo\n", job(1))],
    );
    let both = scratch.cli(&["run", &format!("{SAY} one"), "exit 3"]);
    assert_eq!(both.code, Some(1));
    assert_has(&both.stdout, &["| one\n", "exit code: 0", "exit code: 3"]);
}

#[test]
fn a_person_lists_reads_kills_and_waits_for_an_agents_job() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&[]);
    let id = client.start(&format!("{SAY} ready; {WAIT}"));
    assert_eq!(scratch.spawn(&["tail", "-f", &id]).line(), "ready");
    assert_has(&scratch.cli(&["ls"]).success(), &[&id, "running", "test-client"]);

    let waiting = scratch.spawn(&["wait", &id]);
    scratch.cli(&["kill", &id, "--reason", "enough"]).success();
    let waited = waiting.finish();
    assert!(waited.code != Some(0) && waited.stdout.contains("killed"), "{waited:?}");
    assert_has(&client.finish(&id), &["ready", "enough"]);
    assert_eq!(scratch.cli(&["wait", &client.start("exit 7")]).code, Some(7));
}

/// The descendant holds a lock for as long as it lives.
#[cfg(windows)]
#[test]
fn no_descendant_outlives_a_kill_or_its_host() {
    use crate::support::{Client, eventually};

    let endings: [fn(&mut Client, &str); 3] = [
        |client, id| drop(client.call("job_kill", json!({ "job_id": id }))),
        |client, _| drop(client.process.child.stdin.take()),
        |client, _| client.process.child.kill().unwrap(),
    ];
    for end in endings {
        let scratch = Scratch::new();
        let mut client = scratch.mcp(&[]);
        let id = client.start("spawn hold lock; sleep");
        eventually("the descendant to start", || fs::metadata(scratch.path("lock.held")).ok());
        let lock = fs::File::open(scratch.path("lock")).unwrap();
        assert!(lock.try_lock().is_err());
        end(&mut client, &id);
        eventually("the descendant to end", || lock.try_lock().ok());
    }
}

#[test]
fn a_hook_in_a_shell_wakes_its_own_client() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&[]);
    let [shell, flag] = if cfg!(windows) { ["cmd", "/c"] } else { ["sh", "-c"] };
    let mut hook = scratch.program(shell);
    let mut hook = Process::spawn(hook.args([flag, "jobhost hook turn-end --wait"]));
    let id = client.start(WAIT);
    scratch.open_gate();
    hook.child.stdin.take().unwrap().write_all(b"{}").unwrap();
    let woken = hook.finish();
    assert_eq!(woken.code, Some(2), "{woken:?}");
    assert_has(&woken.stderr, &[&format!("background job {id} ")]);
}

#[cfg(windows)]
#[test]
fn a_batch_file_carries_a_wake_whatever_the_label_holds() {
    let scratch = Scratch::new();
    scratch.write("wake.cmd", "@echo %1 >\"%~dp0woken\"\r\n");
    let wake = scratch.path("wake.cmd");
    let mut client = scratch.mcp(&["--wake-command", wake.to_str().unwrap(), "{message}"]);
    let id = client.start("wait gate; say 100% & more");
    scratch.cli(&["hook", "turn-end"]).success();
    scratch.open_gate();
    let read = || fs::read(scratch.path("woken")).ok().filter(|text| text.ends_with(b"\n"));
    let woken = crate::support::eventually("a wake", read);
    assert_has(&String::from_utf8_lossy(&woken), &[&id, "& more"]);
}

/// The agent is another host, and the prompt is a request for it.
#[test]
fn an_agent_program_gets_its_prompt_and_gives_its_answer() {
    let scratch = Scratch::new();
    scratch.write("config.toml", &format!("agent_command = ['{}', 'mcp']", jobhost().display()));
    let mut client = scratch.mcp(&["--config", "config.toml"]);
    let prompt = format!("{}\n", json!({ "jsonrpc": "2.0", "id": "héllo", "method": "ping" }));
    let answer = client.call("subagent", json!({ "description": "ping", "prompt": prompt }));
    assert_has(&answer, &["héllo", "result", "[status: completed]"]);
}

#[test]
fn setup_records_a_program_that_runs_and_can_be_undone() {
    let scratch = Scratch::new();
    // With only the stand-in shell on the PATH, a real agent is not asked to do it.
    let path = jobhost().with_file_name("examples");
    let cli = |args: &[&str]| Process::spawn(scratch.command(args).env("PATH", &path)).finish();
    let read = |name| serde_json::from_slice::<Value>(&fs::read(scratch.path(name)).unwrap());
    cli(&["setup", "claude"]).success();
    assert_has(&cli(&["setup", "claude"]).success(), &["nothing changed"]);
    assert_has(&cli(&["doctor"]).success(), &["through hooks"]);

    let server = read(".claude.json").unwrap()["mcpServers"]["jobs"]["command"].take();
    let hook = read(".claude/settings.json").unwrap()["hooks"]["Stop"][0]["hooks"][0].take();
    let hook = shlex::split(hook["command"].as_str().unwrap()).unwrap().remove(0);
    for program in [server.as_str().unwrap(), &hook] {
        assert!(Command::new(program).arg("--version").output().unwrap().status.success());
    }

    cli(&["setup", "claude", "--remove"]).success();
    assert_eq!(read(".claude/settings.json").unwrap(), json!({}));
    assert!(!scratch.path(".local/share/jobhost").exists());
}

#[cfg(not(target_os = "linux"))]
#[test]
fn no_command_runs_if_our_own_sandbox_is_asked_for() {
    let scratch = Scratch::new();
    scratch.write("config.toml", "sandbox = 'workspace'");
    let mut client = scratch.mcp(&["--config", "config.toml"]);
    let refusal = client.attempt(SHELL, json!({ "command": "exit 0" })).unwrap_err();
    assert_has(&refusal, &["needs Linux"]);
}

#[cfg(windows)]
#[test]
fn what_windows_lacks_is_refused_or_not_offered() {
    let scratch = Scratch::new();
    let lacking: [&[&str]; 4] = [
        &["mcp", "--session", "s"],
        &["end", "s"],
        &["attach", "pwsh-1"],
        &["mcp", "--temporal", "127.0.0.1:1"],
    ];
    for args in lacking {
        assert_has(&scratch.cli(args).failure(), &["not offered on Windows"]);
    }

    let mut client = scratch.mcp(&[]);
    let id = client.request("tools/list", json!({}));
    let tools = client.response(id).to_string();
    assert!(tools.contains(r#""name":"pwsh""#) && !tools.contains("terminal_open"), "{tools}");
}
