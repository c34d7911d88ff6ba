//! Unix sockets.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use jobs_process::{OtherProcess, SocketPath};
pub(crate) use tokio::net::{UnixListener as Listener, UnixStream as Stream};

use super::{files_named_as_ours, new_path, pid_in_name};
use crate::state_dir::uid;

const LISTENING: &str = "sock";
/// Between `bind` and `listen` a socket refuses connections as a dead one does.
const STARTING: &str = "new";

/// Removes the file when dropped.
#[derive(Debug)]
pub(crate) struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        fs::remove_file(&self.0).ok();
    }
}

pub(crate) fn listen(state_dir: &Path) -> io::Result<(Listener, SocketFile)> {
    loop {
        let path = new_path(state_dir, LISTENING);
        let starting = path.with_extension(STARTING);
        let listener = Listener::bind(&SocketPath::new(&starting)?)?;
        match fs::rename(starting, &path) {
            // Another process took it for dead.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            renamed => return renamed.map(|()| (listener, SocketFile(path))),
        }
    }
}

/// Never waits for the host: the kernel either queues the connection or refuses it.
pub(crate) async fn connect(socket: &Path) -> io::Result<Stream> {
    let address = SocketPath::new(socket)?;
    Stream::connect(&address).await
}

/// The sockets of running hosts. Those of dead hosts are removed on the way.
pub(crate) async fn live_sockets(state_dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut live = Vec::new();
    for entry in files_named_as_ours(state_dir)? {
        if !entry.file_type().is_ok_and(|kind| kind.is_socket()) {
            continue;
        }
        let path = entry.path();
        match connect(&path).await {
            Err(error) if means_dead(&error, &path) => drop(SocketFile(path)),
            _ if path.extension() == Some(LISTENING.as_ref()) => live.push(path),
            _ => {}
        }
    }
    Ok(live)
}

/// On macOS a suspended host refuses connections too, once its queue of them is full.
fn means_dead(error: &io::Error, socket: &Path) -> bool {
    let has_ended = || pid_in_name(socket).and_then(|pid| OtherProcess(pid).user()).is_none();
    error.kind() == ErrorKind::ConnectionRefused && (cfg!(target_os = "linux") || has_ended())
}

/// The directory's mode keeps other users out. This does even if someone loosens it.
pub(crate) async fn accept(listener: &Listener) -> io::Result<Stream> {
    loop {
        let (stream, _) = listener.accept().await?;
        if stream.peer_cred().is_ok_and(|peer| peer.uid() == uid()) {
            return Ok(stream);
        }
        tracing::info!("refused another user's connection to the control socket");
    }
}

/// Closing it is enough.
pub(crate) fn hang_up(_: &Stream) {}

/// Not the one in its name, which may be of another pid namespace.
pub(crate) async fn pid(socket: &Path) -> Option<u32> {
    connect(socket).await.ok()?.peer_cred().ok()?.pid()?.try_into().ok()
}
