//! What every command shares: help, completions, settings and logs.

use std::fs::{self, File};
use std::process::Command;

use serde_json::json;

use crate::support::{Client, Scratch};

#[test]
fn tells_its_version() {
    let expected = format!("jobhost {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(Scratch::new().cli(&["--version"]).success(), expected);
}

#[test]
fn a_mistyped_command_never_exits_with_the_code_that_blocks_a_prompt() {
    let scratch = Scratch::new();
    for mistyped in [&["hook", "turn-strat"][..], &["hok", "turn-start"], &["hook"]] {
        assert_eq!(scratch.spawn(mistyped).wait().code(), Some(1), "{mistyped:?}");
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let script = Scratch::new().cli(&["completions", "bash"]).success();
    let complete = |words: &str| {
        let ask = format!(
            "COMP_WORDS=(jobhost {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _jobhost jobhost ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[*]}}"
        );
        let output = Command::new("bash").args(["-c", &(script.clone() + &ask)]).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!([complete("ta"), complete("ls --j")], ["tail\n", "--json\n"]);
}

#[test]
fn a_wrong_setting_is_named_with_its_file_and_line_and_nothing_runs() {
    let scratch = Scratch::new();
    scratch.write("my.toml", "kill_grace_ms = 1\nretain_byte = 5\n");
    let complaint = scratch.cli(&["run", "--config", "my.toml", ">ran"]).failure();
    assert!(complaint.contains("my.toml: line 2: unknown key \"retain_byte\""), "{complaint}");
    assert!(!scratch.path("ran").exists());
}

#[test]
fn the_default_config_file_is_read_by_hosts_unless_another_is_given() {
    let scratch = Scratch::new();
    fs::create_dir_all(scratch.path(".config/jobhost")).unwrap();
    scratch.write(".config/jobhost/config.toml", "retain_byte = 5\n");
    scratch.write("other.toml", "");
    let complaint = scratch.cli(&["run", "true"]).failure();
    assert!(complaint.contains(".config/jobhost/config.toml: line 1"), "{complaint}");
    scratch.cli(&["run", "--config", "other.toml", "true"]).success();
    scratch.cli(&["ls"]).success();
}

#[test]
fn logs_tell_of_jobs_and_never_hold_what_the_model_sent() {
    let scratch = Scratch::new();
    let log = File::create(scratch.path("log")).unwrap();
    let mut host = Client::connect(scratch.command(&["mcp", "--log", "trace"]).stderr(log));
    host.call("bash", json!({ "command": "echo hunter2" }));
    host.process.finish().success();
    let log = fs::read_to_string(scratch.path("log")).unwrap();
    assert!(
        log.contains("job ended id=bash-1 status=completed") && !log.contains("hunter2"),
        "{log}"
    );
}

#[test]
#[cfg(not(feature = "temporal"))]
fn a_build_without_temporal_says_how_to_get_it() {
    let complaint = Scratch::new().cli(&["mcp", "--temporal", "127.0.0.1:1"]).failure();
    assert!(complaint.contains("--features temporal"), "{complaint}");
}
