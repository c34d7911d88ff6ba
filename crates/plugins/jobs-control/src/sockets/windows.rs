//! Named pipes. A pipe has no place in a directory, so an empty file of the same name stands for it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use interprocess::os::windows::named_pipe::PipeListenerOptions;
use interprocess::os::windows::named_pipe::pipe_mode::Bytes;
use interprocess::os::windows::named_pipe::tokio::{DuplexPipeStream, PipeListener};
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use jobs_process::OtherProcess;
use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeClient};
use tokio_util::either::Either;
use widestring::U16CString;
use windows_sys::Win32::Foundation::{ERROR_PIPE_BUSY, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_DELETE_ON_CLOSE, FILE_SHARE_READ};

use super::{files_named_as_ours, new_path, pid_in_name};

const EXTENSION: &str = "pipe";
const BUFFER_BYTES: u32 = 64 * 1024;
const MAX_BUSY_PAUSE_MS: u64 = 10;

pub(crate) type Listener = PipeListener<Bytes, Bytes>;
pub(crate) type Stream = Either<DuplexPipeStream<Bytes>, NamedPipeClient>;

/// Nobody can remove the file while this holds it open. Windows removes it after that, even if the
/// host was killed.
#[derive(Debug)]
pub(crate) struct SocketFile {
    _open: File,
}

pub(crate) fn listen(state_dir: &Path) -> io::Result<(Listener, SocketFile)> {
    let user = OtherProcess::current().user();
    listen_for(&user.ok_or_else(|| io::Error::other("cannot tell who this user is"))?, state_dir)
}

fn listen_for(user: &str, state_dir: &Path) -> io::Result<(Listener, SocketFile)> {
    let path = new_path(state_dir, EXTENSION);
    // One entry, which gives that user all access, and none inherited.
    let access = U16CString::from_str_truncate(format!("D:P(A;;GA;;;{user})"));
    // This fails if the name is taken.
    let listener = PipeListenerOptions::new()
        .path(pipe_name(&path).as_path())
        .security_descriptor(Some(SecurityDescriptor::deserialize(&access)?))
        .accept_remote(false)
        .input_buffer_size_hint(BUFFER_BYTES)
        .output_buffer_size_hint(BUFFER_BYTES)
        .create_tokio_duplex()?;
    let mut options = File::options();
    options.share_mode(FILE_SHARE_READ).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    Ok((listener, SocketFile { _open: options.write(true).create_new(true).open(path)? }))
}

/// Windows has turned other users away already.
pub(crate) async fn accept(listener: &Listener) -> io::Result<Stream> {
    listener.accept().await.map(Either::Left)
}

/// Windows queues no connections, so this waits while the host is taking another. tokio's client
/// does not let the other end act in our name.
pub(crate) async fn connect(socket: &Path) -> io::Result<Stream> {
    // Once its host has ended, anyone can take a pipe's name.
    while is_held(socket) {
        match ClientOptions::new().open(pipe_name(socket)) {
            Err(error) if is(&error, ERROR_PIPE_BUSY) => {
                let pause = fastrand::u64(1..=MAX_BUSY_PAUSE_MS);
                tokio::time::sleep(Duration::from_millis(pause)).await;
            }
            opened => return opened.map(Either::Right),
        }
    }
    Err(ErrorKind::NotFound.into())
}

/// Or the library would keep the pipe open until the client had read everything. What has been
/// written can be read all the same.
pub(crate) fn hang_up(stream: &Stream) {
    if let Either::Left(accepted) = stream {
        accepted.assume_flushed();
    }
}

pub(crate) async fn pid(socket: &Path) -> Option<u32> {
    pid_in_name(socket).filter(|_| is_held(socket))
}

pub(crate) async fn live_sockets(state_dir: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = files_named_as_ours(state_dir)?.into_iter().map(|entry| entry.path());
    let is_ours = |path: &PathBuf| {
        path.extension() == Some(EXTENSION.as_ref()) && pid_in_name(path).is_some()
    };
    Ok(paths.filter(is_ours).filter(|path| is_held(path)).collect())
}

/// This removes a file that is not, as after a power cut.
fn is_held(socket: &Path) -> bool {
    fs::remove_file(socket).is_err_and(|error| is(&error, ERROR_SHARING_VIOLATION))
}

fn is(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code.cast_signed())
}

fn pipe_name(socket: &Path) -> PathBuf {
    format!(r"\\.\pipe\{}", socket.file_stem().unwrap_or_default().display()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    #[ignore = "needs real Windows: Wine does not check a pipe's access list"]
    async fn a_pipe_turns_away_all_but_the_user_that_it_is_for() {
        const SOMEONE_ELSE: &str = "S-1-5-21-1-2-3-4242";
        let dir = tempfile::tempdir().unwrap();
        let _theirs = listen_for(SOMEONE_ELSE, dir.path()).unwrap();
        let socket = live_sockets(dir.path()).await.unwrap().remove(0);
        assert_eq!(connect(&socket).await.unwrap_err().kind(), ErrorKind::PermissionDenied);
    }

    #[tokio::test]
    async fn only_a_file_that_is_held_open_counts_as_a_host() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(new_path(dir.path(), EXTENSION), "").unwrap();
        fs::write(dir.path().join("jobhost-notes.pipe"), "mine").unwrap();
        let (_listener, file) = listen(dir.path()).unwrap();
        let [socket] = &live_sockets(dir.path()).await.unwrap()[..] else { panic!("not one host") };
        assert_eq!(pid(socket).await, Some(std::process::id()));

        drop(file);
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
        assert_eq!(connect(socket).await.unwrap_err().kind(), ErrorKind::NotFound);
    }
}
