//! `jobhost doctor`

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use console::style;
use jobs::JobId;
use jobs_control::RemoteHost;
use jobs_mcp::WakeStatus;
use jobs_process::Launcher;
use serde_json::Value;
use tokio::time::timeout;
use tool_jobs::Delivery;
use tool_shell::Shell;

use super::client::Client;
use super::document::Document;
use super::hooks;
use super::server::{Server, WAKE_FLAG};
use crate::host::NO_SHELL;
use crate::sandbox::{self, Confiner};
use crate::settings::Settings;
use crate::{hook, operator, stdout};

const PATIENCE: Duration = Duration::from_secs(2);

/// Findings under headings. Each says what works, or why it does not.
#[derive(Default)]
struct Report {
    text: String,
    has_problem: bool,
}

impl Report {
    fn heading(&mut self, heading: &str) {
        self.text += &format!("{}\n", style(heading).bold());
    }

    fn finding(&mut self, subject: &str, finding: Result<String>) {
        self.has_problem |= finding.is_err();
        let (mark, text) = match finding {
            Ok(text) => (style("ok  ").green(), text),
            Err(error) => (style("FAIL").red(), format!("{error:#}")),
        };
        self.text +=
            &format!("  {mark}  {subject:8}  {}\n", text.trim_end().replace('\n', "\n        "));
    }

    fn aside(&mut self, text: &str) {
        self.text += &format!("  {}\n", style(text).dim());
    }
}

pub(crate) async fn doctor(config: Option<&Path>) -> Result<ExitCode> {
    let mut report = Report::default();
    report.heading(concat!("jobhost ", env!("CARGO_PKG_VERSION")));
    report.finding("settings", Settings::load(config).map(|settings| source_of(&settings)));
    let state_dir = jobs_control::state_dir();
    report.finding(
        "state",
        state_dir.as_ref().map(|dir| dir.display().to_string()).map_err(|error| anyhow!("{error}")),
    );
    if Shell::installed(&Launcher::new(Default::default())).is_empty() {
        report.finding("shell", Err(anyhow!(NO_SHELL)));
    }
    for client in Client::ALL {
        report.heading(client.title());
        if let Err(error) = examine_client(client, &mut report) {
            report.finding("settings", Err(error));
        }
    }
    if let Ok(state_dir) = state_dir {
        for host in jobs_control::hosts(&state_dir).await? {
            if timeout(PATIENCE, examine_host(&host, &mut report)).await.is_err() {
                report.heading(&format!("The host at {}", host.socket().display()));
                report.finding("host", Err(anyhow!("it does not answer; is it suspended?")));
            }
        }
    }
    stdout::print(report.text)?;
    Ok(ExitCode::from(u8::from(report.has_problem)))
}

async fn examine_host(host: &RemoteHost, report: &mut Report) {
    // One that has just ended has no problems.
    let Ok(info) = host.info().await else { return };
    let wakes = hook::wake_status(host).await;
    let sandbox = sandbox::diagnose_host(host, info.client.as_deref()).await;
    report.heading(&operator::heading(&info));
    match wakes {
        Some(wakes) => {
            report.finding("waking", check_wakes(wakes));
            report.finding("sandbox", sandbox);
        }
        None => report.aside("it serves no MCP client, or is of another version"),
    }
}

fn check_wakes(WakeStatus { can_wake, explanation, held_back, .. }: WakeStatus) -> Result<String> {
    ensure!(can_wake, "{explanation}");
    let held_back = Vec::from_iter(held_back.iter().map(JobId::to_string)).join(", ");
    Ok(match held_back.is_empty() {
        true => explanation,
        false => {
            format!("{explanation}; the wakes are spent, so your next prompt brings {held_back}")
        }
    })
}

fn source_of(settings: &Settings) -> String {
    settings.file.as_ref().map_or("the defaults".into(), |file| file.display().to_string())
}

fn examine_client(client: Client, report: &mut Report) -> Result<()> {
    let Some(server) = Server::find(client, &Document::open(client.servers_file()?)?)? else {
        report.aside(&format!("not set up for this user; {}", remedy(client)));
        return Ok(());
    };
    report.finding("server", check_server(client, &server));
    let settings = Settings::load(server.option("--config").as_deref().map(Path::new))?;
    let hooks_file = Document::open(client.hooks_file()?)?;
    report.finding("waking", check_waking(client, &server, &settings, &hooks_file));
    let name = match client {
        Client::Claude => "claude-code",
        Client::Codex => "codex-mcp-client",
    };
    report.finding("sandbox", Confiner::new(&settings).and_then(|it| it.diagnose(Some(name))));
    Ok(())
}

fn remedy(client: Client) -> String {
    format!("run `jobhost setup {}`", client.command())
}

fn check_server(client: Client, server: &Server) -> Result<String> {
    ensure!(server.0["enabled"] != false, "its entry has enabled = false");
    check_program(server.command(), &remedy(client))?;
    Ok(server.command().into())
}

fn check_program(program: &str, remedy: &str) -> Result<()> {
    ensure!(which::which(program).is_ok(), "there is no program {program}; {remedy}");
    Ok(())
}

fn check_waking(
    client: Client,
    server: &Server,
    settings: &Settings,
    file: &Document,
) -> Result<String> {
    if settings.tools.completion_delivery == Delivery::Quiet {
        return Ok(format!("off, as completion_delivery is \"quiet\" in {}", source_of(settings)));
    }
    let (found, remedy, path) = (hooks::find(&file.value), remedy(client), file.path.display());
    let missing = hooks::needed_by(client)
        .iter()
        .filter(|hook| !found.iter().any(|found| found.serves_as(hook)))
        .map(|hook| format!("{} ({})", hook.event, hook.args));
    let missing = Vec::from_iter(missing).join(", ");
    found.iter().try_for_each(|hook| check_program(&hook.program, &remedy))?;
    ensure!(missing.is_empty(), "{path} lacks the hooks {missing}; {remedy}");
    match client {
        Client::Claude => {
            ensure!(file.value["disableAllHooks"] != true, "{path} has disableAllHooks");
            Ok("through hooks".into())
        }
        Client::Codex => {
            ensure!(file.value["features"]["hooks"] != false, "{path} turns features.hooks off");
            let configured = || settings.wake.wake_command.first().cloned();
            let Some(program) = server.option(WAKE_FLAG).or_else(configured) else {
                bail!("the server has no wake command; {remedy}");
            };
            check_program(&program, "the wake command needs it on the PATH")?;
            ensure!(
                found.iter().all(|hook| is_trusted(hook, &file.value)),
                "Codex has not been told to trust the hooks; start it, and accept them"
            );
            Ok(format!("through hooks and `{program}`"))
        }
    }
}

/// Codex records its trust under `FILE:event_name:GROUP:INDEX`.
fn is_trusted(hook: &hooks::Found, file: &Value) -> bool {
    let (group, at) = hook.position;
    let end = format!(".toml:{}:{group}:{at}", hook.event.to_lowercase());
    let mut records = file["hooks"]["state"].as_object().into_iter().flatten();
    records.any(|(key, record)| {
        key.replace('_', "").ends_with(&end)
            && record["trusted_hash"].is_string()
            && record["enabled"] != false
    })
}
