//! Ways to see from outside what commands do, for the tests that run real processes.

#![allow(clippy::unwrap_used)]

#[cfg(target_os = "linux")]
mod process;
#[cfg(target_os = "linux")]
mod rerun;
#[cfg(target_os = "linux")]
mod scratch;
mod waiting;

pub mod puppet;

#[cfg(target_os = "linux")]
pub use process::{Process, is_alive};
#[cfg(target_os = "linux")]
pub use rerun::{is_rerun, passed_in_own_process, rerun_line};
#[cfg(target_os = "linux")]
pub use scratch::{HOLD, Scratch, WAIT};
pub use waiting::{PATIENCE, eventually, found, found_blocking, line_in};

/// Settings under which commands get none of the developer's own variables. A credential among
/// those would be named in the status of the first command that fails.
pub fn process_config() -> jobs_process::Config {
    let mut config = jobs_process::Config::default();
    config.withhold_env = vec!["*".into()];
    config.pass_env = ["PATH", "HOME", "LANG", "LC_*", "TMPDIR", "XDG_*"].map(Into::into).into();
    config
}

/// Panics unless `text` has each of `parts`.
#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

/// The job id that follows the last `words` in `text`.
#[track_caller]
pub fn job_after(words: &str, text: &str) -> String {
    let Some((_, rest)) = text.rsplit_once(words) else { panic!("no {words:?} in {text:?}") };
    rest.chars().take_while(|&c| c.is_ascii_alphanumeric() || "-_".contains(c)).collect()
}
