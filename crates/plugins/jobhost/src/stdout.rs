//! Standard output, whose reader may leave at any time.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

pub(crate) fn print(bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes.as_ref())?;
    stdout.flush()
}

/// Its width in columns, if it is a terminal.
pub(crate) fn width() -> Option<usize> {
    console::Term::stdout().size_checked().map(|(_rows, columns)| columns.into())
}

/// Resolves when the reader of a pipe has left, even if nothing is being written.
#[cfg(target_os = "linux")]
pub(crate) async fn closed() {
    use std::os::fd::AsFd;

    use tokio::io::Interest;
    use tokio::net::unix::pipe;

    // Unchecked, because the check would make the descriptor non-blocking for everyone.
    match io::stdout().as_fd().try_clone_to_owned().and_then(pipe::Sender::from_owned_fd_unchecked)
    {
        Ok(pipe) => drop(pipe.ready(Interest::ERROR).await),
        Err(_is_a_file) => std::future::pending().await,
    }
}

/// Other systems tell at the next write.
#[cfg(not(target_os = "linux"))]
pub(crate) async fn closed() {
    std::future::pending().await
}

pub(crate) fn is_closed(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// A reader that has seen enough, as `head` has, is no failure.
pub(crate) fn unless_closed(printed: Result<()>) -> Result<ExitCode> {
    match printed {
        Err(error) if !is_closed(&error) => Err(error),
        _ => Ok(ExitCode::SUCCESS),
    }
}
