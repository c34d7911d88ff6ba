//! What goes to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;

use jobs::{Change, JobRegistry, JobView};
use tracing::Level;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub(crate) fn init(level: LevelFilter) {
    // Below `warn` the MCP library logs whole requests, and one may hold a password for a terminal.
    // Temporal's client warns of each retry, many times a second for as long as an outage lasts.
    let filter = Targets::new()
        .with_default(level)
        .with_target("rmcp", level.min(LevelFilter::WARN))
        .with_target("temporalio_client::retry", level.min(LevelFilter::ERROR));
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_ansi(false)
        .with_max_level(level)
        .log_internal_errors(false)
        .finish()
        .with(filter)
        .init();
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
