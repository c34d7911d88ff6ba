//! Ways to wait, and to make calls at awkward moments.

use std::sync::Barrier;
use std::time::Duration;
use std::{panic, thread};

use tokio::runtime::Handle;

/// How long a rule waits for an event before it fails. No rule that passes waits this out.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) async fn within_patience<T>(expected: &str, event: impl Future<Output = T>) -> T {
    let waited = tokio::time::timeout(PATIENCE, event).await;
    waited.unwrap_or_else(|_| panic!("{expected} never came"))
}

/// Runs `call` until `event` comes, which must be first.
pub(crate) async fn run_until<T>(call: impl Future, event: impl Future<Output = T>) -> T {
    tokio::select! {
        biased;
        _ = call => panic!("the call did not wait"),
        event = event => event,
    }
}

/// Makes a call from inside a callback. It hangs if the backend holds a lock that the call needs.
pub(crate) fn call_back<T>(call: impl Future<Output = T>) -> T {
    tokio::task::block_in_place(|| Handle::current().block_on(call))
}

/// Makes `count` calls at once, each from a thread of its own.
pub(crate) fn race<T: Send>(count: usize, call: impl AsyncFn(usize) -> T + Sync) -> Vec<T> {
    let (runtime, start) = (Handle::current(), Barrier::new(count));
    let racer = |index| {
        start.wait();
        runtime.block_on(call(index))
    };
    thread::scope(|threads| {
        let racers = Vec::from_iter((0..count).map(|index| threads.spawn(move || racer(index))));
        let results = racers.into_iter().map(|racer| racer.join());
        results.map(|result| result.unwrap_or_else(|panic| panic::resume_unwind(panic))).collect()
    })
}
