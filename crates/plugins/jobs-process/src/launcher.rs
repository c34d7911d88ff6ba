//! Starts commands, each under a supervisor.

use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Child;
use std::sync::Arc;
use std::{env, fmt, io};

use jobs::BoxError;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};
use tokio::net::unix::pipe;

use crate::link::Link;
use crate::wire::{self, Order, Report, Streams};
use crate::{Capture, Command, CommandHook, Proposal, Tree, environment, helper};

/// Supervisors kept for the next commands, which then need no fork.
const MAX_IDLE_SUPERVISORS: usize = 2;
/// Enough for every idle supervisor and the forker to have been killed at once.
const MAX_LAUNCH_RETRIES: usize = MAX_IDLE_SUPERVISORS + 1;

/// What all commands of a [`Launcher`] have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// How long a stop waits between `TERM` and `KILL`. Default 3,000.
    pub kill_grace_ms: u64,
    /// Variables that commands get even if they look like credentials. A last `*` matches any ending.
    pub pass_env: Vec<String>,
    /// More variables to withhold, in the same form. `pass_env` wins.
    pub withhold_env: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self { kill_grace_ms: 3000, pass_env: Vec::new(), withhold_env: Vec::new() }
    }
}

/// Starts commands. Clones share their helper processes, which start with the first command and end
/// after the last clone and the last [`Tree`] are dropped.
#[derive(Clone)]
pub struct Launcher {
    config: Arc<Config>,
    hook: Option<Arc<dyn CommandHook>>,
    helpers: Arc<Mutex<Helpers>>,
    /// The host's directory is lost for good once it is deleted, but its path can be made anew.
    first_directory: Option<Arc<Path>>,
}

/// The streams of [`Launcher::spawn_piped`].
#[derive(Debug)]
pub struct Pipes {
    /// Drop it to end the command's input.
    pub stdin: pipe::Sender,
    /// The command's standard output.
    pub stdout: Capture,
    /// The command's standard error.
    pub stderr: Capture,
}

impl Launcher {
    /// This starts no process yet.
    pub fn new(config: Config) -> Self {
        let first_directory = env::current_dir().ok().map(Arc::from);
        Self { config: Arc::new(config), hook: None, helpers: Arc::default(), first_directory }
    }

    /// Has `hook` [review](Self::review) what models ask for.
    pub fn with_hook(self, hook: impl CommandHook) -> Self {
        Self { hook: Some(Arc::new(hook)), ..self }
    }

    /// The same launcher, with another [`Config::pass_env`].
    pub fn with_pass_env(self, pass_env: Vec<String>) -> Self {
        Self { config: Arc::new(Config { pass_env, ..Config::clone(&self.config) }), ..self }
    }

    /// A command with the host's environment, less its credentials. `workdir` resolves against the
    /// host's directory, and must be one that can be entered.
    pub fn command(
        &self,
        program: impl Into<OsString>,
        workdir: Option<&Path>,
    ) -> io::Result<Command> {
        let refuse = |workdir: &Path, error: io::Error| {
            io::Error::new(error.kind(), format!("cannot use workdir {workdir:?}: {error}"))
        };
        let given = workdir.unwrap_or(Path::new("."));
        let workdir = std::path::absolute(given).or_else(|error| {
            let first = self.first_directory.as_ref().ok_or_else(|| refuse(given, error))?;
            std::path::absolute(first.join(given))
        })?;
        // The last `.` makes this fail for a file, and for a directory that cannot be entered.
        workdir.join(".").metadata().map_err(|error| refuse(&workdir, error))?;
        Ok(Command {
            program: program.into(),
            args: Vec::new(),
            env: environment::inherited(&self.config.pass_env, &self.config.withhold_env),
            workdir,
            kill_grace_ms: self.config.kill_grace_ms,
        })
    }

    /// Asks the hook, if there is one. Every tool does this before it acts for a model.
    pub async fn review(&self, proposal: Proposal<'_>) -> Result<(), BoxError> {
        let Some(hook) = &self.hook else { return Ok(()) };
        hook.review(proposal)
            .await
            .map_err(|error| format!("the command was refused: {error}").into())
    }

    /// Starts a command with empty input, and with stdout and stderr on one pipe to keep their order.
    ///
    /// It gets its own session, no terminal, default signal handling and no other descriptors.
    pub async fn spawn(&self, command: Command) -> io::Result<(Tree, Capture)> {
        let (reader, writer) = io::pipe()?;
        let capture = Capture::new(reader.into())?;
        let tree =
            self.launch(command, Streams::Merged, &[writer.as_fd(), capture.as_fd()]).await?;
        Ok((tree, capture))
    }

    /// As [`spawn`](Self::spawn), with a pipe for each of the three streams.
    pub async fn spawn_piped(&self, command: Command) -> io::Result<(Tree, Pipes)> {
        let [(input, stdin), (stdout, output), (stderr, errors)] =
            [io::pipe()?, io::pipe()?, io::pipe()?];
        let pipes = Pipes {
            stdin: pipe::Sender::from_owned_fd(stdin.into())?,
            stdout: Capture::new(stdout.into())?,
            stderr: Capture::new(stderr.into())?,
        };
        let fds = [
            input.as_fd(),
            output.as_fd(),
            errors.as_fd(),
            pipes.stdout.as_fd(),
            pipes.stderr.as_fd(),
        ];
        let tree = self.launch(command, Streams::Separate, &fds).await?;
        Ok((tree, pipes))
    }

    pub(crate) async fn launch(
        &self,
        command: Command,
        streams: Streams,
        fds: &[BorrowedFd<'_>],
    ) -> io::Result<Tree> {
        let frame = wire::encode(&[Order::Run(command, streams)])?;
        let mut retries = 0..MAX_LAUNCH_RETRIES;
        loop {
            let mut link = Link::new(self.helpers.lock().supervisor()?)?;
            link.send(&frame, fds).await?;
            let cause = match link.receive().await {
                Some(Report::Started { pid }) => return Ok(Tree::new(self.clone(), link, pid)),
                Some(Report::NotStarted(cause)) => return Err(io::Error::other(cause)),
                Some(Report::Gone(Err(trouble))) => trouble.to_string(),
                _ => "the command's supervisor ended as it was starting".to_owned(),
            };
            // A helper that was killed before it read the order has not run it, so another can.
            if retries.next().is_none() || !link.closed_unread().await {
                return Err(io::Error::other(cause));
            }
        }
    }

    /// Takes back a supervisor whose tree is gone.
    pub(crate) fn recycle(&self, link: Link) {
        let mut helpers = self.helpers.lock();
        if helpers.idle.len() < MAX_IDLE_SUPERVISORS {
            helpers.idle.extend(link.into_socket());
        }
    }

    /// A command can suspend the helpers. The forker resumes the supervisors, and this the forker.
    pub(crate) fn resume_helpers(&self) {
        if let Some(forker) = &mut self.helpers.lock().forker {
            forker.resume();
        }
    }
}

impl fmt::Debug for Launcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launcher").field("config", &self.config).finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Helpers {
    forker: Option<Forker>,
    idle: Vec<UnixStream>,
}

impl Helpers {
    /// An idle supervisor, or else a new one.
    fn supervisor(&mut self) -> io::Result<UnixStream> {
        self.forker.take_if(|forker| !forker.resume());
        if let Some(idle) = self.idle.pop() {
            return Ok(idle);
        }
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        // A forker that is dying has closed its socket, but cannot be reaped yet.
        if self.forker.as_ref().is_none_or(|forker| forker.fork(&theirs).is_err()) {
            self.forker.insert(Forker::start()?).fork(&theirs)?;
        }
        Ok(ours)
    }
}

struct Forker {
    socket: UnixStream,
    process: Option<Child>,
}

impl Forker {
    fn start() -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let process = helper::start(theirs).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot start the process supervisor: {error}"))
        })?;
        Ok(Self { socket, process: Some(process) })
    }

    fn fork(&self, link: &UnixStream) -> io::Result<usize> {
        wire::send_some(&self.socket, &wire::encode(&[()])?, &[link.as_fd()])
    }

    /// Returns whether it is still there. A child that is not reaped yet keeps its pid.
    fn resume(&mut self) -> bool {
        self.process.as_mut().is_some_and(|process| {
            matches!(process.try_wait(), Ok(None))
                && kill_process(Pid::from_child(process), Signal::CONT).is_ok()
        })
    }
}

impl Drop for Forker {
    fn drop(&mut self) {
        if self.resume()
            && let Some(mut process) = self.process.take()
        {
            // It ends only after its last tree, which must not block the caller.
            std::thread::Builder::new().spawn(move || process.wait()).ok();
        }
    }
}
