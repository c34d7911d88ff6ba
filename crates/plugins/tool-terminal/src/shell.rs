//! The default shell, which reports how each of its commands ends.

use std::hash::{BuildHasher, RandomState};

/// Failures before the last command, beyond these, are not listed.
const MAX_EARLIER: usize = 8;

/// No start-up file, and no history expansion.
pub(crate) const ARGS: [&str; 3] = ["--norc", "+H", "-i"];

/// What the shell has reported and no send has told yet.
pub(crate) struct Shell {
    /// Tells its reports from a replay of another terminal's output.
    token: String,
    /// Before bash 4.4, which macOS lacks, nothing can report that a command begins.
    is_old: bool,
    has_run_command: bool,
    /// Whether it has come to a prompt, at which nothing has been typed yet.
    is_at_prompt: bool,
    /// The shell's `$?`, which it repeats at every prompt.
    status: u8,
    codes: ExitCodes,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct ExitCodes {
    /// That of the last line typed, if that was a command and has ended.
    pub(crate) last: Option<u8>,
    earlier_failures: Vec<u8>,
}

impl ExitCodes {
    /// Whether a command failed, and not just from Ctrl-C or Ctrl-Z.
    pub(crate) fn has_failure(&self) -> bool {
        const UNREMARKABLE: [u8; 3] = [0, 130, 148];
        self.last.iter().chain(&self.earlier_failures).any(|code| !UNREMARKABLE.contains(code))
    }

    /// A clause on the commands that failed before the last.
    pub(crate) fn earlier(&self) -> Option<String> {
        let codes = Vec::from_iter(self.earlier_failures.iter().map(u8::to_string));
        (!codes.is_empty()).then(|| format!("earlier commands failed with {}", codes.join(", ")))
    }
}

impl Shell {
    pub(crate) fn new() -> Self {
        let token = format!("{:x}", RandomState::new().hash_one(()) as u32);
        let codes = ExitCodes::default();
        Self { token, is_old: false, has_run_command: false, is_at_prompt: false, status: 0, codes }
    }

    /// The value of `PROMPT_COMMAND` that makes bash report `run` before a command, and `$?` before
    /// a prompt. It replaces itself at the first prompt, so that no other shell inherits it. Since
    /// bash 5.1 it can be a list, whose second item survives a script that assigns to the variable.
    pub(crate) fn prompt_command(&self) -> String {
        let start = format!(r"\e]7733;{};", self.token);
        let version = "BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1]";
        // The redirections keep it out of `set -x`.
        let report = format!(r#"{{ printf "{start}%d\a" $? >&3; }} 3>&2 2>/dev/null"#);
        let on_run =
            format!(r"(({version} >= 404)) && PS0='{start}run\a' || printf '{start}old\a'");
        format!("unset PROMPT_COMMAND PS0; {on_run}; PROMPT_COMMAND[{version} >= 501]='{report}'")
    }

    pub(crate) fn hear(&mut self, token: &[u8], word: &[u8]) {
        if token != self.token.as_bytes() {
            return;
        }
        self.is_at_prompt = word != b"run";
        if word == b"old" {
            return self.is_old = true;
        }
        let Some(code) = str::from_utf8(word).ok().and_then(|code| code.parse().ok()) else {
            self.move_on();
            return self.has_run_command = true;
        };
        // An empty line runs nothing and leaves `$?` alone. A syntax error only changes it.
        if std::mem::take(&mut self.has_run_command) || code != self.status {
            self.move_on();
            (self.status, self.codes.last) = (code, Some(code));
        }
    }

    /// Notes that something other than blanks was typed.
    pub(crate) fn note_typing(&mut self) {
        self.has_run_command |= self.is_old;
        self.is_at_prompt = false;
        self.move_on();
    }

    pub(crate) fn is_at_prompt(&self) -> bool {
        self.is_at_prompt
    }

    /// Notes that there is another line, so that the latest code is not taken for that line's.
    fn move_on(&mut self) {
        let ExitCodes { last, earlier_failures } = &mut self.codes;
        let has_room = earlier_failures.len() < MAX_EARLIER;
        earlier_failures.extend(last.take().filter(|&code| code != 0 && has_room));
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.codes.last.is_some_and(|code| code != 0)
    }

    pub(crate) fn take_codes(&mut self) -> ExitCodes {
        std::mem::take(&mut self.codes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_bash_has_run_whatever_was_typed() {
        let mut shell = Shell::new();
        let token = shell.token.clone().into_bytes();
        shell.hear(&token, b"old");
        for (is_typed, code) in [(true, Some(3)), (true, Some(3)), (false, None)] {
            if is_typed {
                shell.note_typing();
            }
            assert_eq!(shell.is_at_prompt(), !is_typed);
            shell.hear(&token, b"3");
            assert_eq!(shell.take_codes().last, code);
        }
    }
}
