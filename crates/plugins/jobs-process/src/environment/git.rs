//! Git's numbered variables, which outrank its files and yield to `git -c`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

const COUNT: &str = "GIT_CONFIG_COUNT";

fn names(number: usize) -> [OsString; 2] {
    ["KEY", "VALUE"].map(|part| format!("GIT_CONFIG_{part}_{number}").into())
}

/// Removes the settings, and returns those that are whole. Git refuses to run if a part is missing,
/// as when it was withheld.
pub(super) fn take_config(env: &mut BTreeMap<OsString, OsString>) -> Vec<[OsString; 2]> {
    let len = env.remove(OsStr::new(COUNT)).and_then(|len| len.to_str()?.parse::<u16>().ok());
    let take = |number| {
        let [key, value] = names(number).map(|name| env.remove(&name));
        Some([key?, value?])
    };
    (0..len.map_or(0, usize::from)).filter_map(take).collect()
}

/// Adds `settings`, ahead of any that `env` has.
pub(super) fn add_config(env: &mut BTreeMap<OsString, OsString>, mut settings: Vec<[OsString; 2]>) {
    settings.extend(take_config(env));
    if !settings.is_empty() {
        env.insert(COUNT.into(), settings.len().to_string().into());
    }
    for (number, setting) in settings.into_iter().enumerate() {
        env.extend(names(number).into_iter().zip(setting));
    }
}
