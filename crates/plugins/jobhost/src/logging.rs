//! What goes to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jobs::{Change, JobRegistry, JobView};
use tracing::Level;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const MAX_QUEUED_LINES: usize = 1000;
const FLUSH_PATIENCE: Duration = Duration::from_millis(500);

/// To a thread that the first line starts. A client may never read our stderr, and then only that
/// thread is stuck.
static QUEUE: OnceLock<SyncSender<Entry>> = OnceLock::new();

enum Entry {
    Line(Vec<u8>),
    /// Dropped once all before it is written.
    Mark(mpsc::Sender<()>),
}

/// Drops a line that finds the queue full.
struct Lossy;

impl Write for Lossy {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let queue = QUEUE.get_or_init(|| {
            let (queue, entries) = mpsc::sync_channel(MAX_QUEUED_LINES);
            let write = |entry| match entry {
                Entry::Line(line) => drop(io::stderr().write_all(&line)),
                Entry::Mark(reached) => drop(reached),
            };
            std::thread::Builder::new().spawn(move || entries.into_iter().for_each(write)).ok();
            queue
        });
        queue.try_send(Entry::Line(line.to_vec())).ok();
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn init(level: LevelFilter) {
    // Temporal's client warns of each retry, many times a second for as long as an outage lasts.
    let filter = Targets::new()
        .with_default(level)
        .with_target("temporalio_client::retry", level.min(LevelFilter::ERROR));
    let format = tracing_subscriber::fmt().with_writer(|| Lossy).with_ansi(false);
    format.with_max_level(level).finish().with(filter).init();
}

/// Gives the last lines a moment to be written.
pub(crate) fn flush() {
    let (mark, reached) = mpsc::channel();
    if QUEUE.get().is_some_and(|queue| queue.try_send(Entry::Mark(mark)).is_ok()) {
        reached.recv_timeout(FLUSH_PATIENCE).ok();
    }
}

/// Logs each job's life, without its label: that is the model's text, and may hold a secret.
pub(crate) fn log_jobs(jobs: &dyn JobRegistry) {
    let log = |change, JobView { id, status, detail, .. }: &JobView| match change {
        Change::Started => tracing::info!(%id, "job started"),
        Change::Stopping => tracing::info!(%id, "job asked to stop"),
        Change::Settled => tracing::info!(%id, %status, detail = detail.as_deref(), "job ended"),
        _ => {}
    };
    if tracing::enabled!(Level::INFO) {
        jobs.subscribe(None, Arc::new(log)).keep();
    }
}

/// A line for the person who typed the command, whatever the log level.
pub(crate) fn remark(message: impl Display) {
    writeln!(io::stderr(), "jobhost: {message}").ok();
}
