//! Starts a command whose streams the caller handles.

use std::fs::File;
use std::io::{self, Seek, Write};

use crate::platform::Stdin;
use crate::{Capture, Command, Launcher, Tree};

/// The streams of [`Launcher::spawn_piped`].
#[derive(Debug)]
pub struct Pipes {
    /// An [`AsyncWrite`](tokio::io::AsyncWrite). Drop it to end the command's input.
    pub stdin: Stdin,
    /// The command's standard output.
    pub stdout: Capture,
    /// The command's standard error.
    pub stderr: Capture,
}

impl Launcher {
    /// Starts a command, with stdout and stderr on one pipe to keep their order.
    ///
    /// It gets its own session, no terminal, default signal handling and no other descriptors but,
    /// on macOS, one that marks it. On Windows it gets a hidden console of its own, and no other
    /// handles.
    pub async fn spawn(&self, command: Command) -> io::Result<(Tree, Capture)> {
        self.start(command).await
    }

    /// As [`spawn`](Self::spawn), with a pipe for each of the three streams.
    pub async fn spawn_piped(&self, command: Command) -> io::Result<(Tree, Pipes)> {
        self.start_piped(command).await
    }
}

/// A file and no pipe, so that nobody has to stay and feed it.
pub(crate) fn input_file(bytes: &[u8]) -> io::Result<File> {
    let write = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytes)?;
        file.rewind().map(|()| file)
    };
    write()
        .map_err(|error| io::Error::new(error.kind(), format!("cannot store its input: {error}")))
}
