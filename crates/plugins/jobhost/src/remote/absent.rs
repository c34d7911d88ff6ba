//! Stands in for `--temporal` in a build without it.

use std::future::pending;
use std::process::ExitCode;

use anyhow::{Result, bail};
use jobs::{Hooks, Reclaim, Reclaimer, Starter};
use jobs_durable::Options;
use tool_jobs::Toolbox;
use tool_shell::Shell;

use crate::settings::Settings;

const ABSENT: &str = match cfg!(windows) {
    true => "Temporal is not offered on Windows",
    false => "this jobhost was built without Temporal; install it with `--features temporal`",
};

pub(crate) enum Remote {}

impl Remote {
    pub(crate) fn new(_address: &str, _settings: &mut Settings) -> Result<Self> {
        bail!(ABSENT)
    }

    pub(crate) fn add_shell(&self, _tools: &mut Toolbox, _shell: Shell) {
        match *self {}
    }

    pub(crate) async fn work(self, _queue: &str, _shells: Vec<Shell>) -> Result<ExitCode> {
        match self {}
    }
}

pub(crate) fn reclaim_in(_address: &str, _: &mut Settings, options: Options) -> Result<Options> {
    Ok(options.reclaim_with(OutOfReach))
}

/// Keeps a session's remote jobs as they are, for a build that can reach them.
struct OutOfReach;

impl Reclaimer for OutOfReach {
    fn name(&self) -> &str {
        "temporal"
    }

    fn reclaim(&self, _found: Reclaim) -> Starter {
        Starter::new(|job| {
            job.update_progress(format!("on a worker, and out of reach: {ABSENT}"));
            Ok(Hooks::new(pending(), |_reason| Err(ABSENT.into())))
        })
    }
}
