//! The commands with which a person watches and stops the jobs of all their hosts.

mod away;
mod describe;
mod entry;
mod ls;
mod sources;
mod tail;
mod top;
mod wait;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};

pub(crate) use self::describe::heading;
use self::sources::Sources;
use crate::{attach, logging, signals, stdout};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the jobs of all your running hosts
    Ls(ls::Options),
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
    /// Ask jobs to stop; their agents are told
    Kill {
        /// Why, in words for the agent
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// The jobs' ids, such as bash-1, or SESSION/ID if several hosts have one by that id
        #[arg(required = true, value_name = "ID")]
        jobs: Vec<String>,
    },
    /// Wait for a job to end, and exit with its code; its agent is still told
    ///
    /// A job that was killed or failed never gives 0. The code is 125 if there is no such job, or if
    /// its host ends first.
    Wait(Target),
    /// Join a job's terminal, for instance to answer a prompt; Ctrl-] leaves
    ///
    /// What you type reaches the agent only if the program echoes it.
    Attach(Target),
    /// Show a live panel of jobs and their output, from which you can kill or join them
    Top,
}

#[derive(Args)]
pub(crate) struct Target {
    /// A job's id, such as bash-1, or SESSION/ID if several hosts have one by that id
    #[arg(value_name = "ID")]
    name: String,
}

pub(crate) async fn run(command: Command) -> Result<ExitCode> {
    let find = async |job: Target| Sources::open()?.find(&job.name).await;
    match command {
        Command::Ls(options) => while_read(ls::ls(Sources::open()?, options)).await,
        Command::Tail { follow, lines, job } => {
            while_read(tail::tail(find(job).await?, lines, follow)).await
        }
        Command::Kill { reason, jobs } => kill(&jobs, reason.as_deref()).await,
        Command::Wait(job) => Ok(wait::wait(&job.name).await),
        Command::Attach(job) => {
            attach::check()?;
            let entry = find(job).await?;
            on_terminal(async { entry.attach().await.map(logging::remark) }).await
        }
        Command::Top => on_terminal(top::top(Sources::open()?)).await,
    }
}

async fn while_read(printing: impl Future<Output = Result<()>>) -> Result<ExitCode> {
    stdout::unless_closed(tokio::select! {
        printed = printing => printed,
        () = stdout::closed() => Ok(()),
    })
}

/// For work that changes the terminal's modes, and restores them when it is dropped.
async fn on_terminal(work: impl Future<Output = Result<()>>) -> Result<ExitCode> {
    const HUNG_UP: u8 = 128 + 1;
    let (termination, was_terminal) = (signals::termination()?, io::stdout().is_terminal());
    tokio::select! {
        biased;
        done = work => match done {
            Err(_) if was_terminal && !io::stdout().is_terminal() => Ok(HUNG_UP.into()),
            done => done.map(|()| ExitCode::SUCCESS),
        },
        signal = termination => Ok((128 + signal).into()),
        () = stdout::closed() => Ok(HUNG_UP.into()),
    }
}

/// One name that is wrong does not spare the other jobs.
async fn kill(names: &[String], reason: Option<&str>) -> Result<ExitCode> {
    let survey = Sources::open()?.survey_aloud().await?;
    let mut code = ExitCode::SUCCESS;
    for name in names {
        match async { survey.find(name)?.kill(reason).await }.await {
            Ok(answer) => drop(stdout::print(answer + "\n")),
            Err(error) => {
                logging::remark(error);
                code = ExitCode::FAILURE;
            }
        }
    }
    Ok(code)
}
