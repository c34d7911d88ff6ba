//! Codex's permission profile, which we only ever narrow.
//!
//! It is a list of places, each with an access. The entry nearest to a file decides.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::paths::Route;
use crate::refusal::Refusal;
use crate::workspace::Workspace;

const READ: &str = "read";
const WRITE: &str = "write";
const DENY: &str = "deny";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Profile {
    /// As it came, so that fields which we do not know are passed on.
    given: Value,
    entries: Vec<Entry>,
    pub(crate) has_network: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    json: Value,
    /// Not known for a pattern, say. Such an entry never grants a write.
    place: Option<PathBuf>,
}

impl Entry {
    fn new(place: &Path, access: &str) -> Self {
        let path = json!({ "type": "path", "path": place.to_string_lossy() });
        Self { json: json!({ "path": path, "access": access }), place: Some(place.to_owned()) }
    }

    fn parse(json: &Value, directory: Option<&Path>) -> Result<Self, Refusal> {
        let (path, special) = (&json["path"], &json["path"]["value"]);
        let place = match (path["type"].as_str(), special["kind"].as_str()) {
            (Some("path"), _) => {
                path["path"].as_str().map(PathBuf::from).filter(|it| it.has_root())
            }
            (_, Some("root")) => Some("/".into()),
            (_, Some("slash_tmp")) => Some("/tmp".into()),
            (_, Some("tmpdir")) => Some(std::env::temp_dir()),
            (_, Some("project_roots")) => {
                directory.map(|dir| dir.join(special["subpath"].as_str().unwrap_or_default()))
            }
            _ => None,
        };
        let entry = Self { json: json.clone(), place: place.map(|place| Route::to(&place).end) };
        match entry.place.is_none() && entry.is_write() {
            true => Err(not_understood(path)),
            false => Ok(entry),
        }
    }

    fn is_write(&self) -> bool {
        self.json["access"] == WRITE
    }
}

fn not_understood(part: &Value) -> Refusal {
    Refusal::Unenforceable(format!("this part of Codex's policy is not understood: {part}"))
}

impl Profile {
    /// `None` if Codex confines nothing itself. An external sandbox is around this process too.
    pub(crate) fn of(state: &Value) -> Result<Option<Self>, Refusal> {
        let given = &state["permissionProfile"];
        match given["type"].as_str() {
            Some("disabled" | "external") => return Ok(None),
            Some("managed") => {}
            _ => return Err(not_understood(state)),
        }
        let directory = state["sandboxCwd"].as_str().and_then(|url| url.strip_prefix("file://"));
        let directory = directory.and_then(|path| percent_decode_str(path).decode_utf8().ok());
        let (files, has_network) = (&given["file_system"], given["network"] == "enabled");
        // Without the variable, that entry stands for no place, and not for `/tmp`.
        let has_tmpdir = std::env::var_os("TMPDIR").is_some_and(|dir| Path::new(&dir).has_root());
        let entries = match (files["type"].as_str(), files["entries"].as_array()) {
            (Some("unrestricted"), _) if has_network => return Ok(None),
            (Some("unrestricted"), _) => vec![Entry::new("/".as_ref(), WRITE)],
            (Some("restricted"), Some(entries)) => entries
                .iter()
                .filter(|entry| has_tmpdir || entry["path"]["value"]["kind"] != "tmpdir")
                .map(|entry| Entry::parse(entry, directory.as_deref().map(Path::new)))
                .collect::<Result<_, _>>()?,
            _ => return Err(not_understood(files)),
        };
        Ok(Some(Self { given: given.clone(), entries, has_network }))
    }

    pub(crate) fn to_json(&self) -> Value {
        let mut profile = self.given.clone();
        let entries = Vec::from_iter(self.entries.iter().map(|entry| entry.json.clone()));
        profile["file_system"]["type"] = "restricted".into();
        profile["file_system"]["entries"] = entries.into();
        if !self.has_network {
            profile["network"] = "restricted".into();
        }
        profile
    }

    pub(crate) fn writable(&self) -> Vec<PathBuf> {
        self.places(Entry::is_write)
    }

    /// The exceptions inside the writable places.
    pub(crate) fn closed(&self) -> Vec<PathBuf> {
        let mut closed = self.places(|entry| !entry.is_write());
        closed.retain(|place| place.parent().is_some_and(|parent| self.can_write(parent)));
        closed
    }

    fn places(&self, select: impl Fn(&Entry) -> bool) -> Vec<PathBuf> {
        let selected = self.entries.iter().filter(|entry| select(entry));
        let mut places = Vec::from_iter(selected.filter_map(|entry| entry.place.clone()));
        places.sort();
        places.dedup();
        places
    }

    /// Of two entries for one place, Codex takes a denial before a write, and that before a read.
    pub(crate) fn can_write(&self, path: &Path) -> bool {
        let around = self.entries.iter().filter_map(|entry| {
            let place = entry.place.as_ref().filter(|place| path.starts_with(place))?;
            Some((place, entry.json["access"] != READ, !entry.is_write()))
        });
        around.max().is_some_and(|(_, _, is_closed)| !is_closed)
    }

    /// Leaves writable only what the workspace allows too.
    pub(crate) fn narrow_to(&mut self, workspace: &Workspace) {
        let shared = workspace.roots().filter(|root| self.can_write(root));
        let shared = Vec::from_iter(shared.map(|root| Entry::new(root, WRITE)));
        for entry in self.entries.iter_mut().filter(|entry| entry.is_write()) {
            let is_around = |root| entry.place.as_ref().is_some_and(|it| it.starts_with(root));
            if !workspace.roots().any(is_around) {
                entry.json["access"] = READ.into();
            }
        }
        self.entries.extend(shared);
        self.has_network &= workspace.has_network;
    }

    /// Makes sure that no command can change what `route` leads to.
    ///
    /// A directory on the way could be renamed, so the whole branch of each writable place that
    /// leads there becomes read-only.
    pub(crate) fn protect(&mut self, route: &Route) -> Result<(), Refusal> {
        let roots = self.writable();
        for (path, root) in route.stations().flat_map(|it| roots.iter().map(move |root| (it, root)))
        {
            let Ok(rest) = path.strip_prefix(root) else { continue };
            let branch = root.join(PathBuf::from_iter(rest.iter().take(1)));
            if !self.can_write(&branch) || (roots.contains(&branch) && branch != *path) {
                continue;
            }
            // Only a file or directory that exists can be mounted over.
            if roots.contains(&branch) || branch.is_symlink() || !branch.exists() {
                return Err(Refusal::Exposed { path: path.clone(), root: root.clone() });
            }
            self.entries.push(Entry::new(&branch, READ));
        }
        Ok(())
    }

    /// Keeps commands from reading a directory, and from its sockets.
    pub(crate) fn hide(&mut self, directory: &Path) {
        self.entries.push(Entry::new(directory, DENY));
    }
}

#[cfg(all(test, unix))]
#[allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]
mod tests {
    use std::fs;

    use super::*;

    fn profile(entries: &[(&Path, &str)]) -> Profile {
        let entries =
            Vec::from_iter(entries.iter().map(|(at, access)| Entry::new(at, access).json));
        let files = json!({ "type": "restricted", "entries": entries, "later": 1 });
        let given = json!({ "type": "managed", "file_system": files, "network": "enabled" });
        Profile::of(&json!({ "permissionProfile": given })).unwrap().unwrap()
    }

    #[test]
    fn the_workspace_never_widens_a_policy() {
        let at = Path::new;
        let mut profile = profile(&[
            (at("/"), READ),
            (at("/a"), WRITE),
            (at("/a/p/.git"), READ),
            (at("/t/u"), WRITE),
        ]);
        let own = ["/a/p", "/a/p/.git/hooks", "/cache"].map(PathBuf::from).to_vec();
        profile.narrow_to(&Workspace { own, temporary: "/t".into(), has_network: false });
        assert_eq!(profile.writable(), [at("/a/p"), at("/t/u")]);
        assert_eq!(profile.closed(), [at("/a/p/.git")]);
        let json = profile.to_json();
        assert_eq!(
            (&json["network"], &json["file_system"]["later"]),
            (&json!("restricted"), &json!(1))
        );
    }

    #[test]
    fn a_protected_file_takes_its_branch_along_or_refuses() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("etc/deep")).unwrap();
        std::os::unix::fs::symlink("/elsewhere", root.join("link")).unwrap();
        let protect = |name| {
            let mut profile = profile(&[(&root, WRITE)]);
            profile.protect(&Route::to(&root.join(name))).ok().map(|()| profile.closed())
        };
        assert_eq!(protect("etc/deep/missing"), Some(vec![root.join("etc")]));
        assert_eq!(protect("/elsewhere"), Some(vec![]));
        assert_eq!(["missing", "link", ""].map(protect), [None, None, None]);
    }

    #[test]
    fn what_is_not_understood_is_refused() {
        let glob = json!({ "path": { "type": "glob_pattern", "pattern": "*" }, "access": WRITE });
        let files = json!({ "type": "restricted", "entries": [glob] });
        for given in [
            json!(null),
            json!({ "type": "new" }),
            json!({ "type": "managed", "file_system": files }),
        ] {
            assert!(Profile::of(&json!({ "permissionProfile": given })).is_err());
        }
    }
}
