//! Starts commands, each in a job object.

use std::fs::File;
use std::io;
use std::os::windows::io::OwnedHandle;
use std::time::Duration;

use jobs::{Home, JobHandle};

use super::{Capture, Hold, pipe};
use crate::streams::input_file;
use crate::tree::Terms;
use crate::{Command, Launcher, Mask, Monitor, Pipes, Tree};

pub(crate) type Stdin = tokio::net::windows::named_pipe::NamedPipeServer;

/// There are no helper processes to keep.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pool {}

impl Launcher {
    pub(crate) async fn start(&self, command: Command) -> io::Result<(Tree, Capture)> {
        let input = command.for_host.input.as_deref().map_or_else(|| File::open("NUL"), input_file);
        let (capture, output) = Capture::new(Mask::of(&command.env))?;
        let streams = [input?.into(), output.try_clone()?, output];
        Ok((self.pool.launch(command, streams).await?, capture))
    }

    pub(crate) async fn start_piped(&self, command: Command) -> io::Result<(Tree, Pipes)> {
        let (stdin, input) = pipe::input().await?;
        let (stdout, output) = Capture::new(Mask::of(&command.env))?;
        let (stderr, errors) = Capture::new(Mask::of(&command.env))?;
        let tree = self.pool.launch(command, [input, output, errors]).await?;
        Ok((tree, Pipes { stdin, stdout, stderr }))
    }

    pub(crate) async fn spawn_job(
        &self,
        command: Command,
        home: Option<&Home>,
    ) -> io::Result<(Tree, Feed)> {
        if home.is_some() {
            return Err(cannot_last());
        }
        self.start(command).await.map(|(tree, capture)| (tree, Feed(capture)))
    }
}

impl Pool {
    async fn launch(&self, command: Command, streams: [OwnedHandle; 3]) -> io::Result<Tree> {
        if command.confinement.is_some() {
            return Err(unsupported("a command cannot be confined on Windows"));
        }
        // A virus scanner can hold up the creation of a process for seconds.
        let start = move || match Hold::start(&command, streams) {
            Ok(hold) => Ok(Tree::new(hold, Terms::of(&command))),
            Err(error) => {
                let cause = format!("cannot start {}: {error}", command.program.display());
                Err(io::Error::new(error.kind(), cause))
            }
        };
        tokio::task::spawn_blocking(start).await?
    }
}

impl Tree {
    pub(crate) fn reattach(
        _home: &Home,
        _offset: u64,
        _is_visit: bool,
        _terms: Terms,
    ) -> io::Result<(Self, Feed)> {
        Err(cannot_last())
    }
}

fn cannot_last() -> io::Error {
    unsupported("a command cannot outlive its host on Windows, so it cannot be in a named session")
}

fn unsupported(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, cause)
}

/// A command's output on its way into a job. No later host takes it up.
#[derive(Debug)]
pub(crate) struct Feed(Capture);

impl Feed {
    pub(crate) fn offset(&self) -> u64 {
        0
    }

    pub(crate) fn silence(&self) -> Duration {
        Duration::ZERO
    }

    /// Appends output to `job`, as in [`Capture::during`].
    pub(crate) async fn during<T>(
        &mut self,
        job: &JobHandle,
        monitor: &Monitor,
        event: impl Future<Output = T>,
    ) -> T {
        self.0.during(monitor.recorder(job), event).await
    }
}
