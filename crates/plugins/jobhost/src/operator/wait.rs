//! `jobhost wait`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use jobs::{JobView, Status, Watch};
use jobs_process::Exit;
use tokio::time::{sleep, timeout};

use super::describe;
use super::entry::Entry;
use super::sources::Sources;
use crate::{logging, stdout};

/// As with `timeout` and `env`, our own failure has a code that few programs use.
const CANNOT_WAIT: u8 = 125;
const MOVING_TIME: Duration = Duration::from_secs(5);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

pub(super) async fn wait(name: &str) -> ExitCode {
    match ending(name).await {
        Ok(job) => {
            stdout::print(format!("job {} finished {}\n", job.id, describe::status(&job))).ok();
            ExitCode::from(exit_code(&job))
        }
        Err(error) => {
            logging::remark(format_args!("{error:#}"));
            ExitCode::from(CANNOT_WAIT)
        }
    }
}

async fn ending(name: &str) -> Result<JobView> {
    let mut sources = Sources::open()?;
    let mut entry = sources.find(name).await?;
    loop {
        tracing::info!(job = entry.name(), "waiting");
        let error = match entry.source.jobs.watch(entry.job.id, Watch::Ending).await {
            Ok(job) => return Ok(job),
            Err(error) => entry.explain(error),
        };
        entry = timeout(MOVING_TIME, find_moved(&entry, &mut sources)).await.map_err(|_| error)?;
    }
}

/// A named session's job outlives its host, and turns up elsewhere once that has let go of it.
async fn find_moved(entry: &Entry, sources: &mut Sources) -> Entry {
    loop {
        match sources.survey().await.and_then(|survey| survey.find(&entry.name())) {
            Ok(found) if found.source.host != entry.source.host => return found,
            _ => sleep(RETRY_INTERVAL).await,
        }
    }
}

/// As a shell gives it. A job that was killed or failed is never a success, whatever it exited with.
fn exit_code(job: &JobView) -> u8 {
    let code = match job.facts.get() {
        Some(Exit::Code(code)) => code,
        Some(Exit::Signal(signal)) => signal.saturating_add(128),
        None => 0,
    };
    u8::try_from(code).unwrap_or(u8::MAX).max((job.status != Status::Completed).into())
}
