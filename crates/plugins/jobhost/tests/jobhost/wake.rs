//! Hooks and routes as processes. This test process plays the client that starts both.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Client, Process, Scratch, await_gone};

fn hook(scratch: &Scratch, args: &[&str], payload: Value) -> Process {
    let mut hook = Process::spawn(scratch.command(&["hook"]).args(args));
    hook.child.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
    hook
}

/// What the hook adds to the prompt.
fn prompt(scratch: &Scratch, text: &str) -> String {
    hook(scratch, &["turn-start"], json!({ "prompt": text })).finish().success()
}

fn wait_for_wake(scratch: &Scratch) -> Process {
    hook(scratch, &["turn-end", "--wait"], json!({}))
}

fn mcp_with(scratch: &Scratch, config: &str) -> Client {
    scratch.write("config.toml", config);
    scratch.mcp(&["--config", "config.toml"])
}

#[test]
fn a_waiting_hook_exits_with_2_and_the_notice_which_then_rides_once() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&[]);
    let job = client.leave_notice(&scratch);
    let woken = wait_for_wake(&scratch).finish();
    assert_eq!(woken.code, Some(2));
    assert!(woken.stderr.contains(&format!("background job {job} (bash: ")), "{woken:?}");
    assert_eq!((client.told(&job), client.told(&job)), (1, 1));
}

#[test]
fn only_a_person_s_prompt_counts_as_human() {
    let scratch = Scratch::new();
    let mut client = mcp_with(&scratch, "max_consecutive_wakes = 1");
    client.leave_notice(&scratch);
    let wake = wait_for_wake(&scratch).finish().stderr;
    let held_back = client.leave_notice(&scratch);

    assert_eq!(prompt(&scratch, &format!("Stop hook feedback: {wake}")), "");
    assert_eq!(prompt(&scratch, "<task-notification>done</task-notification>"), "");
    let from_subagent = json!({ "agent_id": "a", "prompt": "go on" });
    assert_eq!(hook(&scratch, &["turn-start"], from_subagent).finish().success(), "");
    assert!(prompt(&scratch, "go on").contains(&held_back));

    let next = client.leave_notice(&scratch);
    assert!(wait_for_wake(&scratch).finish().stderr.contains(&next));
}

#[test]
fn a_waiting_hook_ends_quietly_with_its_host_or_with_none() {
    let scratch = Scratch::new();
    wait_for_wake(&scratch).finish().success();
    let mut client = scratch.mcp(&[]);
    let waiting = wait_for_wake(&scratch);
    client.call("job_list", json!({}));
    client.process.signal(Signal::KILL);
    assert_eq!(waiting.finish().success(), "");
}

#[test]
fn hooks_find_their_host_through_wrappers_and_leave_other_clients_alone() {
    let scratch = Scratch::new();
    let through = |script: &str| {
        let jobhost = scratch.command(&[]);
        let mut shell = Command::new("bash");
        shell.args(["-c", script]).arg(jobhost.get_program());
        shell.envs(jobhost.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.current_dir(scratch.path("")).stdin(Stdio::piped()).stdout(Stdio::piped());
        shell
    };
    // The pipe makes this shell a client in its own right.
    let mut neighbour = Client::connect(&mut through(r#"cat | "$0" mcp"#));
    neighbour.leave_notice(&scratch);
    assert_eq!(prompt(&scratch, "hello"), "");

    let mut ours = Client::connect(&mut through(r#""$0" mcp; exit"#));
    let job = ours.leave_notice(&scratch);
    let run = |script| Process::spawn(&mut through(script)).finish().success();
    assert_eq!(run(r#"echo hello | "$0" hook prompt"#), "", "a nested client has no host");
    assert!(run(r#""$0" hook prompt; exit"#).contains(&job));
}

#[test]
fn the_wake_command_gets_text_as_whole_arguments_and_leaves_no_orphan() {
    let scratch = Scratch::new();
    let script = r#"cd; perl -MPOSIX -e 'setsid; exec @ARGV' sleep 60 & echo $! >orphan; printf '%s\n' "$@" >args; echo $$ >done"#;
    let argv = ["--wake-command", "bash", "-c", script, "wake", "{conversation}", "{message}"];
    let mut client = scratch.mcp(&argv);
    prompt(&scratch, "hello");
    let command = "# '\" $(touch injected) {conversation}\ntrue";
    let arguments = json!({ "command": command, "run_in_background": true });
    let call = json!({ "name": "bash", "arguments": arguments, "_meta": { "threadId": "t1" } });
    let id = client.request("tools/call", call);
    client.response(id);
    hook(&scratch, &["turn-end"], json!({ "session_id": "t1" })).finish().success();

    scratch.pid("done");
    let args = fs::read_to_string(scratch.path("args")).unwrap();
    let [conversation, message] = args.lines().collect::<Vec<_>>()[..] else { panic!("{args}") };
    assert_eq!(conversation, "t1");
    assert!(message.contains("(bash: # '\" $(touch injected) {conversation} true)"), "{message}");
    assert!(!scratch.path("injected").exists());
    await_gone(scratch.pid("orphan"));
}

#[test]
fn a_failed_wake_command_loses_nothing() {
    for argv in [json!(["no-such-program"]), json!(["false"]), json!(["true", "{conversation}"])] {
        let scratch = Scratch::new();
        let mut client = mcp_with(&scratch, &format!("wake_command = {argv}"));
        let job = client.leave_notice(&scratch);
        assert!(prompt(&scratch, "hello").contains(&job));
        assert_eq!(client.told(&job), 1);
    }
}

#[test]
fn a_hung_wake_command_holds_up_no_call_and_ends_with_the_host() {
    let scratch = Scratch::new();
    let config = "wake_command = ['bash', '-c', 'echo $$ >~/waking; exec sleep 60']";
    let mut client = mcp_with(&scratch, config);
    let job = client.leave_notice(&scratch);
    let waking = scratch.pid("waking");
    assert_eq!(client.told(&job), 1);
    client.process.finish().success();
    await_gone(waking);
}

#[test]
fn the_wake_command_runs_after_the_host_s_directory_is_gone() {
    let scratch = Scratch::new();
    let work = scratch.path("work");
    fs::create_dir(&work).unwrap();
    let mut command = scratch.command(&["mcp", "--wake-command", "sh", "-c", "echo $$ >~/woken"]);
    let mut client = Client::connect(command.current_dir(&work));
    client.start("rmdir \"$PWD\"; sleep 0.2");
    scratch.pid("woken");
    assert!(!work.exists());
}

#[test]
fn a_hook_that_stands_by_carries_the_wake_once_claude_code_says_that_it_is_idle() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&[]);
    let status = format!(".claude/sessions/{}.json", std::process::id());
    fs::create_dir_all(scratch.path(".claude/sessions")).unwrap();
    scratch.write(&status, r#"{"status":"busy"}"#);
    prompt(&scratch, "hello");
    let standing_by = hook(&scratch, &["stand-by"], json!({}));
    let job = client.leave_notice(&scratch);
    scratch.write(&status, r#"{"status":"idle"}"#);
    let woken = standing_by.finish();
    assert!(woken.code == Some(2) && woken.stderr.contains(&job), "{woken:?}");
}

#[test]
fn a_hook_that_stands_by_ends_a_turn_of_codex_s_that_failed_but_not_one_that_was_interrupted() {
    let scratch = Scratch::new();
    let mut client = scratch.mcp(&["--wake-command", "sh", "-c", "echo $$ >~/woken"]);
    let stand_by = |ending: &str| {
        let event = json!({ "payload": { "type": ending, "turn_id": "t" } });
        scratch.write("transcript", &format!("{{}}\n{event}\n"));
        let payload = json!({ "turn_id": "t", "transcript_path": scratch.path("transcript") });
        hook(&scratch, &["stand-by"], payload).finish().success();
    };
    prompt(&scratch, "hello");
    let job = client.leave_notice(&scratch);
    stand_by("turn_aborted");
    assert!(prompt(&scratch, "go on").contains(&job) && !scratch.path("woken").exists());
    client.leave_notice(&scratch);
    stand_by("task_complete");
    scratch.pid("woken");
}
