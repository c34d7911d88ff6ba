//! The commands with which a person watches and stops the jobs of all their hosts.

mod away;
mod describe;
mod ls;
mod sources;
mod tail;
mod top;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};

use self::sources::{Entry, Sources};
use crate::stdout;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the jobs of all your running hosts
    Ls {
        /// Print each job as one line of JSON
        #[arg(long)]
        json: bool,
        /// Keep running, and print a job again when its status or progress changes
        #[arg(long, short)]
        watch: bool,
    },
    /// Print a job's output, without using up what its agent has yet to read
    ///
    /// A terminal gets clean text. A pipe or a file gets the bytes as the job wrote them.
    Tail {
        /// Keep printing until the job ends
        #[arg(long, short)]
        follow: bool,
        /// Start this many lines from the end, not at the start
        #[arg(long, short = 'n', value_name = "COUNT")]
        lines: Option<usize>,
        #[command(flatten)]
        job: Target,
    },
    /// Ask a job to stop; its agent is told
    Kill {
        /// Why, in words for the agent
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        job: Target,
    },
    /// Show a live panel of jobs and their output, from which you can kill them
    Top,
}

#[derive(Args)]
pub(crate) struct Target {
    /// A job's id, such as bash-1, or SESSION/ID if several hosts have one by that id
    #[arg(value_name = "ID")]
    name: String,
}

pub(crate) async fn run(command: Command) -> Result<ExitCode> {
    let mut sources = Sources::open()?;
    stdout::unless_closed(match command {
        Command::Ls { json, watch } => while_read(ls::ls(sources, json, watch)).await,
        Command::Tail { follow, lines, job } => {
            while_read(tail::tail(sources.find(&job.name).await?, lines, follow)).await
        }
        Command::Kill { reason, job } => kill(sources.find(&job.name).await?, reason).await,
        Command::Top => return top::top(sources).await,
    })
}

async fn while_read(printing: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::select! {
        printed = printing => printed,
        () = stdout::closed() => Ok(()),
    }
}

async fn kill(entry: Entry, reason: Option<String>) -> Result<()> {
    Ok(stdout::print(entry.kill(reason.as_deref()).await? + "\n")?)
}
