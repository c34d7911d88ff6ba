//! The private directory for spill files and control sockets.

use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Creates it if need be. Only its owner can enter it.
pub(crate) fn open() -> Result<PathBuf> {
    let dir = std::path::absolute(locate())?;
    make_private(&dir).with_context(|| {
        format!(
            "cannot use the state directory {} (JOBHOST_STATE_DIR chooses another)",
            dir.display()
        )
    })?;
    Ok(dir)
}

/// This goes by the home directory alone. MCP clients strip most other variables from a server's
/// environment, and a server and a person's shell must agree.
fn locate() -> PathBuf {
    let chosen = std::env::var_os("JOBHOST_STATE_DIR").filter(|dir| !dir.is_empty());
    let is_ours = |home: &PathBuf| home.metadata().is_ok_and(|home| home.uid() == uid());
    let at_home = || Some(std::env::home_dir().filter(is_ours)?.join(".local/state/jobhost"));
    chosen
        .map(PathBuf::from)
        .or_else(at_home)
        .unwrap_or_else(|| format!("/tmp/jobhost-{}", uid()).into())
}

fn make_private(dir: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let (link, target) = (dir.symlink_metadata()?, dir.metadata()?);
    ensure!(link.uid() == uid() && target.uid() == uid(), "it belongs to another user");
    // The sticky bit marks a place such as /tmp, which we must not close to everyone else.
    ensure!(target.mode() & 0o1000 == 0, "it is shared with other users");
    if target.mode() & 0o077 != 0 {
        fs::set_permissions(dir, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

pub(crate) fn uid() -> u32 {
    rustix::process::geteuid().as_raw()
}
