//! What confines the commands of one call.

use std::fmt;
use std::path::{Path, PathBuf};

use jobs_process::{Command, Confinement, Proposal};

use crate::codex::Launch;
use crate::refusal::Refusal;
use crate::workspace::Workspace;
use crate::{kernel, paths, protected};

/// What confines the commands of one call. It displays as what it allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy(pub(crate) Enforcer);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Enforcer {
    /// `read_only` adds to the usual [`protected`] paths. With `None`, not even those are kept.
    Kernel {
        workspace: Workspace,
        read_only: Option<Vec<PathBuf>>,
    },
    Codex(Launch),
}

impl Policy {
    /// Confines the process that is about to start, or else makes sure that none is needed.
    pub fn enforce(&self, proposal: Proposal<'_>) -> Result<(), Refusal> {
        let is_ours = |confinement: &Confinement| confinement.policy == self.fingerprint();
        match (proposal.command, proposal.running) {
            (Some(command), _) => self.confine(command),
            (None, Some(running)) if running.confinement.as_ref().is_some_and(is_ours) => Ok(()),
            (None, Some(_)) => Err(Refusal::OtherTerminal),
            (None, None) => Err(Refusal::Elsewhere),
        }
    }

    pub(crate) fn can_write(&self, path: &Path) -> bool {
        match &self.0 {
            Enforcer::Kernel { workspace, .. } => {
                workspace.roots().any(|root| path.starts_with(root))
            }
            Enforcer::Codex(launch) => launch.profile.can_write(path),
        }
    }

    fn confine(&self, command: &mut Command) -> Result<(), Refusal> {
        if command.confinement.is_some() {
            return Err(Refusal::Unenforceable("another hook has confined the command".into()));
        }
        let mut confinement = Confinement::new(self.fingerprint());
        match &self.0 {
            Enforcer::Kernel { workspace, read_only } => {
                kernel::confine(&mut confinement, workspace)?;
                if let Some(more) = read_only {
                    confinement.mounts =
                        protected::mounts(&Vec::from_iter(workspace.roots()), more);
                }
            }
            Enforcer::Codex(launch) => {
                launch.wrap(command);
                confinement.is_nested = cfg!(target_os = "linux");
            }
        }
        command.confinement = Some(confinement);
        command.failure_remark = Some(format!("it ran in {self}"));
        Ok(())
    }

    fn fingerprint(&self) -> String {
        match &self.0 {
            Enforcer::Kernel { workspace, read_only } => {
                format!("{workspace:?} {}", read_only.is_some())
            }
            Enforcer::Codex(launch) => launch.profile.to_json().to_string(),
        }
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (whose, open, closed, has_network) = match &self.0 {
            Enforcer::Kernel { workspace, read_only } => {
                let closed = read_only.as_ref().map_or_else(String::new, |more| {
                    let more = more.iter().filter(|path| self.can_write(path));
                    String::from_iter(more.map(|path| format!("{}, ", path.display())))
                        + protected::SUMMARY
                });
                ("a", paths::list(workspace.roots()), closed, workspace.has_network)
            }
            Enforcer::Codex(Launch { profile, .. }) => {
                let [open, closed] =
                    [profile.writable(), profile.closed()].map(|it| paths::list(&it));
                ("Codex's", open, closed, profile.has_network)
            }
        };
        write!(f, "{whose} sandbox: ")?;
        match (open.is_empty(), closed.is_empty()) {
            (true, _) => write!(f, "no writes")?,
            (false, true) => write!(f, "writes only under {open}")?,
            (false, false) => write!(f, "writes only under {open} (not {closed})")?,
        }
        let network = if has_network { "network allowed" } else { "no network" };
        write!(f, ", no signals to other jobs, {network}")
    }
}
