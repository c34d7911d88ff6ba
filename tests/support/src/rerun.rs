//! Runs the current test again in another process, to play a part or to have a process to itself.

use std::process::Command;
use std::{env, thread};

const MARKER: &str = "SHELL_TEST_RERUN";

/// Whether this process is the one that [`rerun_line`] starts.
pub fn is_rerun() -> bool {
    env::var_os(MARKER).is_some()
}

/// A bash command that runs the current test, in which [`is_rerun`] is then true.
pub fn rerun_line() -> String {
    let executable = env::current_exe().unwrap().display().to_string().replace('\'', r"'\''");
    let test = thread::current().name().unwrap().to_owned();
    format!("env {MARKER}=1 '{executable}' --include-ignored --exact {test}")
}

/// Reruns the test after `prefix`, a start of a bash command. It returns false in the rerun.
pub fn passed_in_own_process(prefix: &str) -> bool {
    if is_rerun() {
        return false;
    }
    let line = format!("exec 2>&1; {prefix} {}", rerun_line());
    let output = Command::new("bash").args(["--norc", "-c", &line]).output().unwrap();
    let output = String::from_utf8_lossy(&output.stdout);
    assert!(output.contains("ok. 1 passed"), "{output}");
    true
}
