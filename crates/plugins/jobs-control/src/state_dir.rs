//! The private directory in which a user's hosts meet.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The environment variable that chooses another [`state_dir`].
pub const STATE_DIR_VARIABLE: &str = "JOBHOST_STATE_DIR";

/// The directory in which `jobhost` looks for hosts, created if need be. Only its owner can enter.
///
/// It is `$JOBHOST_STATE_DIR`, or else `~/.local/state/jobhost`, or `/tmp/jobhost-UID` for a user
/// who owns no home directory.
pub fn state_dir() -> io::Result<PathBuf> {
    let dir = std::path::absolute(locate())?;
    make_private(&dir).map_err(|cause| {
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
    let is_ours = |home: &PathBuf| home.metadata().is_ok_and(|home| home.uid() == uid());
    let at_home = || Some(std::env::home_dir().filter(is_ours)?.join(".local/state/jobhost"));
    chosen
        .map(PathBuf::from)
        .or_else(at_home)
        .unwrap_or_else(|| format!("/tmp/jobhost-{}", uid()).into())
}

fn make_private(dir: &Path) -> io::Result<()> {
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
