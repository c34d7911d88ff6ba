//! What differs between shells.

use base64::prelude::{BASE64_STANDARD, Engine};
use jobs::JobKind;
use jobs_process::Program;

/// Linux allows 128 KiB in one argument. This much becomes 120 KiB of base64, with no padding.
const MAX_ARGUMENT_BYTES: usize = 90 * 1024;
/// Windows allows 32,767 characters in one variable. This much becomes 32,000, with no padding.
const MAX_VARIABLE_BYTES: usize = 24_000;
/// With a number, it names a piece of a script.
const VARIABLE: &str = "JOBS_SCRIPT_";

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
/// to its last block can neither complete it nor show in its errors. Without that line, a failure is code 0.
const PWSH_LOAD: &str = "\
    $text = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($args[0])); \
    $errors = $null; \
    $script = [Management.Automation.Language.Parser]::ParseInput($text, [ref]$null, [ref]$errors); \
    if ($errors) { [Console]::Error.WriteLine('ParserError: ' + $errors[0]); exit 1 }; \
    $check = \"`n`n\" + 'if (-not $?) { exit ($LASTEXITCODE ? $LASTEXITCODE : 1) }'; \
    $last = $script.EndBlock ?? $script.ProcessBlock ?? $script.BeginBlock; \
    if ($last.Unnamed) { $text += $check } \
    elseif ($last) { $text = $text.Insert($last.Extent.EndOffset - 1, $check) }; \
    [scriptblock]::Create($text)";

#[derive(Clone, Debug)]
pub(crate) struct Dialect {
    /// Also the name of the tool and of the program.
    pub(crate) kind: JobKind,
    /// What the tool's description calls the language.
    pub(crate) language: &'static str,
    /// What a model might expect to last from one call to the next.
    pub(crate) forgotten: &'static str,
    /// What runs a script.
    pub(crate) program: fn(&str) -> Program,
}

impl Dialect {
    pub(crate) fn bash() -> Self {
        Self {
            kind: JobKind::BASH,
            language: "bash",
            forgotten: "cd and export",
            program: Program::bash,
        }
    }

    pub(crate) fn pwsh() -> Option<Self> {
        which::which(format!("pwsh{}", std::env::consts::EXE_SUFFIX)).ok()?;
        let kind = JobKind::register("pwsh").ok()?;
        let program = if cfg!(windows) { pwsh_by_variables } else { pwsh_by_arguments };
        Some(Self { kind, language: "PowerShell", forgotten: "cd and variables", program })
    }
}

/// A long script travels as several arguments, which pass through any wrapper.
///
/// PowerShell joins these with spaces, which base64 ignores. They make one line, because an error
/// on any later line would be shown with our source. `-EncodedCommand` would turn errors into XML.
fn pwsh_by_arguments(script: &str) -> Program {
    let before = format!("{PWSH_SETUP}; . (& {{ {PWSH_LOAD} }} '");
    let pieces = in_base64(script, MAX_ARGUMENT_BYTES);
    pwsh([before].into_iter().chain(pieces).chain(["') | Out-Default".into()]))
}

/// Windows limits the whole command line to 32,767 characters, but not the number of variables.
/// They are removed before the script runs.
fn pwsh_by_variables(script: &str) -> Program {
    let pieces = Vec::from_iter(in_base64(script, MAX_VARIABLE_BYTES));
    let take = format!(
        "foreach ($n in 1..{}) {{ $name = 'Env:{VARIABLE}' + $n; \
            (Get-Item $name).Value; Remove-Item $name }}",
        pieces.len()
    );
    let run =
        format!("{PWSH_SETUP}; . (& {{ {PWSH_LOAD} }} (-join (& {{ {take} }}))) | Out-Default");
    let variables = (1..).map(|n| format!("{VARIABLE}{n}")).zip(pieces);
    variables.fold(pwsh([run]), |program, (name, piece)| program.env(name, piece))
}

fn pwsh(command: impl IntoIterator<Item = String>) -> Program {
    let start = ["pwsh", "-NoProfile", "-NonInteractive", "-Command"].map(String::from);
    Program::new(start.into_iter().chain(command))
}

fn in_base64(script: &str, piece_bytes: usize) -> impl Iterator<Item = String> {
    script.as_bytes().chunks(piece_bytes).map(|piece| BASE64_STANDARD.encode(piece))
}

#[cfg(test)]
mod tests {
    use jobs_process::Launcher;

    use super::*;

    #[tokio::test]
    #[ignore = "needs PowerShell"]
    async fn pwsh_takes_a_script_from_variables_and_removes_them() {
        let text = r#"'a' "b" `c $d \ %e% é日🦀"#.repeat(30_000);
        let script = format!("@'\n{text}\n'@\n@(Get-Item Env:{VARIABLE}*).Count; exit 3");
        let launcher = Launcher::new(Default::default());
        let program = pwsh_by_variables(&script).env("NO_COLOR", "1");
        let command = launcher.prepare_unreviewed(program).unwrap();
        let (mut tree, mut capture) = launcher.spawn(command).await.unwrap();
        let (mut output, stop) = (Vec::new(), jobs::CancellationToken::new());
        capture.during(|bytes| output.extend_from_slice(bytes), tree.gone(&stop)).await.unwrap();
        assert!(String::from_utf8(output).unwrap().lines().eq([&*text, "0"]));
        assert_eq!(tree.exit().unwrap().code(), Some(3));
    }
}
