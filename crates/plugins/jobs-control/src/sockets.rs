//! The socket files in the state directory.
//!
//! Names are random, because pids repeat over time and between containers that share a home. So
//! no name is used twice, and a file that refuses a connection can be removed without a lock.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use jobs_process::SocketPath;
use tokio::net::{UnixListener, UnixStream};

use crate::state_dir::uid;

const PREFIX: &str = "jobhost-";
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

pub(crate) fn listen(state_dir: &Path) -> io::Result<(UnixListener, SocketFile)> {
    loop {
        let path = state_dir.join(format!("{PREFIX}{:016x}.{LISTENING}", fastrand::u64(..)));
        let starting = path.with_extension(STARTING);
        let listener = UnixListener::bind(&SocketPath::new(&starting)?)?;
        match fs::rename(starting, &path) {
            // Another process took it for dead.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            renamed => return renamed.map(|()| (listener, SocketFile(path))),
        }
    }
}

/// Never waits for the host: the kernel either queues the connection or refuses it.
pub(crate) async fn connect(socket: &Path) -> io::Result<UnixStream> {
    let address = SocketPath::new(socket)?;
    UnixStream::connect(&address).await
}

/// The sockets of running hosts. Those of dead hosts are removed on the way.
pub(crate) async fn live_sockets(state_dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut live = Vec::new();
    for entry in fs::read_dir(state_dir)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            || !entry.file_type().is_ok_and(|kind| kind.is_socket())
        {
            continue;
        }
        let path = entry.path();
        match connect(&path).await {
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => drop(SocketFile(path)),
            _ if path.extension() == Some(LISTENING.as_ref()) => live.push(path),
            _ => {}
        }
    }
    Ok(live)
}

/// The directory's mode keeps other users out. This holds even if someone loosens it.
pub(crate) fn is_from_this_user(stream: &UnixStream) -> bool {
    stream.peer_cred().is_ok_and(|peer| peer.uid() == uid())
}
