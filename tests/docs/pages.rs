//! The Markdown pages, for the build script and the test of links.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// Build scripts and tests run in their package's directory.
pub(crate) fn repository() -> &'static Path {
    Path::new("../..")
}

pub(crate) fn pages() -> io::Result<Vec<PathBuf>> {
    let mut pages = vec![repository().join("README.md"), repository().join("CHANGELOG.md")];
    for entry in fs::read_dir(repository().join("docs"))? {
        pages.push(entry?.path());
    }
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    Ok(pages)
}

/// A page's prose and its fenced blocks, in turns. A block begins with its language.
pub(crate) fn parts(page: &str) -> impl Iterator<Item = &str> {
    page.split("\n```")
}
