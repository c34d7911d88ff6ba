//! What differs between shells.

use std::ffi::OsString;

use jobs::JobKind;

/// Linux allows 128 KiB in one argument.
const MAX_ARG_BYTES: usize = 120 * 1024;

#[derive(Clone, Debug)]
pub(crate) struct Dialect {
    pub(crate) kind: JobKind,
    pub(crate) program: OsString,
    /// What the tool's description calls the language.
    pub(crate) language: &'static str,
    /// The arguments that make `program` run a script.
    pub(crate) args: fn(&str) -> Vec<OsString>,
}

impl Dialect {
    pub(crate) fn bash() -> Self {
        Self { kind: JobKind::BASH, program: "bash".into(), language: "bash", args: bash_args }
    }
}

/// A long script travels as several arguments, which unlike a file or a descriptor also pass
/// through any wrapper.
fn bash_args(script: &str) -> Vec<OsString> {
    let pieces = pieces(script);
    if pieces.len() == 1 {
        return ["-c", "--", script].map(OsString::from).into();
    }
    let joined = String::from_iter((1..=pieces.len()).map(|n| format!("${{{n}}}")));
    let run = format!("eval \"set --; {joined}\"");
    ["-c", &run, "bash"].into_iter().chain(pieces).map(OsString::from).collect()
}

fn pieces(mut script: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !script.is_empty() {
        let piece;
        (piece, script) = script.split_at(script.floor_char_boundary(MAX_ARG_BYTES));
        pieces.push(piece);
    }
    pieces
}
