//! Starts commands, each under a supervisor.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{Mode, OFlags};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use tokio::net::unix::pipe;

use crate::pool::MAX_IDLE_SUPERVISORS;
use crate::streams::input_file;
use crate::supervised::Hold;
use crate::system::MARK;
use crate::tree::Terms;
use crate::variables::Variables;
use crate::wire::{self, Order, Report, Run, Streams};
use crate::{Capture, Command, Launcher, Mask, Pipes, Tree, pty};

/// Enough for every idle supervisor and the forker to have been killed at once.
const MAX_LAUNCH_RETRIES: usize = MAX_IDLE_SUPERVISORS + 1;
/// The rows and columns that a line-buffered command finds. Some programs cut lines to the width,
/// and some clear the screen with a blank line for each row.
const OUTLET_SIZE: (u16, u16) = (24, 200);

pub(crate) type Stdin = pipe::Sender;

impl Launcher {
    pub(crate) async fn start(&self, command: Command) -> io::Result<(Tree, Capture)> {
        let (reader, writer) = outlet(&command)?;
        let capture = Capture::new(reader, Mask::of(&command.env))?;
        let fds = [writer.as_fd(), capture.as_fd()];
        let tree = self.launch(command, Streams::Merged, &fds).await?;
        Ok((tree, capture.with_writer(writer)))
    }

    pub(crate) async fn start_piped(&self, command: Command) -> io::Result<(Tree, Pipes)> {
        let [(input, stdin), (stdout, output), (stderr, errors)] =
            [io::pipe()?, io::pipe()?, io::pipe()?];
        let pipes = Pipes {
            stdin: pipe::Sender::from_owned_fd(stdin.into())?,
            stdout: Capture::new(stdout.into(), Mask::of(&command.env))?,
            stderr: Capture::new(stderr.into(), Mask::of(&command.env))?,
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
        mut command: Command,
        streams: Streams,
        stream_fds: &[BorrowedFd<'_>],
    ) -> io::Result<Tree> {
        let terms = Terms::of(&command);
        let ruleset = command.confinement.as_ref().and_then(|rules| rules.ruleset.clone());
        let reads_a_file = matches!(streams, Streams::Merged | Streams::Spooled { .. });
        let input = command.for_host.input.as_deref().filter(|_| reads_a_file);
        let input = input.map(input_file).transpose()?;
        let first = [ruleset.as_ref().map(AsFd::as_fd), input.as_ref().map(AsFd::as_fd)];
        let fds = Vec::from_iter(first.into_iter().flatten().chain(stream_fds.iter().copied()));
        // The supervisor adds its own.
        command.env.remove(OsStr::new(MARK));
        let variables = Variables::new(&std::mem::take(&mut command.env))?;
        let (has_ruleset, has_input) = (ruleset.is_some(), input.is_some());
        let run = Run { command, variables, has_ruleset, has_input, streams };
        let frame = wire::encode(&[Order::Run(Box::new(run))])?;

        let _turn = self.pool.turn().await;
        let mut retries = 0..MAX_LAUNCH_RETRIES;
        loop {
            let mut link = self.pool.supervisor()?;
            link.send(&frame, &fds).await?;
            let (roots, report) = match link.receive().await {
                Some(Report::Roots(roots)) => (Some(roots), link.receive().await),
                report => (None, report),
            };
            let cause = match report {
                Some(Report::Started { pid }) => {
                    let hold = Hold::launched(self.pool.clone(), link, pid, roots);
                    return Ok(Tree::new(hold, terms));
                }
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
}

/// The reading and the writing end of a command's merged output.
pub(crate) fn outlet(command: &Command) -> io::Result<(OwnedFd, OwnedFd)> {
    if !command.for_host.is_line_buffered {
        return io::pipe().map(|(reader, writer)| (reader.into(), writer.into()));
    }
    let open = || {
        let (reader, slave, device) = pty::allocate(OUTLET_SIZE.0, OUTLET_SIZE.1)?;
        let mut settings = tcgetattr(&slave)?;
        settings.make_raw();
        tcsetattr(&slave, OptionalActions::Now, &settings)?;
        // Only for writing, so that a program which prompts on its stderr fails and does not wait.
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
        Ok((reader, rustix::fs::open(device, flags, Mode::empty())?))
    };
    open().map_err(|error: io::Error| {
        io::Error::new(error.kind(), format!("cannot allocate a terminal for its output: {error}"))
    })
}
