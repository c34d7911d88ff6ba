//! What is particular to Windows.

use std::fs;
use std::process::Command;

use jobs_process::{Config, Confinement, Launcher, Program};
use tempfile::TempDir;
use tool_jobs::Tool;
use tool_shell::Shell;

use crate::streams::AWKWARD;
use crate::support::*;

fn install(dir: &TempDir, files: &[&str]) {
    for file in files.iter().map(|file| dir.path().join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::copy(PUPPET, file).unwrap();
    }
}

/// Reruns the test where only these directories have programs.
fn rerun_with_path(dir: &TempDir, path: &[&str]) -> Command {
    let path = std::env::join_paths(path.iter().map(|entry| dir.path().join(entry))).unwrap();
    let mut command = rerun_in(dir);
    command.env_remove("PATHEXT").env("PATH", path);
    command.env("ProgramFiles", dir.path()).env("LOCALAPPDATA", dir.path());
    command
}

fn assert_passes(command: &mut Command) {
    assert_has(&String::from_utf8_lossy(&command.output().unwrap().stdout), &["ok. 1 passed"]);
}

/// As npm installs one: beside it is a script for `sh`, with no extension.
fn shim() -> (TempDir, impl Fn(&[&str]) -> Program) {
    let dir = TempDir::with_prefix("a b & (c) ").unwrap();
    install(&dir, &["node.exe"]);
    fs::write(dir.path().join("agent"), "#!/bin/sh\n").unwrap();
    fs::write(dir.path().join("agent.cmd"), "@ECHO off\r\n\"%~dp0node.exe\" %*\r\n").unwrap();
    let path = dir.path().to_owned();
    (dir, move |args: &[&str]| Program::new(["agent"].iter().chain(args)).env("Path", &path))
}

#[tokio::test]
async fn a_cmd_shim_is_found_and_gets_its_input() {
    let (_dir, agent) = shim();
    assert_eq!(output_of(agent(&["cat"]).input("a task")).await.unwrap(), "a task");
}

#[tokio::test]
async fn a_batch_file_is_told_to_run_no_program_from_the_working_directory() {
    let dir = TempDir::new().unwrap();
    let file = dir.path().join("ask.cmd");
    fs::write(&file, "@ECHO %NoDefaultCurrentDirectoryInExePath%\r\n").unwrap();
    assert_eq!(output_of(Program::new([file])).await.unwrap().trim(), "1");
}

#[tokio::test]
async fn arguments_pass_through_a_cmd_shim_as_text() {
    let (_dir, agent) = shim();
    let args = Vec::from_iter(AWKWARD.into_iter().filter(|arg| !arg.contains('%')));
    let output = output_of(agent(&[&["args"], &args[..]].concat())).await.unwrap();
    assert_eq!(output, format!("{args:?}\n"));
}

#[tokio::test]
async fn what_a_command_line_cannot_carry_is_refused() {
    let (_dir, agent) = shim();
    let cases = [
        (agent(&["a\nb"]), "line break"),
        (agent(&["%PATH%"]), "a %"),
        (agent(&[&"x".repeat(9_000)]), "over the limit of 8000"),
        (Program::new([PUPPET, &"x".repeat(33_000)]), "over the limit of 32766"),
        (Program::new([PUPPET, "say a\0b"]), "NUL"),
    ];
    for (program, cause) in cases {
        assert_has(&output_of(program).await.unwrap_err(), &[cause]);
    }
}

#[tokio::test]
async fn a_program_in_the_workdir_is_not_run_by_its_bare_name() {
    let dir = TempDir::new().unwrap();
    install(&dir, &["planted.exe"]);
    let run = |name| output_of(Program::new([name, "say ran"]).workdir(dir.path()));
    assert_has(&run("planted").await.unwrap_err(), &["not found"]);
    assert_eq!(run(r".\planted").await.unwrap(), "ran\n");
}

#[tokio::test]
async fn the_code_of_a_crash_is_in_hex_and_that_of_still_active_is_an_exit() {
    let host = Host::new().await;
    assert_has(&host.run("exit -1073741819").await, &["exit code: 0xC0000005"]);
    assert_has(&host.run("exit 259").await, &["completed, exit code: 259"]);
}

#[tokio::test]
async fn the_case_of_a_variable_does_not_matter() {
    if rerun_dir().is_none() {
        let variables = ["Kept_Token", "Lost_Token", "Barred", "Term", "ColorTerm", "Pager"];
        let dir = TempDir::new().unwrap();
        return assert_passes(rerun_in(&dir).envs(variables.map(|name| (name, "host's"))));
    }
    let host = Host::with(|config| {
        config.pass_env = vec!["kept_*".into(), "pager".into()];
        config.withhold_env = vec!["barRED".into()];
    })
    .await;
    let script = "env KEPT_TOKEN; env LOST_TOKEN; env BARRED; env TERM; env COLORTERM; env PAGER";
    assert_eq!(
        host.run(script).await,
        format!("host's\nunset\nunset\ndumb\nunset\nhost's\n{SUCCESS}")
    );
}

#[tokio::test]
async fn a_confined_command_is_refused() {
    let launcher = Launcher::new(Config::default());
    let mut command = launcher.prepare_unreviewed(Program::new([PUPPET])).unwrap();
    command.confinement = Some(Confinement::new("any"));
    assert_has(&launcher.spawn(command).await.unwrap_err().to_string(), &["cannot be confined"]);
}

#[test]
fn the_bash_that_starts_wsl_is_not_offered() {
    if rerun_dir().is_none() {
        let dir = TempDir::new().unwrap();
        install(&dir, &["System32/bash.exe"]);
        return assert_passes(&mut rerun_with_path(&dir, &["System32"]));
    }
    assert!(Shell::installed(&Launcher::new(Config::default())).is_empty());
}

#[tokio::test]
async fn each_shell_gets_any_script_intact() {
    if rerun_dir().is_none() {
        let dir = TempDir::new().unwrap();
        install(&dir, &["ps/pwsh.exe", "My Git/cmd/git.exe", "My Git/bin/bash.exe"]);
        fs::create_dir(dir.path().join("System32")).unwrap();
        fs::write(dir.path().join("System32/bash.exe"), "not this one").unwrap();
        return assert_passes(&mut rerun_with_path(&dir, &["System32", "ps", "My Git/cmd"]));
    }
    let shells = Shell::installed(&Launcher::new(Config::default()));
    assert_eq!(Vec::from_iter(shells.iter().map(Tool::name)), ["pwsh", "bash"]);
    let awkward = AWKWARD.join("\r\n");
    for shell in shells {
        let host = Host::of(shell).await;
        for text in [awkward.clone(), awkward.repeat(1_000_000 / awkward.len())] {
            assert_has(&host.run(&format!("save {text}")).await, &[SUCCESS]);
            assert!(fs::read_to_string(host.path("saved")).unwrap() == text);
        }
    }
}
