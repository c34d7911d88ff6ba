//! What to run, and where.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use crate::environment::Change;

/// What a tool wants to run. It gets the host's directory and environment, less the credentials,
/// and empty input, unless it says otherwise.
///
/// ```
/// let sort = jobs_process::Program::new(["sort", "-r"]).env("LC_ALL", "C").input("a\nb\n");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Program {
    pub(crate) argv: Vec<OsString>,
    /// What replaces the arguments, if no hook has changed them.
    pub(crate) unwrapped: Option<Delivery>,
    pub(crate) label: String,
    pub(crate) place: Place,
    pub(crate) input: Option<Arc<[u8]>>,
    pub(crate) is_line_buffered: bool,
}

/// The arguments and variables with which a shell that we start ourselves runs a script.
#[derive(Clone, Debug)]
pub(crate) struct Delivery {
    pub(crate) args: Vec<OsString>,
    pub(crate) env: Vec<(OsString, OsString)>,
}

/// A script in parts that each fit in an argument or a variable. There is at least one.
pub(crate) fn pieces(mut text: &str, max_bytes: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while pieces.is_empty() || !text.is_empty() {
        let piece;
        (piece, text) = text.split_at(text.floor_char_boundary(max_bytes));
        pieces.push(piece);
    }
    pieces
}

impl Program {
    /// A program and its arguments, which no shell reads. A bare name is looked up in `PATH`.
    pub fn new(argv: impl IntoIterator<Item: Into<OsString>>) -> Self {
        let argv = Vec::from_iter(argv.into_iter().map(Into::into));
        Self {
            label: argv.first().map(|name| name.display().to_string()).unwrap_or_default(),
            argv,
            unwrapped: None,
            place: Place::default(),
            input: None,
            is_line_buffered: false,
        }
    }

    /// Where it runs. A relative path starts from the agent's [`Place`], or the host's directory.
    pub fn workdir(self, dir: impl Into<PathBuf>) -> Self {
        Self { place: self.place.workdir(dir), ..self }
    }

    /// Sets a variable, even one that looks like a credential.
    pub fn env(self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        Self { place: self.place.env(name, value), ..self }
    }

    /// Sets variables, except those whose very name is in [`pass_env`](crate::Config::pass_env).
    pub fn preset(mut self, variables: &[(&str, &str)]) -> Self {
        let preset = |&(name, value): &(&str, &str)| Change::Preset(name.into(), value.into());
        self.place.changes.extend(variables.iter().map(preset));
        self
    }

    /// As [`Place::unset`].
    pub fn unset(self, patterns: &[&str]) -> Self {
        Self { place: self.place.unset(patterns), ..self }
    }

    /// Gives any git that it runs a setting, which outranks git's files and yields to `git -c`.
    pub fn git_config(mut self, key: &str, value: &str) -> Self {
        self.place.changes.push(Change::GitConfig(key.into(), value.into()));
        self
    }

    /// All that it reads on stdin, unless it is given a pipe or a terminal for that.
    pub fn input(self, bytes: impl AsRef<[u8]>) -> Self {
        Self { input: Some(bytes.as_ref().into()), ..self }
    }

    /// Makes its output a terminal device, on which programs print each line at once, where on a
    /// pipe they would save them up. It still has no controlling terminal. A flood is slower.
    /// On Windows it does nothing.
    pub fn line_buffered(self, is_line_buffered: bool) -> Self {
        Self { is_line_buffered, ..self }
    }

    /// What the job of any processes that it leaves running calls it. The default is its name.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }
}

/// An agent's own directory and environment. See [`Launcher::with_places`](crate::Launcher::with_places).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Place {
    pub(crate) workdir: Option<PathBuf>,
    pub(crate) changes: Vec<Change>,
}

impl Place {
    /// Where its commands run, and where a relative `workdir` starts from.
    pub fn workdir(self, dir: impl Into<PathBuf>) -> Self {
        Self { workdir: Some(dir.into()).filter(|dir| !dir.as_os_str().is_empty()), ..self }
    }

    /// Sets a variable, even one that looks like a credential.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.changes.push(Change::Set(name.into(), value.into()));
        self
    }

    /// Removes variables, except those whose very name is in [`pass_env`](crate::Config::pass_env).
    /// `*` matches any text.
    pub fn unset(mut self, patterns: &[&str]) -> Self {
        self.changes.extend(patterns.iter().map(|&pattern| Change::Unset(pattern.into())));
        self
    }
}
