//! Runs a command through `codex sandbox`.
//!
//! The launcher starts in the policy's directory, in a new session and pid namespace, and kills all
//! that the command leaves running. A script on each side of it gives back the workdir, the
//! terminal and follow-on jobs.

use std::ffi::OsStr;
use std::path::PathBuf;

use jobs_process::Command;
use serde_json::{Map, Value};

use super::profile::Profile;
use crate::refusal::Refusal;

const OUTSIDE: &str = include_str!("outside.bash");
const INSIDE: &str = include_str!("inside.sh");

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    launcher: PathBuf,
    state: Map<String, Value>,
    pub(crate) profile: Profile,
}

impl Launch {
    /// `None` if the call carries no policy, or one that confines nothing.
    pub(crate) fn asked_by(meta: &Map<String, Value>) -> Result<Option<Self>, Refusal> {
        let state = meta.get("codex/sandbox-state").or(meta.get("codex/sandbox-state-meta"));
        let Some(state) = state else { return Ok(None) };
        let Some(profile) = Profile::of(state)? else { return Ok(None) };
        if cfg!(windows) {
            return Err(Refusal::Unenforceable("following Codex's needs Linux or macOS".into()));
        }
        let named = meta.get("codex/sandbox-launcher").map(|it| &it["codexExecutable"]);
        let launcher = PathBuf::from(named.and_then(Value::as_str).ok_or_else(|| {
            Refusal::Unenforceable("this version of Codex names no launcher for it".into())
        })?);
        if !launcher.is_absolute() || !launcher.is_file() {
            return Err(Refusal::Unenforceable(format!(
                "Codex's launcher {launcher:?} is missing"
            )));
        }
        let state = state.as_object().cloned().unwrap_or_default();
        Ok(Some(Self { launcher, state, profile }))
    }

    pub(crate) fn wrap(&self, command: &mut Command) {
        let mut state = self.state.clone();
        state.insert("permissionProfile".into(), self.profile.to_json());
        let (state, workdir) = (Value::from(state).to_string(), command.workdir.clone());
        let [inside, outside] = [INSIDE, OUTSIDE].map(without_comments);
        let text = OsStr::new;
        command.wrap("/bin/sh", [text("-c"), text(&inside), text("sh"), workdir.as_os_str()]);
        command.wrap(&self.launcher, ["sandbox", "--sandbox-state-json", &state, "--"]);
        // Not from `PATH`, where a confined command may be able to put one. `-p` reads no BASH_ENV.
        command.wrap("/bin/bash", ["--norc", "-p", "-c", &outside, "bash"]);
    }
}

/// They would show in every listing of processes.
fn without_comments(script: &str) -> String {
    Vec::from_iter(script.lines().filter(|line| !line.starts_with('#'))).join("\n")
}
