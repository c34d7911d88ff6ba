//! Stands in for `--temporal` in a build without it.

use std::process::ExitCode;

use anyhow::{Result, bail};
use jobs_durable::Options;
use tool_jobs::Toolbox;
use tool_shell::Shell;

use crate::settings::Settings;

pub(crate) enum Remote {}

impl Remote {
    pub(crate) fn new(_address: &str, _settings: &mut Settings) -> Result<Self> {
        bail!("this jobhost was built without Temporal; install it with `--features temporal`")
    }

    pub(crate) fn add_shell(&self, _tools: &mut Toolbox, _shell: Shell) {
        match *self {}
    }

    pub(crate) fn reclaim_in(&self, _options: Options) -> Options {
        match *self {}
    }

    pub(crate) async fn work(self, _queue: &str, _settings: Settings) -> Result<ExitCode> {
        match self {}
    }
}
