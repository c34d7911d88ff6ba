//! Finds programs. Unlike the system's search, this never prefers a file in the working directory.
//! Nor does it go by `PATHEXT`, which MCP clients often withhold, and which names documents too.

use std::env;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// `program` is a bare name to look up in `paths`, or a path from `workdir`.
pub(super) fn find(program: &Path, paths: &OsStr, workdir: &Path) -> Option<PathBuf> {
    match program.components().count() {
        1 => all_in(paths, program).next(),
        _ => completed(&workdir.join(program)),
    }
}

pub(super) fn all_in(paths: &OsStr, name: &Path) -> impl Iterator<Item = PathBuf> {
    let dirs = env::split_paths(paths).filter(|dir| dir.is_absolute());
    dirs.filter_map(move |dir| completed(&dir.join(name)))
}

pub(super) fn has_extension(path: &Path, among: &[&str]) -> bool {
    path.extension().is_some_and(|own| among.iter().any(|each| own.eq_ignore_ascii_case(each)))
}

pub(super) fn system_program(name: &str) -> io::Result<PathBuf> {
    let root = env::var_os("SYSTEMROOT").ok_or(io::Error::other("SystemRoot is not set"))?;
    Ok(PathBuf::from(root).join("System32").join(name))
}

/// What it returns ends in one of the extensions, so the system cannot take it for another kind.
fn completed(path: &Path) -> Option<PathBuf> {
    // A program from the Store is a link that cannot be followed.
    let exists = |file: &PathBuf| file.symlink_metadata().is_ok_and(|found| !found.is_dir());
    let as_given = has_extension(path, &EXTENSIONS).then(|| path.to_owned());
    let extended = EXTENSIONS.map(|extension| path.with_added_extension(extension));
    as_given.into_iter().chain(extended).find(exists)
}
