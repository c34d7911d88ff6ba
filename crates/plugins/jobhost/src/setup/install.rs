//! `jobhost setup`

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::client::Client;
use super::document::Document;
use super::server::{self, Server};
use super::{hooks, program};
use crate::stdout;

pub(crate) fn setup(client: Client, remove: bool, config: Option<&Path>) -> Result<ExitCode> {
    let path = program::lasting_path()?;
    let program = path.to_str().context("the path of this program is not Unicode")?;

    // Every edit is made in memory first, so that one which cannot be made changes no file.
    let mut hooks_file = Document::open(client.hooks_file()?)?;
    let (hooks, hooks_program) = match remove {
        true => (&[][..], String::new()),
        false => (hooks::needed_by(client), program::for_hooks(program, client)?),
    };
    let mut hook_changes = hooks::reconcile(&mut hooks_file, hooks, &hooks_program)?;

    let servers_path = client.servers_file()?;
    let mut own_file =
        (servers_path != hooks_file.path).then(|| Document::open(servers_path)).transpose()?;
    let servers_file = own_file.as_mut().unwrap_or(&mut hooks_file);
    let old = Server::find(client, servers_file)?;
    let new =
        (!remove).then(|| Server::wanted(client, old.as_ref(), program, config)).transpose()?;
    let server_change = describe(old.as_ref(), new.as_ref());
    if server_change.is_some() {
        server::write(client, servers_file, new.as_ref())?;
    }

    let mut is_changed = server_change.is_some() || !hook_changes.is_empty();
    if !remove && path == program::copy_path()? && program::put_at(&path)? {
        report(&path, &["copied this program here, as it may not last where it is".into()])?;
        is_changed = true;
    }
    match (own_file, server_change) {
        (Some(file), Some(change)) => {
            match which::which(client.command()) {
                Ok(claude) => server::tell_claude(&claude, old.as_ref(), new.as_ref())?,
                // Its desktop app and editor extensions put nothing on the PATH.
                Err(_) => file.save()?,
            }
            report(&file.path, &[change])?;
        }
        (None, Some(change)) => hook_changes.insert(0, change),
        (_, None) => {}
    }
    if !hook_changes.is_empty() {
        hooks_file.save()?;
        report(&hooks_file.path, &hook_changes)?;
    }
    if remove {
        delete_unused_copy()?;
    }
    stdout::print(conclusion(client, remove, is_changed) + "\n")?;
    Ok(ExitCode::SUCCESS)
}

fn describe(old: Option<&Server>, new: Option<&Server>) -> Option<String> {
    let (verb, server) = match (old, new) {
        (None, Some(new)) => ("added", new),
        (Some(old), Some(new)) if old != new => ("updated", new),
        (Some(old), None) => ("removed", old),
        _ => return None,
    };
    Some(format!("{verb} the server {:?}: {server}", server::NAME))
}

fn delete_unused_copy() -> Result<()> {
    let copy = program::copy_path()?;
    // JSON doubles the backslashes of a Windows path, and hooks have forward ones.
    let unslashed = |text: &str| text.replace(['/', '\\'], "");
    let may_name_it = |file: &Path| match fs::read_to_string(file) {
        Ok(text) => unslashed(&text).contains(&unslashed(&copy.to_string_lossy())),
        Err(_) => file.exists(),
    };
    for client in Client::ALL {
        if may_name_it(&client.hooks_file()?) || may_name_it(&client.servers_file()?) {
            return Ok(());
        }
    }
    if fs::remove_file(&copy).is_ok() {
        copy.parent().map(fs::remove_dir);
        report(&copy, &["deleted this copy of the program".into()])?;
    }
    Ok(())
}

fn report(file: &Path, changes: &[String]) -> Result<()> {
    Ok(stdout::print(format!("{}\n  {}\n", file.display(), changes.join("\n  ")))?)
}

fn conclusion(client: Client, remove: bool, is_changed: bool) -> String {
    let title = client.title();
    match (remove, is_changed, client) {
        (true, true, _) => format!("{title} no longer starts jobhost."),
        (true, false, _) => format!("{title} was not set up; nothing changed."),
        (false, false, _) => format!("{title} was set up already; nothing changed."),
        (false, true, Client::Claude) => format!("Restart {title} to use it."),
        (false, true, Client::Codex) => {
            format!("Restart {title}, and trust the hooks when it asks.")
        }
    }
}
