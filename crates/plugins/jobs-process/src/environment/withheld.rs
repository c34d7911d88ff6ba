//! Tells an agent what its commands do not get, once that may matter.

use std::collections::HashSet;
use std::sync::Arc;

use jobs::SessionId;
use parking_lot::Mutex;

const MAX_NAMES: usize = 12;
/// Past this, all are forgotten, and each is told once more.
const MAX_SESSIONS: usize = 4096;

/// Who has heard about which setting.
pub(crate) type Told = Arc<Mutex<HashSet<(SessionId, &'static str)>>>;

/// The credentials that one command does not get.
#[derive(Clone, Debug)]
pub(crate) struct Withheld {
    pub(crate) names: Vec<String>,
    /// Those of them that the command's text mentions.
    pub(crate) wanted: Vec<String>,
    pub(crate) setting: &'static str,
    pub(crate) session: SessionId,
    pub(crate) told: Told,
}

impl Withheld {
    /// What to say of a failure: all names for an agent's first, and later just the wanted ones.
    pub(crate) fn remark(&self) -> Option<String> {
        let mut told = self.told.lock();
        if told.len() >= MAX_SESSIONS {
            told.clear();
        }
        let is_first = told.insert((self.session.clone(), self.setting));
        let others = self.names.iter().filter(|name| is_first && !self.wanted.contains(name));
        let names = Vec::from_iter(self.wanted.iter().chain(others).map(String::as_str));
        let (shown, more) = match names.split_at_checked(MAX_NAMES) {
            Some((shown, rest @ [_, ..])) => (shown, format!(" and {} more", rest.len())),
            _ => (&names[..], String::new()),
        };
        (!shown.is_empty()).then(|| {
            let (shown, setting) = (shown.join(", "), self.setting);
            format!("withheld from it: {shown}{more} (if needed, the user can set {setting})")
        })
    }
}
