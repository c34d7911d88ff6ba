//! A person's JSON or TOML file, edited so that all else in it stays as they wrote it.

mod headers;
mod json;
mod toml;

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const BOM: &str = "\u{feff}";

/// One step of the way to a value.
#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// What a format must offer. An edit gives `None` if something of another type is in its way.
trait Syntax: std::fmt::Display {
    /// Sets `key` in the table at `tables`, which are created if need be.
    fn set(&mut self, tables: &[&str], key: &str, value: &Value) -> Option<()>;
    /// Appends to the array at `key` there, which is created too.
    fn push(&mut self, tables: &[&str], key: &str, value: &Value) -> Option<()>;
    fn remove(&mut self, parents: &[Step], last: Step) -> Option<()>;
}

pub(super) struct Document {
    pub(super) path: PathBuf,
    /// What it says now, edits included.
    pub(super) value: Value,
    syntax: Box<dyn Syntax>,
    original: String,
}

impl Document {
    /// A file that is absent or blank is an empty table.
    pub(super) fn open(path: PathBuf) -> Result<Self> {
        let read = || {
            let original = match fs::read_to_string(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
                text => text?,
            };
            let (value, syntax) = parse(&path, original.trim_start_matches(BOM))?;
            anyhow::Ok(Self { path: path.clone(), value, syntax, original })
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub(super) fn set(&mut self, tables: &[&str], key: &str, value: &Value) -> Result<()> {
        let done = self.syntax.set(tables, key, value);
        self.reread(done, &[tables, &[key]].concat().join("."))
    }

    pub(super) fn push(&mut self, tables: &[&str], key: &str, value: &Value) -> Result<()> {
        let done = self.syntax.push(tables, key, value);
        self.reread(done, &[tables, &[key]].concat().join("."))
    }

    pub(super) fn remove(&mut self, parents: &[Step], last: Step) -> Result<()> {
        let done = self.syntax.remove(parents, last);
        self.reread(done, "an entry")
    }

    /// Parsing our own text again also proves that the client will be able to.
    fn reread(&mut self, done: Option<()>, what: &str) -> Result<()> {
        let problem = || format!("cannot edit {what} in {}", self.path.display());
        done.context("a value of another type is in the way").with_context(problem)?;
        self.value = parse(&self.path, &self.syntax.to_string()).with_context(problem)?.0;
        Ok(())
    }

    /// Replaces the file in one step. A link to it stays a link, and its mode is kept.
    pub(super) fn save(&self) -> Result<()> {
        let write = || {
            let target = match self.path.symlink_metadata() {
                Ok(_) => self.path.canonicalize()?,
                Err(_) => self.path.clone(),
            };
            let dir = target.parent().context("it has no directory")?;
            fs::create_dir_all(dir)?;
            let mut draft = tempfile::NamedTempFile::new_in(dir)?;
            if let Ok(metadata) = target.metadata() {
                ensure!(!metadata.permissions().readonly(), "it is read-only");
                draft.as_file().set_permissions(metadata.permissions())?;
            }
            draft.write_all(self.text().as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist(target)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn text(&self) -> String {
        let mut text = self.syntax.to_string();
        if self.original.contains("\r\n") {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        if self.original.starts_with(BOM) { BOM.to_owned() + &text } else { text }
    }
}

fn parse(path: &Path, text: &str) -> Result<(Value, Box<dyn Syntax>)> {
    let is_toml = path.extension().is_some_and(|extension| extension == "toml");
    if is_toml { toml::parse(text) } else { json::parse(text) }
}
