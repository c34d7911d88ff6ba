//! The config file: one flat table, whose keys belong to several crates.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

#[derive(Debug, Default)]
pub(crate) struct Settings {
    /// Where they were read from, if anywhere.
    pub(crate) file: Option<PathBuf>,
    pub(crate) registry: jobs_local::Config,
    pub(crate) durable: jobs_durable::Config,
    pub(crate) tools: tool_jobs::Config,
    pub(crate) process: jobs_process::Config,
    pub(crate) sandbox: jobs_sandbox::Config,
    pub(crate) subagent: tool_subagent::Config,
    pub(crate) wake: crate::wake_command::Config,
    #[cfg(feature = "temporal")]
    pub(crate) temporal: jobs_temporal::Config,
}

impl Settings {
    /// Like the state directory, this goes by the home directory alone.
    pub(crate) fn default_file() -> Option<PathBuf> {
        Some(std::env::home_dir()?.join(".config").join("jobhost").join("config.toml"))
    }

    /// Reads the `chosen` file, or else the default one if that is there.
    pub(crate) fn load(chosen: Option<&Path>) -> Result<Self> {
        let default = || Self::default_file().filter(|path| path.symlink_metadata().is_ok());
        let Some(path) = chosen.map(Path::to_owned).or_else(default) else {
            return Ok(Self::default());
        };
        let load = || {
            let settings = Self::parse(&std::fs::read_to_string(&path)?)?;
            anyhow::Ok(Self { file: Some(std::path::absolute(&path)?), ..settings })
        };
        load().with_context(|| format!("config file {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let mut file = File { text, table: DeTable::parse(text)?, known: Vec::new() };
        let settings = Self {
            file: None,
            registry: file.part(validate_registry)?,
            durable: file.part(jobs_durable::Config::validate)?,
            tools: file.part(tool_jobs::Config::validate)?,
            process: file.part(|_| Ok(()))?,
            sandbox: file.part(jobs_sandbox::Config::validate)?,
            subagent: file.part(tool_subagent::Config::validate)?,
            wake: file.part(crate::wake_command::Config::validate)?,
            #[cfg(feature = "temporal")]
            temporal: file.part(jobs_temporal::Config::validate)?,
        };
        file.refuse_unknown_keys()?;
        Ok(settings)
    }
}

fn validate_registry(config: &jobs_local::Config) -> jobs::Result<()> {
    match &config.spill_dir {
        Some(dir) if !dir.is_dir() => Err(jobs::Error::InvalidConfig(format!(
            "spill_dir {dir:?} is not a directory; create it, and give its path without ~"
        ))),
        _ => config.validate(),
    }
}

struct File<'a> {
    text: &'a str,
    table: Spanned<DeTable<'a>>,
    known: Vec<String>,
}

impl File<'_> {
    /// Reads the keys that are fields of `T`.
    fn part<T>(&mut self, validate: impl Fn(&T) -> jobs::Result<()>) -> Result<T>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        let defaults = serde_json::to_value(T::default())?;
        let fields = defaults.as_object().context("settings must be a struct")?;
        self.known.extend(fields.keys().cloned());
        let entries = self.table.get_ref().clone().into_iter();
        let ours = entries.filter(|(key, _)| fields.contains_key(&**key.get_ref()));
        let table = Spanned::new(self.table.span(), DeTable::from_iter(ours));

        let part = T::deserialize(Deserializer::from(table)).map_err(|mut error| {
            error.set_input(Some(self.text));
            error
        })?;
        validate(&part).map_err(|error| {
            let message = error.to_string();
            let keys = || self.table.get_ref().keys();
            let mut words = message.split_whitespace();
            match words.find_map(|word| keys().find(|key| key.get_ref() == word)) {
                Some(key) => anyhow!("line {}: {message}", self.line_of(key)),
                None => error.into(),
            }
        })?;
        Ok(part)
    }

    fn refuse_unknown_keys(&self) -> Result<()> {
        let mut keys = self.table.get_ref().keys();
        if let Some(key) = keys.find(|key| !self.known.iter().any(|known| known == key.get_ref())) {
            let (line, known) = (self.line_of(key), self.known.join(", "));
            bail!("line {line}: unknown key {:?}; the keys are {known}", key.get_ref());
        }
        Ok(())
    }

    fn line_of<T>(&self, item: &Spanned<T>) -> usize {
        self.text[..item.span().start].matches('\n').count() + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_reach_their_crates_from_a_file_saved_on_windows() {
        let text = "\u{feff}retain_bytes = 1\r\n\r\nwait_timeout_ms = 2\r\nkill_grace_ms = 3\r\n";
        let Settings { registry, tools, process, .. } = Settings::parse(text).unwrap();
        assert_eq!(
            (registry.retain_bytes, tools.wait_timeout_ms, process.kill_grace_ms),
            (1, 2, 3)
        );
    }

    #[test]
    fn a_wrong_key_or_value_is_named_with_its_line() {
        let wrong = [
            ("retain_byte", "5"),
            ("retain_bytes", "'big'"),
            ("retain_bytes", ""),
            ("max_concurrent_jobs_per_owner", "0"),
            ("spill_dir", "'~/no-such-directory'"),
            ("max_wait_timeout_ms", "5"),
            ("max_consecutive_wakes", "-1"),
            ("completion_delivery", "'loud'"),
            ("agent_command", "'my-agent -p'"),
            ("agent_command", "['']"),
            ("sandbox", "true"),
            ("sandbox_write", "['cache']"),
            ("subagent_idle_ms", "0"),
            ("wake_command", "['sh', '-c', 'echo {message}']"),
            ("wake_command", "['{message}']"),
        ];
        for (key, value) in wrong {
            let text = format!("# settings\nkill_grace_ms = 1\n{key} = {value}\n");
            let error = Settings::parse(&text).unwrap_err().to_string();
            assert!(error.contains("line 3") && error.contains(key), "{error}");
        }
    }
}
