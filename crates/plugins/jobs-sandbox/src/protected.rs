//! The paths inside a workspace that later take effect unconfined. Landlock has no exceptions, so
//! mounts keep these read-only.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jobs_process::Mount;

use crate::paths::Route;

/// For a model whose command has failed.
pub(crate) const SUMMARY: &str = ".claude, .codex, .mcp.json, .git/hooks or .git/config, so git \
                                  cannot save settings, remotes or upstreams";

const OF_CLIENTS: &[&str] = &[".claude", ".codex", ".mcp.json"];
/// Inside those, but each may lead to another place.
const MAY_BE_LINKS: &[&str] =
    &[".claude/settings.json", ".claude/settings.local.json", ".codex/config.toml"];
/// Claude Code's checkouts, in which its agents work.
const WORKTREES: &str = ".claude/worktrees";

/// The mounts for the files as they are now. The project is the first of the writable `roots`.
pub(crate) fn mounts(roots: &[&PathBuf], more: &[PathBuf]) -> BTreeMap<PathBuf, Mount> {
    let Some(project) = roots.first() else { return BTreeMap::new() };
    let repository = project.ancestors().find(|dir| dir.join(".git").exists());
    let (mut closed, mut open) = (more.to_vec(), Vec::new());
    for top in [project.as_path()].into_iter().chain(repository.filter(|dir| dir != project)) {
        closed.extend(OF_CLIENTS.iter().map(|name| top.join(name)));
        closed.extend(MAY_BE_LINKS.iter().map(|name| top.join(name)).filter(|it| it.is_symlink()));
        open.extend(Some(Route::to(&top.join(WORKTREES)).end).filter(|it| it.is_dir()));
    }
    let checkouts = roots.iter().map(|root| root.as_path()).filter(|&it| Some(it) != repository);
    closed.extend(checkouts.chain(repository).flat_map(of_git));

    let is_writable = |path: &Path| roots.iter().any(|root| path.starts_with(root));
    let routes = Vec::from_iter(closed.iter().map(|path| Route::to(path)));
    let closed = routes.iter().flat_map(Route::stations).filter(|path| is_writable(path));
    let mut mounts = BTreeMap::from_iter(closed.map(|path| (path.clone(), Mount::ReadOnly)));
    let closed = Vec::from_iter(mounts.keys().cloned());
    let is_closed = |path: &Path| closed.iter().any(|around| path.starts_with(around));
    // A directory on the way could be renamed, and another put in its place.
    let parents = closed.iter().flat_map(|path| path.ancestors().skip(1));
    let movable = parents.filter(|dir| dir.parent().is_some_and(is_writable) && !is_closed(dir));
    // A link must not open anything but the checkouts.
    let open = open.iter().filter(|dir| dir.ends_with(WORKTREES) && is_closed(dir));
    for dir in movable.chain(open.map(PathBuf::as_path)) {
        mounts.entry(dir.to_owned()).or_insert(Mount::Pinned);
    }
    mounts
}

/// `place` may be a checkout, or a repository's `.git`.
fn of_git(place: &Path) -> Vec<PathBuf> {
    let git = if place.ends_with(".git") { place.to_owned() } else { place.join(".git") };
    if git.is_file() {
        // In a linked worktree, this names the repository.
        return vec![git];
    }
    // `HEAD` will not do as the sign of a repository, because a command can move it away.
    match git.is_dir() {
        true => vec![git.join("hooks"), git.join("config")],
        false => Vec::new(),
    }
}
