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

/// A command's variables, and the names of the credentials that it does not get.
pub(crate) fn build(
    config: &Config,
    inherited: &Inherited,
    changes: impl IntoIterator<Item = Change>,
) -> (BTreeMap<OsString, OsString>, Vec<String>) {
    let (mut env, withheld) = inherited.under(config);
    let is_pinned = |name: &OsStr| config.pass_env.iter().any(|pinned| name == &**pinned);
    let mut git_config = git::take_config(&mut env);
    for change in changes {
        match change {
            Change::Set(name, value) => drop(env.insert(name, value)),
            Change::Preset(name, _) if is_pinned(name.as_ref()) => {}
            Change::Preset(name, value) => drop(env.insert(name.into(), value.into())),
            Change::Unset(pattern) if pattern.contains('*') => {
                let pattern = WildMatch::new(&pattern);
                env.retain(|name, _| !pattern.matches(&name.to_string_lossy()) || is_pinned(name));
            }
            Change::Unset(name) if is_pinned(name.as_ref()) => {}
            Change::Unset(name) => drop(env.remove(OsStr::new(&name))),
            Change::GitConfig(key, value) => git_config.push([key.into(), value.into()]),
        }
    }
    git::add_config(&mut env, git_config);
    (env, withheld)
}
