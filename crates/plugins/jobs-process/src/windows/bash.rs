//! The bash of Git for Windows. The `bash` on `PATH` is usually another, which starts WSL.

use std::env;
use std::path::{Path, PathBuf};

use super::search::all_in;
use crate::Program;
use crate::program::pieces;

/// A variable holds at most 32,767 characters.
const MAX_PIECE_BYTES: usize = 32_000;
/// This one, unlike `usr\bin\bash.exe`, puts Git's own tools on `PATH`.
const BASH: &str = r"bin\bash.exe";

pub(crate) fn is_installed() -> bool {
    find().is_some()
}

/// The script travels in variables, as bash would split a command line by rules of its own.
pub(crate) fn program(script: &str) -> Program {
    // If there is none, the error names the place where it belongs.
    let bash = find().unwrap_or_else(|| Path::new(r"C:\Program Files\Git").join(BASH));
    let pieces = pieces(script, MAX_PIECE_BYTES);
    let names = Vec::from_iter((0..pieces.len() + 2).map(|n| format!("_{n}")));
    let run = format!("export -n {}; eval \"${}\"", names.join(" "), names[2..].join("$"));
    let args = ["--norc", "-c", "--", "$_0 $_1"].map(PathBuf::from);
    let program = Program::new([bash].into_iter().chain(args)).label("bash");
    let variables = names.iter().zip(["eval", &run].into_iter().chain(pieces));
    variables.fold(program, |program, (name, value)| program.env(name, value))
}

/// Looks above each `git` on `PATH`, and then where the installer puts it.
fn find() -> Option<PathBuf> {
    let paths = env::var_os("PATH").unwrap_or_default();
    let gits = all_in(&paths, Path::new("git"));
    let above = gits.flat_map(|git| Vec::from_iter(git.ancestors().take(4).map(PathBuf::from)));
    let usual = [("ProgramFiles", "Git"), ("LOCALAPPDATA", r"Programs\Git")];
    let usual = usual.map(|(base, dir)| Some(PathBuf::from(env::var_os(base)?).join(dir)));
    let is_git =
        |root: &PathBuf| [BASH, r"cmd\git.exe"].iter().all(|file| root.join(file).is_file());
    above.chain(usual.into_iter().flatten()).find(is_git).map(|root| root.join(BASH))
}
