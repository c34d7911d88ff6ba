//! A Windows program gets one line of text, which it splits into arguments by itself.

use std::ffi::{OsStr, OsString};
use std::io;
use std::iter::repeat_n;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::search::{find, has_extension, system_program};
use crate::Command;

const MAX_LINE: usize = 32_766;
const MAX_BATCH_LINE: usize = 8_000;
const QUOTE: u16 = b'"' as u16;
const BACKSLASH: u16 = b'\\' as u16;

/// What runs a [`Command`].
#[derive(Debug)]
pub(super) struct CommandLine {
    pub(super) application: PathBuf,
    pub(super) text: OsString,
    pub(super) is_batch_file: bool,
}

impl CommandLine {
    pub(super) fn of(command: &Command) -> io::Result<Self> {
        let paths = command.env.get(OsStr::new("PATH")).map_or(OsStr::new(""), |paths| paths);
        let found = find(command.program.as_ref(), paths, &command.workdir)
            .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it was not found"))?;
        let program = std::path::absolute(dunce::simplified(&found))?;
        if has_extension(&program, &["cmd", "bat"]) {
            return Self::of_batch_file(&program, &command.args);
        }
        let text = join(program.as_os_str(), &command.args, BACKSLASH, MAX_LINE)?;
        Ok(Self { application: program, text, is_batch_file: false })
    }

    /// `cmd` knows no escape for a quote, so each is doubled, and the text around it stays quoted.
    /// Quotes do not keep it from expanding a `%` or stopping at a line break.
    fn of_batch_file(file: &Path, args: &[OsString]) -> io::Result<Self> {
        let line = join(file.as_os_str(), args, QUOTE, MAX_BATCH_LINE)?;
        if line.as_encoded_bytes().iter().any(|byte| b"%\r\n".contains(byte)) {
            return Err(invalid("a batch file cannot be given a % or a line break".into()));
        }
        let text = [r#"cmd.exe /d /e:on /v:off /s /c ""#.into(), line, "\"".into()];
        Ok(Self {
            application: system_program("cmd.exe")?,
            text: OsString::from_iter(text),
            is_batch_file: true,
        })
    }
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
        let args = ["-p", "", r#"a"&b"#, r#"\"|"#, r"x y\"].map(OsString::from);
        let line = CommandLine::of_batch_file(r"C:\a b\c.cmd".as_ref(), &args).unwrap();
        let expected =
            r#"cmd.exe /d /e:on /v:off /s /c ""C:\a b\c.cmd" -p "" "a""&b" "\\""|" "x y\\"""#;
        assert_eq!(line.text, expected);
    }
}
