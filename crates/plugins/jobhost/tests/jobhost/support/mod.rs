//! A scratch home, the command line, and an MCP client.

mod client;
mod process;
#[cfg(unix)]
mod terminal;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

pub(crate) use jobs_test_support::{PATIENCE, found_blocking as eventually};
use tempfile::TempDir;

pub(crate) use self::client::Client;
pub(crate) use self::process::{Finished, Process};
#[cfg(unix)]
pub(crate) use self::terminal::Terminal;

/// Under Wine, cargo's path has no drive.
pub(crate) fn jobhost() -> PathBuf {
    std::path::absolute(env!("CARGO_BIN_EXE_jobhost")).unwrap()
}

/// The tool for this system's own shell.
pub(crate) const SHELL: &str = if cfg!(windows) { "pwsh" } else { "bash" };

/// A command that waits for [`Scratch::open_gate`], or for a minute.
pub(crate) const GATE: &str = "until [[ -e gate ]] || ((SECONDS > 60)); do sleep 0.02; done";

/// Sets the window title, resets the terminal, rings, reverses text, and forges a row.
pub(crate) const HOSTILE: &str = "a\x1b]0;title\x07b\x1bcc\u{9b}2Jd\x7fe\u{202e}f\nforged";

/// A home and working directory for one test, with a state directory of its own.
pub(crate) struct Scratch {
    root: TempDir,
    pub(crate) state_dir: PathBuf,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        let root = TempDir::new().unwrap();
        Self { state_dir: root.path().join("state"), root }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// Writes a file in the working directory, such as one for `--config`.
    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn open_gate(&self) {
        self.write("gate", "");
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(jobhost());
        command.args(args);
        command
    }

    /// A program in here, with a bare environment, `jobhost` on its PATH, and three pipes.
    pub(crate) fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root).env_clear();
        let mut path = vec![jobhost().with_file_name("")];
        path.extend(cfg!(windows).then(|| jobhost().with_file_name("examples")));
        path.extend(env::split_paths(&env::var_os("PATH").unwrap()));
        command.env("PATH", env::join_paths(path).unwrap()).env("HOME", self.root.path());
        if cfg!(windows) {
            let needed = ["SystemRoot", "PATHEXT", "TEMP", "TMP"];
            command.envs(needed.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
            command.env("USERPROFILE", self.root.path());
        }
        command.env("JOBHOST_STATE_DIR", &self.state_dir);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(&mut self.command(args))
    }

    /// Runs `jobhost ARGS` to its end.
    pub(crate) fn cli(&self, args: &[&str]) -> Finished {
        self.spawn(args).finish()
    }

    /// Starts `jobhost mcp ARGS`.
    pub(crate) fn mcp(&self, args: &[&str]) -> Client {
        Client::connect(self.command(&["mcp"]).args(args).stderr(Stdio::inherit()))
    }

    /// The pid that a job writes to this file, as with `echo $$ >pid`.
    pub(crate) fn pid(&self, name: &str) -> u32 {
        eventually("a pid file", || fs::read_to_string(self.path(name)).ok()?.trim().parse().ok())
    }
}

#[cfg(unix)]
#[track_caller]
pub(crate) fn await_gone(pid: u32) {
    let is_alive = || {
        cfg_select! {
            target_os = "linux" => jobs_test_support::is_alive(pid),
            _ => !jobs_process::OtherProcess(pid).arguments().is_empty(),
        }
    };
    eventually("a process to end", || (!is_alive()).then_some(()));
}

/// Nothing that makes [`HOSTILE`] so has come through.
#[track_caller]
pub(crate) fn assert_inert(text: &str) {
    for control in ["\x1b]", "\x07", "\x1bc", "\u{9b}", "\x7f"] {
        assert!(!text.contains(control), "{control:?} in {text:?}");
    }
}
