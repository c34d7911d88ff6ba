//! Unix sockets at paths of any length.

use std::io;
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};

/// A path to a socket that fits the 100 or so bytes of a socket address, for as long as this is kept.
#[derive(Debug)]
pub struct SocketPath {
    path: PathBuf,
    _shortcut: Option<Shortcut>,
}

impl SocketPath {
    /// A path that is too long is reached through a short name for its directory.
    pub fn new(socket: &Path) -> io::Result<Self> {
        let (Err(_too_long), Some(directory), Some(name)) =
            (SocketAddr::from_pathname(socket), socket.parent(), socket.file_name())
        else {
            return Ok(Self { path: socket.to_owned(), _shortcut: None });
        };
        let (path, shortcut) = shorten(directory)?;
        Ok(Self { path: path.join(name), _shortcut: Some(shortcut) })
    }
}

cfg_select! {
    any(target_os = "macos", process_table) => {
        type Shortcut = tempfile::TempDir;

        /// Through a link in `/tmp`, since the user's own temporary directory has a long path.
        fn shorten(directory: &Path) -> io::Result<(PathBuf, Shortcut)> {
            use std::os::unix::fs::{PermissionsExt, symlink};

            let private = std::fs::Permissions::from_mode(0o700);
            let shortcut = tempfile::Builder::new().permissions(private).tempdir_in("/tmp")?;
            let link = shortcut.path().join("to");
            symlink(directory.canonicalize()?, &link)?;
            Ok((link, shortcut))
        }
    }
    _ => {
        type Shortcut = std::fs::File;

        fn shorten(directory: &Path) -> io::Result<(PathBuf, Shortcut)> {
            use std::os::fd::AsRawFd;

            let directory = Shortcut::open(directory)?;
            Ok((format!("/proc/self/fd/{}", directory.as_raw_fd()).into(), directory))
        }
    }
}

/// Not by value, which would let the callee drop it before it uses the path.
impl AsRef<Path> for &SocketPath {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}
