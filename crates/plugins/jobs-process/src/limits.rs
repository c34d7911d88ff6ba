//! Keeps the user's resource limits from ending the host, while its commands still get them.

use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

static USERS_OPEN_FILES: OnceLock<u64> = OnceLock::new();

/// Makes this process outlast the limits that shells usually set. Call it early in a host's `main`.
///
/// A write past `ulimit -f` then fails and does not kill, and the soft limit on open files rises to
/// the hard one. Commands of a [`Launcher`](crate::Launcher) start with the user's limits.
pub fn outlast_limits() {
    // Caught and not ignored, because `exec` resets only a handler.
    extern "C" fn do_nothing(_signal: libc::c_int) {}
    let handler: extern "C" fn(libc::c_int) = do_nothing;
    #[allow(unsafe_code)]
    // SAFETY: a handler that does nothing is signal safe.
    unsafe {
        libc::signal(libc::SIGXFSZ, handler as libc::sighandler_t)
    };
    USERS_OPEN_FILES.get_or_init(open_files);
    allow_open_files(u64::MAX);
}

/// The soft limit that the user gave this process.
pub(crate) fn users_open_files() -> u64 {
    USERS_OPEN_FILES.get().copied().unwrap_or_else(open_files)
}

fn open_files() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// Sets the soft limit, as far as the hard one lets it. If the system refuses, the old one serves.
pub(crate) fn allow_open_files(count: u64) {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let count = count.min(maximum.unwrap_or(u64::MAX));
    let set = |count| setrlimit(Resource::Nofile, Rlimit { current: Some(count), maximum });
    // macOS has no hard limit, and may refuse more than `OPEN_MAX` all the same. See setrlimit(2).
    const OPEN_MAX: u64 = 10240;
    if set(count).is_err() && (open_files()..count).contains(&OPEN_MAX) {
        set(OPEN_MAX).ok();
    }
}
