//! Which environment variables a command gets.

mod credentials;
mod git;
mod inherited;
mod mask;
mod routes;
mod withheld;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

pub(crate) use inherited::Inherited;
pub use mask::Mask;
use wildmatch::WildMatch;
pub(crate) use withheld::{Told, Withheld};

use crate::Config;

/// One step from the host's environment to a command's.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    Set(OsString, OsString),
    /// As `Set`, unless `pass_env` has that very name.
    Preset(String, String),
    /// Removes all that match, but for those whose very name is in `pass_env`.
    Unset(String),
    GitConfig(String, String),
}

/// Windows ignores the case of a variable's name, so there all names are kept in upper case.
pub(crate) fn canonical(name: impl Into<OsString>) -> OsString {
    let mut name = name.into();
    if cfg!(windows) {
        name.make_ascii_uppercase();
    }
    name
}

/// For canonical names.
fn matcher(pattern: &str) -> WildMatch {
    WildMatch::new(&canonical(pattern).to_string_lossy())
}

/// A command's variables, and the names of the credentials that it does not get.
pub(crate) fn build(
    config: &Config,
    inherited: &Inherited,
    changes: impl IntoIterator<Item = Change>,
) -> (BTreeMap<OsString, OsString>, Vec<String>) {
    let (mut env, withheld) = inherited.under(config);
    let pinned = Vec::from_iter(config.pass_env.iter().map(canonical));
    let is_pinned = |name: &OsStr| !pinned.is_empty() && pinned.contains(&canonical(name));
    let mut git_config = git::take_config(&mut env);
    for change in changes {
        match change {
            Change::Set(name, value) => drop(env.insert(canonical(name), value)),
            Change::Preset(name, _) if is_pinned(name.as_ref()) => {}
            Change::Preset(name, value) => drop(env.insert(canonical(name), value.into())),
            Change::Unset(pattern) if pattern.contains('*') => {
                let pattern = matcher(&pattern);
                env.retain(|name, _| !pattern.matches(&name.to_string_lossy()) || is_pinned(name));
            }
            Change::Unset(name) if is_pinned(name.as_ref()) => {}
            Change::Unset(name) => drop(env.remove(&canonical(name))),
            Change::GitConfig(key, value) => git_config.push([key.into(), value.into()]),
        }
    }
    git::add_config(&mut env, git_config);
    (env, withheld)
}
