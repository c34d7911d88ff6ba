//! Where paths really lead.

use std::path::{Component, Path, PathBuf};

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

/// The way to a file, which need not exist.
#[derive(Debug, Default)]
pub(crate) struct Route {
    /// With no link in it.
    pub(crate) end: PathBuf,
    /// Where the links on the way are. Whoever can replace one decides where the route ends.
    pub(crate) links: Vec<PathBuf>,
}

impl Route {
    pub(crate) fn to(path: &Path) -> Self {
        let mut route = Self::default();
        route.follow(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        route
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = self.end.pop(),
                step => {
                    self.end.push(step);
                    if let Ok(target) = self.end.read_link()
                        && self.links.len() < MAX_LINKS
                    {
                        self.links.push(self.end.clone());
                        self.end.pop();
                        self.follow(&target);
                    }
                }
            }
        }
    }

    /// Every place at which a write could change what the path names.
    pub(crate) fn stations(&self) -> impl Iterator<Item = &PathBuf> {
        self.links.iter().chain([&self.end])
    }
}

/// Expands a leading `~`.
pub(crate) fn at_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// A list for a model to read.
pub(crate) fn list<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    Vec::from_iter(paths.into_iter().map(|path| path.display().to_string())).join(", ")
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_route_names_each_link_and_ends_where_the_kernel_would() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("real/deep")).unwrap();
        symlink("second", root.join("first")).unwrap();
        symlink(root.join("real/deep"), root.join("second")).unwrap();
        symlink("loop", root.join("loop")).unwrap();

        let route = Route::to(&root.join("first/../missing"));
        assert_eq!(route.end, root.join("real/missing"));
        assert_eq!(route.links, [root.join("first"), root.join("second")]);
        assert_eq!(Route::to(&root.join("loop")).links.len(), MAX_LINKS);
    }
}
