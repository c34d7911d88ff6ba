//! Stands in for terminals on a system that has none.

use anyhow::{Result, bail};
use jobs::{JobId, JobView};
use jobs_control::{Control, RemoteHost};
use jobs_process::Launcher;
use tool_jobs::Toolbox;

pub(crate) struct Terminals;

#[expect(dead_code, reason = "nobody joins")]
pub(crate) enum Parting {
    Left,
    Closed,
}

pub(crate) fn check() -> Result<()> {
    bail!("attach needs terminals, which are not offered on Windows")
}

pub(crate) fn add_tools(_: &mut Toolbox, _: Launcher) -> jobs::Result<Terminals> {
    Ok(Terminals)
}

pub(crate) fn offer(_: &Control, _: Terminals) {}

pub(crate) async fn join(_: &RemoteHost, _: JobId) -> Result<Parting> {
    check().map(|()| Parting::Closed)
}

pub(crate) fn waits_for_input(_: &JobView) -> bool {
    false
}
