//! Settings.

use std::path::PathBuf;

use jobs::{Error, Result};
use serde::{Deserialize, Serialize};

/// The settings of a [`Sandbox`](crate::Sandbox).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// What confines commands.
    pub sandbox: Mode,
    /// More places that belong to the workspace. Each is absolute, or starts with `~/`. One that is
    /// missing is made, as a directory.
    pub sandbox_write: Vec<PathBuf>,
    /// Whether commands in the workspace can use the network. By default they can, unless Claude
    /// Code's sandbox is on.
    pub sandbox_network: Option<bool>,
    /// Lets commands in the workspace change the clients' settings and git's hooks and config in
    /// the project. Keeping those read-only needs a mount namespace, which some systems forbid.
    pub sandbox_unprotected: bool,
}

/// What confines commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// The [client](crate::Client)'s sandbox, if it has one.
    #[default]
    Client,
    /// That, and in any case the workspace.
    Workspace,
    /// Nothing.
    Off,
}

impl Config {
    /// Names the first setting that cannot be used.
    pub fn validate(&self) -> Result<()> {
        match self.sandbox_write.iter().find(|path| !path.is_absolute() && !path.starts_with("~")) {
            Some(path) => Err(Error::InvalidConfig(format!(
                "sandbox_write takes absolute paths, or ones that start with ~/, not {path:?}"
            ))),
            None => Ok(()),
        }
    }
}
