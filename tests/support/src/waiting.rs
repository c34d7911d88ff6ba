//! Waits for what happens in other processes, and so comes with no event.

use std::path::Path;
use std::time::{Duration, Instant};

/// How long anything may take on a loaded machine before a test gives up.
pub const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(5);

/// Returns once `holds` does.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let began = Instant::now();
    while !holds().await {
        assert!(began.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(PAUSE).await;
    }
}

/// The first thing that `probe` finds.
pub async fn found<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let mut result = None;
    eventually("it is found", async || {
        result = probe();
        result.is_some()
    })
    .await;
    result.unwrap()
}

/// As [`found`], for a test with no runtime.
#[track_caller]
pub fn found_blocking<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(PAUSE);
    }
}

/// Waits for a program to write a whole line to `file`.
pub async fn line_in(file: &Path) -> String {
    let read = || std::fs::read_to_string(file).unwrap_or_default();
    eventually(&format!("{file:?} is written"), async || read().ends_with('\n')).await;
    read().trim_end().to_owned()
}
