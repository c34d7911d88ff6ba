//! A child process that never outlives its test, nor hangs it.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};

use super::{PATIENCE, eventually};

pub(crate) struct Process {
    pub(crate) child: Child,
    lines: Option<Receiver<String>>,
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) code: Option<i32>,
    /// Without the lines that were already read.
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        command.spawn().unwrap().into()
    }

    #[cfg(unix)]
    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// The next line of stdout. Until the first call, nothing reads the pipe.
    #[track_caller]
    pub(crate) fn line(&mut self) -> String {
        let lines = self.lines.get_or_insert_with(|| {
            let (sender, lines) = mpsc::channel();
            let stdout = BufReader::new(self.child.stdout.take().unwrap());
            thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.ok()?).ok()));
            lines
        });
        lines.recv_timeout(PATIENCE).expect("another line on stdout")
    }

    #[track_caller]
    pub(crate) fn wait(&mut self) -> ExitStatus {
        eventually("jobhost to exit", || self.child.try_wait().unwrap())
    }

    /// Ends its input, and collects its output.
    #[track_caller]
    pub(crate) fn finish(mut self) -> Finished {
        drop(self.child.stdin.take());
        let (stdout, stderr) =
            (collect(self.child.stdout.take()), collect(self.child.stderr.take()));
        let code = self.wait().code();
        let lines = self.lines.take().into_iter().flatten().map(|line| line + "\n");
        let stdout = lines.chain(stdout.join()).collect();
        Finished { code, stdout, stderr: stderr.join().unwrap() }
    }
}

impl From<Child> for Process {
    fn from(child: Child) -> Self {
        Self { child, lines: None }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl Finished {
    /// The output of a command that must have succeeded.
    #[track_caller]
    pub(crate) fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    /// The complaint of a command that must have failed.
    #[track_caller]
    pub(crate) fn failure(self) -> String {
        assert_eq!(self.code, Some(1), "{self:?}");
        self.stderr
    }
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> JoinHandle<String> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            pipe.read_to_end(&mut bytes).unwrap();
        }
        String::from_utf8_lossy(&bytes).into_owned()
    })
}
