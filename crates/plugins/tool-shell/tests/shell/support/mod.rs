//! A host to call, and ways to see from outside what its commands do.

mod host;
mod process;
mod rerun;
mod scratch;

use std::time::{Duration, Instant};

pub(crate) use host::{Host, job_after};
pub(crate) use process::Process;
pub(crate) use rerun::{is_rerun, passed_in_own_process, rerun_line};
pub(crate) use scratch::{HOLD, Scratch, WAIT};

pub(crate) const SUCCESS: &str = "[status: completed, exit code: 0]";
/// How long a test waits for what should happen at once.
const PATIENCE: Duration = Duration::from_secs(25);

/// For what happens in other processes, and so comes with no event.
pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let began = Instant::now();
    while !holds().await {
        assert!(began.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}
