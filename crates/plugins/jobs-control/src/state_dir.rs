//! The private directory in which a user's hosts meet.

use std::io;
use std::path::PathBuf;

#[cfg(unix)]
pub(crate) use self::system::uid;

/// The environment variable that chooses another [`state_dir`].
pub const STATE_DIR_VARIABLE: &str = "JOBHOST_STATE_DIR";

/// The directory in which `jobhost` looks for hosts, created if need be. Only its owner can enter.
///
/// It is `$JOBHOST_STATE_DIR`, or else `~/.local/state/jobhost`, or `/tmp/jobhost-UID` for a user
/// who owns no home directory. On Windows it is as private as the folder that holds it.
pub fn state_dir() -> io::Result<PathBuf> {
    let dir = std::path::absolute(locate())?;
    system::make_private(&dir).map_err(|cause| {
        let message = format!(
            "cannot use the state directory {} ({STATE_DIR_VARIABLE} chooses another): {cause}",
            dir.display()
        );
        io::Error::new(cause.kind(), message)
    })?;
    Ok(dir)
}

/// This goes by the home directory alone. MCP clients strip most other variables from a server's
/// environment, and a server and a person's shell must agree.
fn locate() -> PathBuf {
    let chosen = std::env::var_os(STATE_DIR_VARIABLE).filter(|dir| !dir.is_empty());
    let at_home = |home: PathBuf| home.join(".local").join("state").join("jobhost");
    let home = || std::env::home_dir().filter(|home| system::is_ours(home));
    chosen.map(PathBuf::from).or_else(|| home().map(at_home)).unwrap_or_else(system::without_home)
}

#[cfg(unix)]
mod system {
    use std::fs::{self, DirBuilder, Permissions};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
    use std::path::{Path, PathBuf};

    pub(super) fn is_ours(home: &Path) -> bool {
        home.metadata().is_ok_and(|home| home.uid() == uid())
    }

    pub(super) fn without_home() -> PathBuf {
        format!("/tmp/jobhost-{}", uid()).into()
    }

    pub(super) fn make_private(dir: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        let (link, target) = (dir.symlink_metadata()?, dir.metadata()?);
        if link.uid() != uid() || target.uid() != uid() {
            return Err(io::Error::other("it belongs to another user"));
        }
        // The sticky bit marks a place such as /tmp, which we must not close to everyone else.
        if target.mode() & 0o1000 != 0 {
            return Err(io::Error::other("it is shared with other users"));
        }
        if target.mode() & 0o077 != 0 {
            fs::set_permissions(dir, Permissions::from_mode(0o700))?;
        }
        Ok(())
    }

    pub(crate) fn uid() -> u32 {
        rustix::process::geteuid().as_raw()
    }
}

/// A user's profile, with the temporary directory in it, is closed to other users already.
#[cfg(windows)]
mod system {
    use std::path::{Path, PathBuf};

    pub(super) fn is_ours(home: &Path) -> bool {
        home.is_dir()
    }

    pub(super) fn without_home() -> PathBuf {
        std::env::temp_dir().join("jobhost")
    }

    pub(super) fn make_private(dir: &Path) -> std::io::Result<()> {
        std::fs::create_dir_all(dir)
    }
}
