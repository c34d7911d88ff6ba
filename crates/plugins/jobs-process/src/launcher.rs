//! From a program to a command, by way of the settings and the hooks.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt, io};

use jobs::BoxError;

use crate::command::{Caps, ForHost};
use crate::environment::{self, Inherited, Told, Withheld};
use crate::platform::Pool;
use crate::program::Delivery;
use crate::{Command, CommandHook, Config, Place, Program, Proposal};

type Places = dyn Fn(&Proposal<'_>) -> Place + Send + Sync;

/// Starts commands. Clones share their helper processes, which start with the first command and end
/// after the last clone and the last [`Tree`](crate::Tree) are dropped.
#[derive(Clone)]
pub struct Launcher {
    config: Arc<Config>,
    inherited: Inherited,
    /// What the user calls `config.pass_env`.
    pass_setting: &'static str,
    hooks: Vec<Arc<dyn CommandHook>>,
    places: Option<Arc<Places>>,
    told: Told,
    /// The host's directory is lost for good once it is deleted, but its path can be made anew.
    first_directory: Option<Arc<Path>>,
    pub(crate) pool: Pool,
}

impl Launcher {
    /// This starts no process yet.
    pub fn new(config: Config) -> Self {
        Self {
            config: Arc::new(config),
            inherited: Inherited::default(),
            pass_setting: "pass_env",
            hooks: Vec::new(),
            places: None,
            told: Told::default(),
            first_directory: env::current_dir().ok().map(Arc::from),
            pool: Pool::default(),
        }
    }

    /// Has `hook` review what models ask for, after any hooks that were added before.
    pub fn with_hook(mut self, hook: impl CommandHook) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    /// Gives each agent a directory and an environment of its own.
    ///
    /// ```
    /// use jobs_process::{Launcher, Place};
    ///
    /// let launcher = Launcher::new(Default::default()).with_places(|call| {
    ///     let name = call.agent.session().as_str();
    ///     Place::default().workdir(format!("/srv/checkouts/{name}")).env("GIT_AUTHOR_NAME", name)
    /// });
    /// ```
    pub fn with_places(
        self,
        place_of: impl Fn(&Proposal<'_>) -> Place + Send + Sync + 'static,
    ) -> Self {
        Self { places: Some(Arc::new(place_of)), ..self }
    }

    /// The same launcher, with another [`Config::pass_env`].
    pub fn with_pass_env(self, pass_env: Vec<String>) -> Self {
        let config = Arc::new(Config { pass_env, ..Config::clone(&self.config) });
        Self { config, inherited: Inherited::default(), ..self }
    }

    /// Names the setting that its pass list comes from, for a failed command to point to.
    pub fn with_pass_setting(self, name: &'static str) -> Self {
        Self { pass_setting: name, ..self }
    }

    /// Makes the command that runs `program` for an agent, and has the hooks review it.
    ///
    /// # Errors
    /// Its directory cannot be entered, or a hook refuses it.
    pub async fn prepare(
        &self,
        mut program: Program,
        proposal: Proposal<'_>,
    ) -> Result<Command, BoxError> {
        let place = self.places.as_ref().map(|place_of| place_of(&proposal)).unwrap_or_default();
        let unwrapped = program.unwrapped.take().map(|direct| (program.argv.clone(), direct));
        let (mut command, mut names) = self.assemble(program, place)?;
        let (session, text) = (proposal.agent.session().clone(), proposal.text);
        self.review(Proposal { command: Some(&mut command), ..proposal }).await?;

        if let Some((argv, direct)) = unwrapped
            && argv.iter().eq([&command.program].into_iter().chain(&command.args))
        {
            deliver(&mut command, direct);
        }
        names.retain(|name| !command.env.contains_key(OsStr::new(name)));
        command.for_host.withheld = (!names.is_empty()).then(|| Withheld {
            wanted: names.iter().filter(|name| text.contains(*name)).cloned().collect(),
            names,
            setting: self.pass_setting,
            session,
            told: Arc::clone(&self.told),
        });
        Ok(command)
    }

    /// As [`prepare`](Self::prepare), but **no hook is asked**, so no sandbox applies. It is for
    /// what the user or the host wants run, and never for a model.
    pub fn prepare_unreviewed(&self, mut program: Program) -> io::Result<Command> {
        let direct = program.unwrapped.take();
        let (mut command, _withheld) = self.assemble(program, Place::default())?;
        direct.into_iter().for_each(|direct| deliver(&mut command, direct));
        Ok(command)
    }

    /// Asks the hooks about what starts no process here, such as text to type into a terminal.
    pub async fn review(&self, mut proposal: Proposal<'_>) -> Result<(), BoxError> {
        for hook in &self.hooks {
            let proposal = Proposal { command: proposal.command.as_deref_mut(), ..proposal };
            hook.review(proposal).await.map_err(Refusal)?;
        }
        Ok(())
    }

    /// Also returns the names of the withheld credentials.
    fn assemble(&self, program: Program, agents: Place) -> io::Result<(Command, Vec<String>)> {
        let Program { argv, label, place, input, is_line_buffered, .. } = program;
        let config = &*self.config;
        let (mut env, withheld) = environment::build(
            config,
            &self.inherited,
            agents.changes.into_iter().chain(place.changes),
        );
        let given = [agents.workdir, place.workdir].into_iter().flatten().reduce(|a, b| a.join(b));
        if given.is_some() {
            // It names the host's directory, and not every program checks it.
            env.remove(OsStr::new("PWD"));
        }
        let mut argv = argv.into_iter();
        let cap = |max: u64| (max > 0).then_some(max);
        let stall_after_ms = config.stall_after_ms;
        let command = Command {
            program: argv.next().ok_or_else(|| io::Error::other("no program was given"))?,
            args: argv.collect(),
            env,
            workdir: self.resolve(given.as_deref().unwrap_or(Path::new(".")))?,
            kill_grace_ms: config.kill_grace_ms,
            confinement: None,
            failure_remark: None,
            caps: Caps {
                memory_bytes: cap(config.max_job_memory_bytes),
                processes: cap(config.max_job_processes),
            },
            for_host: ForHost { label, input, is_line_buffered, stall_after_ms, withheld: None },
        };
        Ok((command, withheld))
    }

    fn resolve(&self, given: &Path) -> io::Result<PathBuf> {
        let refuse = |workdir: &Path, error: io::Error| {
            io::Error::new(error.kind(), format!("cannot use workdir {workdir:?}: {error}"))
        };
        let workdir = std::path::absolute(given).or_else(|error| {
            let first = self.first_directory.as_ref().ok_or_else(|| refuse(given, error))?;
            std::path::absolute(first.join(given))
        })?;
        // The last `.` makes this fail for a directory that cannot be entered.
        match workdir.join(".").metadata() {
            Ok(found) if found.is_dir() => Ok(workdir),
            Ok(_) => Err(refuse(&workdir, io::ErrorKind::NotADirectory.into())),
            Err(error) => Err(refuse(&workdir, error)),
        }
    }
}

fn deliver(command: &mut Command, Delivery { args, env }: Delivery) {
    command.args = args;
    command.env.extend(env);
}

#[derive(Debug, thiserror::Error)]
#[error("the command was refused: {0}")]
struct Refusal(#[source] BoxError);

impl fmt::Debug for Launcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launcher").field("config", &self.config).finish_non_exhaustive()
    }
}
