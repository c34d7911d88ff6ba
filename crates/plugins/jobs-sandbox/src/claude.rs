//! Claude Code's sandbox. Its calls say nothing of it, so this reads its settings files.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::paths::{self, Route};
use crate::refusal::Refusal;
use crate::workspace::Workspace;

pub(crate) const NAME: &str = "claude-code";
const MANAGED: &str = cfg_select! {
    target_os = "macos" => "/Library/Application Support/ClaudeCode",
    windows => r"C:\Program Files\ClaudeCode",
    _ => "/etc/claude-code",
};

pub(crate) struct Settings(Vec<(PathBuf, Value)>);

impl Settings {
    pub(crate) fn find(directory: &Path) -> Result<Self, Refusal> {
        let user = env::var_os("CLAUDE_CONFIG_DIR").filter(|dir| !dir.is_empty());
        let user = user.map_or_else(|| paths::at_home("~/.claude".as_ref()), PathBuf::from);
        let managed = Path::new(MANAGED);
        let mut files = vec![managed.join("managed-settings.json"), user.join("settings.json")];
        let drop_ins = fs::read_dir(managed.join("managed-settings.d")).into_iter().flatten();
        let drop_ins = drop_ins.flatten().map(|entry| entry.path());
        files.extend(drop_ins.filter(|file| file.extension() == Some("json".as_ref())));

        let repository = directory.ancestors().find(|dir| dir.join(".git").exists());
        for project in [directory].into_iter().chain(repository.filter(|&root| root != directory)) {
            let names = [".claude/settings.json", ".claude/settings.local.json"];
            files.extend(names.map(|name| project.join(name)));
        }
        Self::read(files)
    }

    fn read(files: Vec<PathBuf>) -> Result<Self, Refusal> {
        let mut found = Vec::new();
        // Opening a FIFO would hang.
        for file in files.into_iter().filter(|file| file.is_file()) {
            let unreadable = |cause: &dyn std::error::Error| {
                Refusal::Unenforceable(format!("cannot read Claude Code's {file:?}: {cause}"))
            };
            let bytes = fs::read(&file).map_err(|error| unreadable(&error))?;
            let text = String::from_utf8_lossy(&bytes);
            match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
                Ok(settings) => found.push((file, settings)),
                Err(error) if text.contains("\"sandbox\"") => return Err(unreadable(&error)),
                Err(_) => {}
            }
        }
        Ok(Self(found))
    }

    /// No file overrides another here, because a confined command can write the project's.
    pub(crate) fn is_sandbox_on(&self) -> bool {
        self.0.iter().any(|(_, settings)| settings["sandbox"]["enabled"] == true)
    }

    /// Refuses if Claude Code's sandbox closes a file that `workspace` leaves open.
    pub(crate) fn must_be_kept_by(&self, workspace: &Workspace) -> Result<(), Refusal> {
        for (file, settings) in &self.0 {
            let list = |pointer| {
                let items = settings.pointer(pointer).and_then(Value::as_array);
                items.into_iter().flatten().filter_map(Value::as_str)
            };
            let denied = |tool| {
                list("/permissions/deny").filter_map(move |rule| {
                    rule.strip_prefix(tool)?.strip_prefix('(')?.strip_suffix(')')
                })
            };
            let reads = list("/sandbox/filesystem/denyRead").chain(denied("Read"));
            // In a permission rule, one slash is the project and two are the root.
            let edits = denied("Edit").map(|path| path.strip_prefix('/').unwrap_or(path));
            let writes = list("/sandbox/filesystem/denyWrite").chain(edits);
            let writes = writes.filter(|pattern| !is_outside(pattern, workspace));
            let mut rules = (reads.map(|path| format!("no reading of {path:?}")))
                .chain(writes.map(|path| format!("no writing to {path:?}")));
            if let Some(rule) = rules.next() {
                return Err(Refusal::Unmatched { rule, file: file.clone() });
            }
        }
        Ok(())
    }
}

fn is_outside(pattern: &str, workspace: &Workspace) -> bool {
    let is_literal = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '[']);
    let stem =
        paths::at_home(&PathBuf::from_iter(Path::new(pattern).iter().take_while(is_literal)));
    stem.is_absolute() && workspace.must_exclude(&Route::to(&stem).end).is_ok()
}

#[cfg(all(test, unix))]
#[allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(texts: &[&str]) -> Result<Settings, Refusal> {
        let scratch = tempfile::tempdir().unwrap();
        let write = |(index, text): (usize, _)| {
            let file = scratch.path().join(index.to_string());
            fs::write(&file, text).unwrap();
            file
        };
        Settings::read(texts.iter().enumerate().map(write).collect())
    }

    #[test]
    fn any_file_turns_it_on_and_one_that_may_but_is_broken_refuses() {
        let (on, off) = (r#"{"sandbox":{"enabled":true}}"#, r#"{"sandbox":{"enabled":false}}"#);
        assert!(read(&[&format!("\u{feff}{on}\r\n"), off]).unwrap().is_sandbox_on());
        assert!(!read(&[off, "", "[]", "{,"]).unwrap().is_sandbox_on());
        assert!(read(&[&on[..20]]).is_err());
    }

    #[test]
    fn only_rules_that_the_workspace_would_break_refuse() {
        let own = vec!["/project".into()];
        let workspace = Workspace { own, temporary: "/scratch".into(), has_network: false };
        let is_kept = |settings: Value| {
            read(&[&settings.to_string()]).unwrap().must_be_kept_by(&workspace).is_ok()
        };
        let deny = |rule: &str| is_kept(json!({ "permissions": { "deny": [rule] } }));
        assert_eq!(["Bash(curl:*)", "Edit(//other/**)", "WebFetch"].map(deny), [true; 3]);
        let broken = ["Read(./.env)", "Edit(/docs)", "Edit(//project/a)", "Edit(//**/*.pem)"];
        assert_eq!(broken.map(deny), [false; 4]);
        let files =
            |key: &str, path| is_kept(json!({ "sandbox": { "filesystem": { key: [path] } } }));
        assert!(files("denyWrite", "/other"));
        assert!(!files("denyWrite", "./secrets") && !files("denyRead", "/other"));
    }
}
