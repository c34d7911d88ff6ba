//! A path to this program that will still be there tomorrow.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dunce::canonicalize;

use super::client::{Client, home};

const NAME: &str = if cfg!(windows) { "jobhost.exe" } else { "jobhost" };
/// Directories that npx, pnpm, uvx, pipx and their like fill and empty as they please.
const CACHES: &[&str] = &["_npx", "dlx", ".cache", "Caches"];

pub(super) fn is_jobhost(program: &str) -> bool {
    Path::new(program).file_name().is_some_and(|name| name == NAME || name == "jobhost")
}

/// Where this program is, or must be copied to because it runs from a cache.
pub(super) fn lasting_path() -> Result<PathBuf> {
    let running = canonicalize(std::env::current_exe()?)?;
    if is_in_a_cache(&running) || !running.ends_with(NAME) {
        return copy_path();
    }
    // A link on the PATH is what a package manager keeps up to date.
    let mut on_path = which::which_all(NAME).into_iter().flatten();
    let is_us = |path: &Path| canonicalize(path).is_ok_and(|target| target == running);
    Ok(on_path
        .find(|path| path.is_absolute() && is_us(path) && !is_in_a_cache(path))
        .unwrap_or(running))
}

/// How a hook's command line names the program at `path`.
///
/// On Windows that line may go to bash, PowerShell or cmd. All three take forward slashes, but they
/// agree on no way to quote. Claude Code prefers bash.
pub(super) fn for_hooks(path: &str, client: Client) -> Result<String> {
    if cfg!(unix) {
        return Ok(path.into());
    }
    let slashed = path.replace('\\', "/");
    if shlex::try_quote(&slashed)? == slashed {
        return Ok(slashed);
    }
    if which::which(NAME).is_ok_and(|found| found == Path::new(path)) {
        return Ok(NAME.into());
    }
    ensure!(
        client == Client::Claude,
        "a hook cannot name {path}, which needs quotes; install jobhost on the PATH, and run that"
    );
    Ok(slashed)
}

pub(super) fn copy_path() -> Result<PathBuf> {
    Ok(home()?.join(".local").join("share").join("jobhost").join(NAME))
}

/// Makes `path` hold this program, and says whether that took a copy. A host that runs from an
/// earlier copy is not disturbed.
pub(super) fn put_at(path: &Path) -> Result<bool> {
    let copy = || {
        let running = std::env::current_exe()?;
        let program = fs::read(&running)?;
        if fs::read(path).is_ok_and(|there| there == program) {
            return anyhow::Ok(false);
        }
        let dir = path.parent().context("it has no directory")?;
        fs::create_dir_all(dir)?;
        let draft = tempfile::NamedTempFile::new_in(dir)?.into_temp_path();
        fs::copy(running, &draft)?;
        if cfg!(windows) {
            // A program that is running cannot be replaced there, but it can be moved.
            fs::rename(path, path.with_extension("old")).ok();
        }
        draft.persist(path)?;
        Ok(true)
    };
    copy().with_context(|| format!("cannot copy this program to {}", path.display()))
}

fn is_in_a_cache(path: &Path) -> bool {
    // A virtual environment has the tag too, and lasts unless a cache holds it.
    let is_tagged =
        |dir: &Path| dir.join("CACHEDIR.TAG").exists() && !dir.join("pyvenv.cfg").exists();
    let is_cache = |dir: &Path| CACHES.iter().any(|name| dir.ends_with(name)) || is_tagged(dir);
    let temporary = std::env::temp_dir();
    path.ancestors().any(is_cache)
        || path.starts_with(canonicalize(&temporary).unwrap_or(temporary))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn package_runners_are_told_from_installations() {
        let cached = [
            "/home/a/.npm/_npx/0f1e/node_modules/jobhost-linux-x64/bin/jobhost",
            "/home/a/.cache/uv/archive-v0/Xy/bin/jobhost",
            "/home/a/.local/pipx/.cache/1a/bin/jobhost",
        ];
        let lasting = ["/home/a/.cargo/bin/jobhost", "/home/a/.local/share/uv/tools/j/bin/jobhost"];
        assert_eq!(cached.map(|path| is_in_a_cache(path.as_ref())), [true; 3]);
        assert_eq!(lasting.map(|path| is_in_a_cache(path.as_ref())), [false; 2]);
    }
}
