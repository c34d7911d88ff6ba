//! Gets a script into bash without its text in the process list, where `pgrep -f` would find it.

use std::ffi::OsString;
use std::fmt::Write;

use crate::program::{Delivery, Program, pieces};

/// Linux allows 128 KiB in one argument or variable.
const MAX_PIECE_BYTES: usize = 120 * 1024;
/// Four times this must stay well under what is allowed in all of them: 2 MiB, or 1 MiB on macOS.
const MAX_DISGUISED_BYTES: usize = if cfg!(target_os = "macos") { 128 * 1024 } else { 256 * 1024 };

/// It is taken for granted, as a wrapper may run it somewhere else.
pub(crate) fn is_installed() -> bool {
    true
}

pub(crate) fn program(script: &str) -> Program {
    let argv = ["bash".into()].into_iter().chain(in_arguments(script));
    Program { unwrapped: Some(direct(script)), ..Program::new(argv) }
}

/// For a bash that we start ourselves.
fn direct(script: &str) -> Delivery {
    if script.len() <= MAX_PIECE_BYTES && is_replaced_at_once(script) {
        return Delivery { args: running(script), env: Vec::new() };
    }
    // Even these two words are in variables, so that no word at all is there to be found.
    let values =
        Vec::from_iter(["export -n", "eval"].into_iter().chain(pieces(script, MAX_PIECE_BYTES)));
    let names = Vec::from_iter((0..values.len()).map(|n| format!("_{n}")));
    let run = format!("$_0 {}; $_1 \"${}\"", names.join(" "), names[2..].join("$"));
    let env = names.into_iter().zip(values).map(|(name, value)| (name.into(), value.into()));
    Delivery { args: running(&run), env: env.collect() }
}

/// For a bash below a wrapper, which may pass on no file, descriptor or variable.
fn in_arguments(script: &str) -> Vec<OsString> {
    let text = match script.len() {
        ..=MAX_DISGUISED_BYTES => format!("{} {}", disguised("eval"), disguised(script)),
        _ => script.to_owned(),
    };
    let pieces = pieces(&text, MAX_PIECE_BYTES);
    if let [whole] = pieces[..] {
        return running(whole);
    }
    let joined = String::from_iter((1..=pieces.len()).map(|n| format!("${{{n}}}")));
    let mut args = running(&format!("eval \"set --; {joined}\""));
    args.extend(["bash"].into_iter().chain(pieces).map(OsString::from));
    args
}

/// Without `--norc`, bash reads `~/.bashrc` when the host was started through ssh.
fn running(text: &str) -> Vec<OsString> {
    ["--norc", "-c", "--", text].map(OsString::from).into()
}

/// Whether bash at once becomes the one program that `script` runs. That saves a fork, and hides the text.
fn is_replaced_at_once(script: &str) -> bool {
    const STAYING: [&str; 7] = [".", "source", "eval", "time", "command", "builtin", "!"];
    const INSTANT: [&str; 5] = ["cd", "echo", "export", "set", "unset"];
    fn name(command: &str) -> &str {
        command.split_whitespace().find(|word| !word.contains('=')).unwrap_or_default()
    }
    let mut commands = script.rsplit([';', '\n']).flat_map(|list| list.rsplit("&&"));
    let is_simple = |command: &str| !command.contains(['&', '|', '(', '<', '>', '`']);
    // The bash 3.2 of macOS never becomes the last command of a list.
    let is_instant = |command| cfg!(not(target_os = "macos")) && INSTANT.contains(&name(command));
    commands.next().is_some_and(|last| is_simple(last) && !STAYING.contains(&name(last)))
        && commands.all(|earlier| is_simple(earlier) && is_instant(earlier))
}

/// A quoted word, all in escapes.
fn disguised(text: &str) -> String {
    let mut word = String::from("$'");
    text.bytes().for_each(|byte| _ = write!(word, "\\x{byte:02x}"));
    word + "'"
}
