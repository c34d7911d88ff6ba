//! What differs between shells.
//!
//! A long script travels as several arguments, which unlike a file, a descriptor or a variable also
//! pass through any wrapper.

use std::ffi::OsString;

use base64::prelude::{BASE64_STANDARD, Engine};
use jobs::JobKind;

/// Linux allows 128 KiB in one argument.
const MAX_ARG_BYTES: usize = 120 * 1024;

/// Defines what the script is piped to. PowerShell's own `Out-Default` cuts tables to 80 columns,
/// and drops a table that is followed by `exit` or `throw`. Keeping the name lets native commands
/// write straight to the output. A `finally` in place of `clean` would make errors fatal.
const PWSH_SETUP: &str = "\
    $ProgressPreference = 'SilentlyContinue'; \
    $LASTEXITCODE = 0; \
    [Console]::OutputEncoding = [Text.UTF8Encoding]::new(); \
    function Out-Default { \
        begin { \
            $formatter = { Out-String -Stream -Width 1000 | Out-Host }.GetSteppablePipeline(); \
            $formatter.Begin($true) \
        } \
        process { $formatter.Process($_) } \
        clean { $formatter.End() } \
    }";

/// Makes a script block of base64 text. The script is parsed alone first, so that the line added
/// to it can neither complete it nor show in its errors. Without that line, a failure is code 0.
const PWSH_LOAD: &str = "\
    $text = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($args[0])); \
    $errors = $null; \
    $script = [Management.Automation.Language.Parser]::ParseInput($text, [ref]$null, [ref]$errors); \
    if ($errors) { [Console]::Error.WriteLine('ParserError: ' + $errors[0]); exit 1 }; \
    if ($script.EndBlock.Unnamed) { \
        $text += \"`n`n\" + 'if (-not $?) { exit ($LASTEXITCODE ? $LASTEXITCODE : 1) }' \
    }; \
    [scriptblock]::Create($text)";

#[derive(Clone, Debug)]
pub(crate) struct Dialect {
    /// Also the name of the tool and of the program.
    pub(crate) kind: JobKind,
    /// What the tool's description calls the language.
    pub(crate) language: &'static str,
    /// The arguments that make the program run a script.
    pub(crate) args: fn(&str) -> Vec<OsString>,
}

impl Dialect {
    pub(crate) fn bash() -> Self {
        Self { kind: JobKind::BASH, language: "bash", args: bash_args }
    }

    pub(crate) fn pwsh() -> Option<Self> {
        which::which("pwsh").ok()?;
        let kind = JobKind::register("pwsh").ok()?;
        Some(Self { kind, language: "PowerShell", args: pwsh_args })
    }
}

/// Without `--norc`, bash reads `~/.bashrc` when the host was started through ssh.
fn bash_args(script: &str) -> Vec<OsString> {
    let pieces = pieces(script);
    if pieces.len() == 1 {
        return ["--norc", "-c", "--", script].map(OsString::from).into();
    }
    let joined = String::from_iter((1..=pieces.len()).map(|n| format!("${{{n}}}")));
    let run = format!("eval \"set --; {joined}\"");
    ["--norc", "-c", &run, "bash"].into_iter().chain(pieces).map(OsString::from).collect()
}

/// PowerShell joins these with spaces, which base64 ignores. They make one line, because an error
/// on any later line would be shown with our source. `-EncodedCommand` would turn errors into XML.
fn pwsh_args(script: &str) -> Vec<OsString> {
    let encoded = BASE64_STANDARD.encode(script);
    let before = format!("{PWSH_SETUP}; . (& {{ {PWSH_LOAD} }} '");
    let start = ["-NoProfile", "-NonInteractive", "-Command", &before];
    let args = start.into_iter().chain(pieces(&encoded)).chain(["') | Out-Default"]);
    args.map(OsString::from).collect()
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
