//! What the system tells of processes that are not ours.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;

use std::ffi::OsString;
use std::iter;

/// Pids can be reused during a walk up the ancestors, which could lead it in a circle.
const MAX_ANCESTORS: usize = 256;

/// Any process, by its pid. Each call asks the system anew, and gets nothing if the process has
/// ended or is hidden from this user.
///
/// ```
/// use jobs_process::OtherProcess;
///
/// let this = OtherProcess::current();
/// assert_eq!(this.arguments(), Vec::from_iter(std::env::args_os()));
/// assert_eq!(this.variable("PATH"), std::env::var_os("PATH"));
/// assert!(this.ancestors().all(|ancestor| ancestor != this));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OtherProcess(pub u32);

impl OtherProcess {
    /// This process.
    pub fn current() -> Self {
        Self(std::process::id())
    }

    /// Its parent, that one's parent, and so on.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        let mut pid = self.0;
        let next = move || system::parent(pid).inspect(|&parent| pid = parent);
        iter::from_fn(next).take(MAX_ANCESTORS).map(Self)
    }

    /// Its command line, from the program's name on.
    pub fn arguments(self) -> Vec<OsString> {
        system::arguments(self.0)
    }

    /// A variable of the environment that it started with.
    pub fn variable(self, name: &str) -> Option<OsString> {
        system::environment(self.0).iter().find_map(|entry| {
            let (key, value) = entry.to_str()?.split_once('=')?;
            let is_it = if cfg!(windows) { key.eq_ignore_ascii_case(name) } else { key == name };
            is_it.then(|| value.into())
        })
    }

    /// Its user: a number, or on Windows a security identifier such as `S-1-5-18`.
    pub fn user(self) -> Option<String> {
        system::user(self.0)
    }

    /// Whether both have the same standard input. Only Linux tells.
    pub fn shares_stdin_with(self, other: Self) -> Option<bool> {
        let own = system::stdin(self.0)?;
        Some(system::stdin(other.0) == Some(own))
    }

    /// Whether its standard output is a terminal. Only Linux tells.
    pub fn writes_to_terminal(self) -> Option<bool> {
        system::writes_to_terminal(self.0)
    }
}
