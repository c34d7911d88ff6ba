//! Stands in for Landlock on other systems.

use jobs_process::Confinement;

use crate::refusal::Refusal;
use crate::workspace::Workspace;

pub(crate) fn check() -> Result<(), Refusal> {
    Err(Refusal::Unenforceable("confining commands to the workspace needs Linux".into()))
}

pub(crate) fn check_mounts() -> Result<(), Refusal> {
    check()
}

pub(crate) fn confine(_: &mut Confinement, _workspace: &Workspace) -> Result<(), Refusal> {
    check()
}
