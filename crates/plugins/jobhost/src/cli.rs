//! The command line.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use clap::{CommandFactory, Parser, Subcommand, ValueHint};
use clap_complete::Shell;
use tracing::level_filters::LevelFilter;

use crate::{operator, setup, stdout};

const EXAMPLES: &str = "\
Examples:
  jobhost run 'cargo build' 'npm test'   Run two commands side by side
  jobhost setup claude                   Give Claude Code the tools
  jobhost top                            Watch the jobs of all your agents
  jobhost tail -f bash-1                 Follow one of them

Hosts find each other in ~/.local/state/jobhost, or in $JOBHOST_STATE_DIR if that is set.";

/// Background jobs for LLM agents: start long work, hear once when it ends, leave nothing running.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,

    /// A TOML file of settings, in place of ~/.config/jobhost/config.toml
    #[arg(long, global = true, help_heading = "Global options", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(crate) config: Option<PathBuf>,

    /// How much to log on stderr: off, error, warn, info, debug or trace
    #[arg(
        long,
        global = true,
        help_heading = "Global options",
        value_name = "LEVEL",
        default_value = "warn"
    )]
    pub(crate) log: LevelFilter,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run shell commands as background jobs, and print their output and notices
    ///
    /// Commands beyond the job limit wait for a slot. Ctrl-C stops them all. The exit code is 0 only
    /// if every command's was.
    Run {
        /// One bash command (on Windows, PowerShell) for each argument, such as 'cargo build' 'sleep 2; ls'
        #[arg(required = true, value_name = "COMMAND")]
        commands: Vec<String>,
    },
    /// Serve the tools to an MCP client on stdin and stdout
    Mcp {
        /// Let shell jobs outlive this host, for the next one with the same name to find
        #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
        session: Option<String>,
        /// Let shell commands name a queue of this Temporal server, to run on other machines
        #[arg(long, value_name = "ADDRESS")]
        temporal: Option<String>,
        /// The `wake_command` setting: a program and its arguments, to the end of the line
        #[arg(long, value_name = "WORD", num_args = 1.., allow_hyphen_values = true)]
        wake_command: Vec<String>,
    },
    /// Run the commands that hosts send to a queue
    ///
    /// Whoever can reach the Temporal namespace can run anything here, as this user.
    Worker {
        /// The Temporal server, as host:port. TLS and API keys come from the TEMPORAL_* variables
        #[arg(long, value_name = "ADDRESS")]
        temporal: String,
        /// The name that commands give as their `queue`
        #[arg(long)]
        queue: String,
    },
    /// Stop a named session's jobs, and delete its data
    End {
        /// The name that `jobhost mcp --session` was given
        name: String,
    },
    #[command(flatten)]
    Operator(operator::Command),
    /// Tell `jobhost mcp` about its client's turns; run this from the client's hooks
    #[command(subcommand)]
    Hook(crate::hook::Hook),
    /// Give an agent the tools, and let jobs wake it
    ///
    /// This adds the server and the hooks to the agent's settings for your user, keeps all else in
    /// those files, and prints what it changed. It is safe to run again, as after an upgrade.
    Setup {
        /// The agent
        client: setup::Client,
        /// Take the server and the hooks out again
        #[arg(long)]
        remove: bool,
    },
    /// Say whether waking and the sandbox work for each agent and running host, and if not, why
    Doctor,
    /// Print a completion script for a shell
    ///
    /// For bash, put `source <(jobhost completions bash)` in ~/.bashrc.
    Completions {
        /// The shell that will load it
        shell: Shell,
    },
}

impl Command {
    /// The others must work whatever is in the config file: to kill a job, or to find the fault.
    pub(crate) fn has_settings(&self) -> bool {
        match self {
            Self::Setup { remove, .. } => !remove,
            Self::Doctor | Self::Operator(_) | Self::Hook(_) | Self::Completions { .. } => false,
            _ => true,
        }
    }
}

impl Cli {
    /// Reads our arguments. Otherwise it prints the help or the complaint, and gives the exit code.
    pub(crate) fn read() -> Result<Self, ExitCode> {
        Self::try_parse().map_err(|error| {
            error.print().ok();
            // Never the usual 2. From a hook that would block the person's prompt, and the mistake
            // may be in the word `hook` itself.
            if error.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
        })
    }
}

pub(crate) fn print_completions(shell: Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "jobhost", &mut script);
    stdout::unless_closed(stdout::print(script).map_err(Into::into))
}
