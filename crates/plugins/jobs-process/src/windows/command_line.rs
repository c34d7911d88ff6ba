//! A Windows program gets one line of text, which it splits into arguments by itself.

use std::ffi::{OsStr, OsString};
use std::io;
use std::iter::repeat_n;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use crate::Command;

const MAX_LINE: usize = 32_766;
const MAX_BATCH_LINE: usize = 8_000;
/// Holds the line that runs a batch file.
const BATCH_VARIABLE: &str = "JOBS_BATCH_LINE";
const QUOTE: u16 = b'"' as u16;
const BACKSLASH: u16 = b'\\' as u16;

/// What runs a [`Command`].
#[derive(Debug)]
pub(super) struct CommandLine {
    pub(super) application: PathBuf,
    pub(super) text: OsString,
    pub(super) variable: Option<(OsString, OsString)>,
}

impl CommandLine {
    pub(super) fn of(command: &Command) -> io::Result<Self> {
        // Unlike the system's search, this one never prefers a file in the working directory.
        let paths = command.env.get(OsStr::new("PATH"));
        let found = which::which_in(&command.program, paths, &command.workdir)
            .map_err(|_| io::Error::new(io::ErrorKind::NotFound, "it was not found"))?;
        // This also drops the dots and spaces behind which a name could hide its extension.
        let program = std::path::absolute(dunce::simplified(&found))?;
        let extension = program.extension().unwrap_or_default();
        if extension.eq_ignore_ascii_case("cmd") || extension.eq_ignore_ascii_case("bat") {
            return Self::of_batch_file(program, &command.args);
        }
        let text = join(program.as_os_str(), &command.args, BACKSLASH, MAX_LINE)?;
        Ok(Self { application: program, text, variable: None })
    }

    /// `cmd` would expand any `%NAME%` in its line, even in quotes, but not in what a variable
    /// expands to. It knows no escape for a quote either, so each is doubled, and the text stays quoted.
    fn of_batch_file(file: PathBuf, args: &[OsString]) -> io::Result<Self> {
        if args.iter().any(|arg| arg.as_encoded_bytes().iter().any(|byte| b"\r\n".contains(byte))) {
            return Err(invalid("an argument of a batch file cannot hold a line break".into()));
        }
        let line = join(file.as_os_str(), args, QUOTE, MAX_BATCH_LINE)?;
        Ok(Self {
            application: system_program("cmd.exe")?,
            text: format!("cmd.exe /d /e:on /v:off /c %{BATCH_VARIABLE}%").into(),
            variable: Some((BATCH_VARIABLE.into(), line)),
        })
    }
}

pub(super) fn system_program(name: &str) -> io::Result<PathBuf> {
    let root = std::env::var_os("SYSTEMROOT").ok_or(io::Error::other("SystemRoot is not set"))?;
    Ok(PathBuf::from(root).join("System32").join(name))
}

/// Quotes as the C runtime expects, with `escape` before each quote in an argument.
fn join(program: &OsStr, args: &[OsString], escape: u16, max_len: usize) -> io::Result<OsString> {
    // The first word has no escapes, and a path has no quotes.
    let mut line = Vec::from_iter([QUOTE].into_iter().chain(program.encode_wide()).chain([QUOTE]));
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || br"+-./:@\_".contains(byte);
    for arg in args {
        line.push(b' '.into());
        if !arg.is_empty() && arg.as_encoded_bytes().iter().all(is_plain) {
            line.extend(arg.encode_wide());
            continue;
        }
        line.push(QUOTE);
        // Backslashes are special only before a quote.
        let mut backslashes = 0;
        for unit in arg.encode_wide() {
            if unit == QUOTE {
                line.extend(repeat_n(BACKSLASH, backslashes).chain([escape]));
            }
            backslashes = if unit == BACKSLASH { backslashes + 1 } else { 0 };
            line.push(unit);
        }
        line.extend(repeat_n(BACKSLASH, backslashes).chain([QUOTE]));
    }
    match line.len() {
        len if len <= max_len => Ok(OsString::from_wide(&line)),
        len => Err(invalid(format!("its line has {len} characters, over the limit of {max_len}"))),
    }
}

fn invalid(cause: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cmd_finds_nothing_special_outside_quotes() {
        let args = ["-p", "", r#"a"&b"#, r#"\"|"#, "%PATH%", r"x y\"].map(OsString::from);
        let line = CommandLine::of_batch_file(r"C:\a b\c.cmd".into(), &args).unwrap();
        let expected = r#""C:\a b\c.cmd" -p "" "a""&b" "\\""|" "%PATH%" "x y\\""#;
        assert_eq!(line.variable.unwrap().1, expected);
    }
}
