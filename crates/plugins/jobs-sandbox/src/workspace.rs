//! The places in which commands can write.

use std::fs;
use std::path::{Path, PathBuf};

use crate::paths::{self, Route};
use crate::refusal::Refusal;

/// No path in here has a link in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Workspace {
    /// The project, and what the settings add.
    pub(crate) own: Vec<PathBuf>,
    /// Apart from those, because other programs' sockets are in it too.
    pub(crate) temporary: PathBuf,
    pub(crate) has_network: bool,
}

impl Workspace {
    pub(crate) fn new(
        directory: &Path,
        more: &[PathBuf],
        has_network: bool,
    ) -> Result<Self, Refusal> {
        let more = more.iter().map(|path| paths::at_home(path));
        // Programs take an empty `TMPDIR` for none.
        let temporary = Some(std::env::temp_dir()).filter(|dir| !dir.as_os_str().is_empty());
        let given = [temporary.unwrap_or_else(|| "/tmp".into()), directory.to_owned()]
            .into_iter()
            .chain(more);
        let routes = Vec::from_iter(given.map(|path| Route::to(&path)));
        let mut ends = routes.iter().map(|route| route.end.clone());
        let temporary = ends.next().unwrap_or_default();
        let workspace = Self { own: ends.collect(), temporary, has_network };

        for route in &routes {
            // A command could point such a link anywhere, and the next would write there.
            if !workspace.roots().any(|root| *root != route.end && route.end.starts_with(root)) {
                route.links.iter().try_for_each(|link| workspace.must_exclude(link))?;
            }
        }
        // A cache that is not there yet could not be made from inside.
        for missing in workspace.own.iter().skip(1).filter(|place| !place.exists()) {
            fs::create_dir_all(missing).ok();
        }
        Ok(workspace)
    }

    pub(crate) fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        self.own.iter().chain([&self.temporary])
    }

    pub(crate) fn must_exclude(&self, path: &Path) -> Result<(), Refusal> {
        match self.roots().find(|root| path.starts_with(root) || root.starts_with(path)) {
            Some(root) => Err(Refusal::Exposed { path: path.to_owned(), root: root.clone() }),
            None => Ok(()),
        }
    }
}
