//! A process that is about to start.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::environment::{Withheld, canonical};
use crate::system::Usage;

/// A program with all that it starts from, as a [hook](crate::CommandHook) sees it.
/// [`Launcher::prepare`](crate::Launcher::prepare) makes one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Command {
    /// A path, or a name to look up in the `PATH` of `env`.
    pub program: OsString,
    /// The arguments that follow the program.
    pub args: Vec<OsString>,
    /// The whole environment. Nothing else is inherited. On Windows the names are in upper case.
    pub env: BTreeMap<OsString, OsString>,
    /// An absolute path.
    pub workdir: PathBuf,
    /// How long a stop waits between `TERM` and `KILL`.
    pub kill_grace_ms: u64,
    /// What the kernel is to keep it from.
    pub confinement: Option<Confinement>,
    /// A clause for the job's detail if the command fails, such as that a sandbox was in force.
    pub failure_remark: Option<String>,
    pub(crate) caps: Caps,
    #[serde(skip)]
    pub(crate) for_host: ForHost,
}

/// The most that a whole tree may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Caps {
    pub(crate) memory_bytes: Option<u64>,
    pub(crate) processes: Option<u64>,
}

impl Caps {
    /// Which cap `usage` is over. `exact_bytes` is asked only if the resident memory is.
    pub(crate) fn excess(
        self,
        usage: &Usage,
        exact_bytes: impl FnOnce() -> Option<u64>,
    ) -> Option<String> {
        let count = usage.processes.len() as u64;
        if let Some(cap) = self.processes.filter(|&cap| count > cap) {
            return Some(format!("it ran {count} processes, over max_job_processes ({cap})"));
        }
        let cap = self.memory_bytes.filter(|&cap| usage.resident_bytes > cap)?;
        let bytes = exact_bytes().filter(|&bytes| bytes > cap)?;
        Some(format!("it used {bytes} bytes of memory, over max_job_memory_bytes ({cap})"))
    }
}

/// What a supervisor has no use for.
#[derive(Clone, Debug, Default)]
pub(crate) struct ForHost {
    pub(crate) label: String,
    pub(crate) input: Option<Arc<[u8]>>,
    #[cfg_attr(windows, expect(dead_code, reason = "output there is always a pipe"))]
    pub(crate) is_line_buffered: bool,
    pub(crate) stall_after_ms: u64,
    pub(crate) withheld: Option<Withheld>,
}

/// Restrictions that Linux applies to a command just before it runs, and to all its descendants.
///
/// With a ruleset, a filter or mounts, the command can gain no privileges, and root keeps only the
/// capabilities that files, users and low ports need. If any step fails, it does not start.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Confinement {
    /// Its maker's name for it, by which to compare it with another.
    pub policy: String,
    /// A Landlock ruleset.
    #[serde(skip)]
    #[cfg(unix)]
    pub ruleset: Option<Arc<std::os::fd::OwnedFd>>,
    /// A seccomp program, each instruction as `(code, jt, jf, k)`. It may be empty.
    pub filter: Vec<(u16, u8, u8, u32)>,
    /// Paths that are mounted over in a namespace of the command's own. Each is absolute, and has
    /// no link before its last part. An empty directory stands in for a missing one until the tree
    /// is gone.
    #[serde(default)]
    pub mounts: BTreeMap<PathBuf, Mount>,
    /// Whether it is a wrapper that confines, by running the real command in a session and a pid
    /// namespace of its own. A stop then asks only the processes in there, since the wrapper's
    /// death would kill them at once. A terminal is left for them to make their controlling one.
    pub is_nested: bool,
}

/// What a [`Confinement`] keeps a command from doing to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Mount {
    /// It cannot be renamed, removed or replaced. It stays writable, even in a read-only path.
    Pinned,
    /// Nor can it be written to, or anything under it.
    ReadOnly,
}

impl Confinement {
    /// One that restricts nothing yet, as for a command that a wrapper confines.
    pub fn new(policy: impl Into<String>) -> Self {
        Self {
            policy: policy.into(),
            #[cfg(unix)]
            ruleset: None,
            filter: Vec::new(),
            mounts: BTreeMap::new(),
            is_nested: false,
        }
    }

    /// Fails if this system does not allow the namespace that [`mounts`](Self::mounts) need. It
    /// costs a fork.
    #[cfg(target_os = "linux")]
    pub fn check_mounts() -> std::io::Result<()> {
        crate::helper::mounts::check()
    }
}

impl Command {
    /// Runs this command through another program, such as a sandbox.
    ///
    /// ```
    /// # let launcher = jobs_process::Launcher::new(Default::default());
    /// let mut command = launcher.prepare_unreviewed(jobs_process::Program::new(["make"]))?;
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

    #[cfg(unix)]
    pub(crate) fn is_nested(&self) -> bool {
        self.confinement.as_ref().is_some_and(|confinement| confinement.is_nested)
    }

    /// Sets environment variables.
    pub fn set_env(&mut self, variables: &[(&str, &str)]) {
        self.env.extend(variables.iter().map(|&(name, value)| (canonical(name), value.into())));
    }
}
