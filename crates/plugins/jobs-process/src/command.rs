//! What to run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A program with all that it starts from. [`Launcher::command`](crate::Launcher::command) makes one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Command {
    /// A path, or a name to look up in the `PATH` of `env`.
    pub program: OsString,
    /// The arguments that follow the program.
    pub args: Vec<OsString>,
    /// The whole environment. Nothing else is inherited.
    pub env: BTreeMap<OsString, OsString>,
    /// An absolute path.
    pub workdir: PathBuf,
    /// How long a stop waits between `TERM` and `KILL`.
    pub kill_grace_ms: u64,
}

impl Command {
    /// Runs this command through another program, such as a sandbox.
    ///
    /// ```
    /// # let launcher = jobs_process::Launcher::new(Default::default());
    /// let mut command = launcher.command("make", None)?;
    /// command.wrap("nice", ["-n", "10"]);
    /// assert_eq!(command.program, "nice");
    /// assert_eq!(command.args, ["-n", "10", "make"]);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn wrap(
        &mut self,
        program: impl Into<OsString>,
        args: impl IntoIterator<Item: Into<OsString>>,
    ) {
        let wrapped = std::mem::replace(&mut self.program, program.into());
        self.args.splice(..0, args.into_iter().map(Into::into).chain([wrapped]));
    }

    /// Sets environment variables.
    pub fn set_env(&mut self, variables: &[(&str, &str)]) {
        self.env.extend(variables.iter().map(|&(name, value)| (name.into(), value.into())));
    }
}
