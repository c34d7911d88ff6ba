//! Prints the tables of docs/performance.md. Run it through `tests/bench/run`.

mod client;
mod codex;
mod durable;
mod features;
mod floods;
mod in_process;
mod logs;
mod mcp;
mod processes;
mod sessions;
mod sleepers;
#[cfg(unix)]
mod terminal;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use jobs_bench::block_on;

#[derive(Parser)]
struct Args {
    /// All, if none is named
    groups: Vec<Group>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Group {
    Mcp,
    Codex,
    Features,
    Floods,
    Core,
    Heap,
    Logs,
    Sleepers,
    Durable,
    Sessions,
    #[cfg(unix)]
    Terminal,
}

/// A program that was built beside this one.
fn sibling(name: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

fn main() -> Result<()> {
    let Args { groups } = Args::parse();
    for group in if groups.is_empty() { Group::value_variants() } else { &groups } {
        match group {
            Group::Mcp => mcp::run()?,
            Group::Codex => codex::run()?,
            Group::Features => features::run()?,
            Group::Floods => floods::run()?,
            Group::Sessions => sessions::run()?,
            #[cfg(unix)]
            Group::Terminal => block_on(terminal::run())?,
            Group::Core => block_on(in_process::run())?,
            Group::Heap => ensure!(Command::new(sibling("heap")?).status()?.success()),
            Group::Logs => block_on(logs::run())?,
            Group::Sleepers => sleepers::run()?,
            Group::Durable => block_on(durable::run())?,
        }
    }
    Ok(())
}
