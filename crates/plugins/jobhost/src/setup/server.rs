//! Our entry among a client's MCP servers.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::client::Client;
use super::document::Document;
use super::document::Step::Key;
use super::program;

pub(super) const NAME: &str = "jobs";
/// It takes the rest of the line.
pub(super) const WAKE_FLAG: &str = "--wake-command";
const CODEX_WAKE: &[&str] =
    &[WAKE_FLAG, "codex", "queue", "--thread", "{conversation}", "--message", "{message}"];
/// Codex hands a server only the variables that are named.
const CODEX_VARIABLES: &[&str] = &["CODEX_HOME", jobs_control::STATE_DIR_VARIABLE];

/// The entry, as the client's file has it.
#[derive(Clone, PartialEq)]
pub(super) struct Server(pub(super) Value);

impl Server {
    /// It is an error if another program goes by our name.
    pub(super) fn find(client: Client, file: &Document) -> Result<Option<Self>> {
        let Some(entry) = file.value[client.servers_key()].get(NAME) else { return Ok(None) };
        let server = Self(entry.clone());
        ensure!(
            server.to_string().contains("jobhost"),
            "{} has a server {NAME:?} that is not jobhost; rename that one first",
            file.path.display()
        );
        Ok(Some(server))
    }

    /// What a person has added to the `old` entry stays, as does a wrapper that they run us in.
    pub(super) fn wanted(
        client: Client,
        old: Option<&Self>,
        program: &str,
        config: Option<&Path>,
    ) -> Result<Self> {
        let new = || Self(json!({ "command": program, "args": ["mcp"] }));
        let mut server = old.cloned().unwrap_or_else(new);
        let mut args = server.args();
        if let Some(config) = config {
            let config = std::path::absolute(config)?;
            let config = config.to_str().context("the path of --config is not Unicode")?;
            match args.iter().position(|arg| arg == "--config").filter(|at| at + 1 < args.len()) {
                Some(at) => args[at + 1] = config.into(),
                None => {
                    let end = args.iter().position(|arg| arg == WAKE_FLAG).unwrap_or(args.len());
                    args.splice(end..end, ["--config".into(), config.into()]);
                }
            }
        }
        if client == Client::Codex {
            if !args.iter().any(|arg| arg == WAKE_FLAG) {
                args.extend(CODEX_WAKE.iter().map(|&word| word.into()));
            }
            let mut variables = server.0["env_vars"].as_array().cloned().unwrap_or_default();
            for &name in CODEX_VARIABLES {
                if !variables.contains(&name.into()) {
                    variables.push(name.into());
                }
            }
            server.0["env_vars"] = variables.into();
            // Or the first prompt could come before the server is there to hear of it.
            server.0["required"] = true.into();
        }
        if program::is_jobhost(server.command()) {
            server.0["command"] = program.into();
        }
        server.0["args"] = args.into();
        Ok(server)
    }

    pub(super) fn command(&self) -> &str {
        self.0["command"].as_str().unwrap_or_default()
    }

    /// With `--config=FILE` as two.
    pub(super) fn args(&self) -> Vec<String> {
        let mut args: Vec<String> =
            serde_json::from_value(self.0["args"].clone()).unwrap_or_default();
        let mut ours = args.iter().take_while(|arg| *arg != WAKE_FLAG).enumerate();
        let joined = ours.find_map(|(at, arg)| Some((at, arg.strip_prefix("--config=")?.into())));
        if let Some((at, file)) = joined {
            args.splice(at..=at, ["--config".into(), file]);
        }
        args
    }

    /// The word after `flag`.
    pub(super) fn option(&self, flag: &str) -> Option<String> {
        self.args().into_iter().skip_while(|arg| arg != flag).nth(1)
    }
}

impl std::fmt::Display for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.command(), self.args().join(" "))
    }
}

/// Makes `new` the entry in `file`, touching only the keys that differ.
pub(super) fn write(client: Client, file: &mut Document, new: Option<&Server>) -> Result<()> {
    let servers = client.servers_key();
    let Some(Server(new)) = new else {
        return match file.value[servers].as_object().is_some_and(|all| all.len() > 1) {
            true => file.remove(&[Key(servers)], Key(NAME)),
            false => file.remove(&[], Key(servers)),
        };
    };
    let mut entries = Vec::from_iter(new.as_object().into_iter().flatten());
    entries.sort_by_key(|(key, _)| *key != "command");
    for (key, value) in entries {
        if file.value[servers][NAME][key] != *value {
            file.set(&[servers, NAME], key, value)?;
        }
    }
    Ok(())
}

/// As [`write()`], through Claude Code's own command. A running Claude Code rewrites that file at
/// any time, and only its command takes turns with it.
pub(super) fn tell_claude(claude: &Path, old: Option<&Server>, new: Option<&Server>) -> Result<()> {
    let run = |verb: &str, entry: Option<&Server>| {
        let mut command = Command::new(claude);
        command.args(["mcp", verb, "--scope", "user", NAME]).stdin(Stdio::null());
        let output = command.args(entry.map(|entry| entry.0.to_string())).output();
        let output = output.with_context(|| format!("cannot run {}", claude.display()))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`claude mcp {verb}` failed: {}", complaint.trim());
        Ok(())
    };
    if old.is_some() {
        run("remove", None)?;
    }
    if new.is_none() {
        return Ok(());
    }
    run("add-json", new).inspect_err(|_| {
        if old.is_some() {
            run("add-json", old).ok();
        }
    })
}
