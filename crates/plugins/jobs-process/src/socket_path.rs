//! Unix sockets at paths of any length.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};

/// A path to a socket that fits the 108 bytes of a socket address, for as long as this is kept.
#[derive(Debug)]
pub struct SocketPath {
    path: PathBuf,
    _directory: Option<File>,
}

impl SocketPath {
    /// A path that is too long is reached through its open directory, which needs Linux.
    pub fn new(socket: &Path) -> io::Result<Self> {
        let (Err(_too_long), Some(directory), Some(name)) =
            (SocketAddr::from_pathname(socket), socket.parent(), socket.file_name())
        else {
            return Ok(Self { path: socket.to_owned(), _directory: None });
        };
        let directory = File::open(directory)?;
        let path = Path::new("/proc/self/fd").join(directory.as_raw_fd().to_string()).join(name);
        Ok(Self { path, _directory: Some(directory) })
    }
}

/// Not by value, which would let the callee drop it before it uses the path.
impl AsRef<Path> for &SocketPath {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}
