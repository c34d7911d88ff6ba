//! What commands get of the host's own environment.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use parking_lot::Mutex;

use super::credentials::{holds_a_password, names_a_secret};
use super::routes::directs_traffic;
use super::{canonical, matcher};
use crate::Config;

/// The variables that pass, and the names of the credentials that do not.
type Sifted = (BTreeMap<OsString, OsString>, Vec<String>);
type Variables = Vec<(OsString, OsString)>;

/// Sifts the host's variables anew only when they have changed. It serves one [`Config`].
#[derive(Clone, Default)]
pub(crate) struct Inherited(Arc<Mutex<(Variables, Sifted)>>);

impl Inherited {
    pub(super) fn under(&self, config: &Config) -> Sifted {
        let (all, mut last) = (Vec::from_iter(std::env::vars_os()), self.0.lock());
        if last.0 != all {
            *last = (all.clone(), sift(all, config));
        }
        last.1.clone()
    }
}

fn sift(all: Variables, config: &Config) -> Sifted {
    let any_of = |patterns: &[String]| {
        let patterns = Vec::from_iter(patterns.iter().map(|pattern| matcher(pattern)));
        move |name: &str| patterns.iter().any(|pattern| pattern.matches(name))
    };
    let (is_passed, is_barred) = (any_of(&config.pass_env), any_of(&config.withhold_env));
    let mut withheld = Vec::new();
    let mut is_allowed = |name: &str, value: &str| {
        if is_passed(name) || is_barred(name) {
            return is_passed(name);
        }
        let is_credential =
            (names_a_secret(name) || holds_a_password(value)) && !directs_traffic(name, value);
        withheld.extend(is_credential.then(|| name.to_owned()));
        !is_credential
    };
    let env = all
        .into_iter()
        .map(|(name, value)| (canonical(name), value))
        .filter(|(name, value)| is_allowed(&name.to_string_lossy(), &value.to_string_lossy()))
        .collect();
    withheld.sort();
    (env, withheld)
}
