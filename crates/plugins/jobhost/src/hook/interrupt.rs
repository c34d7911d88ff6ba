//! Notices that a turn of Claude Code's was interrupted, for which it runs no hook.
//!
//! It keeps a file for each of its processes, which says whether that one is `busy` or `idle`.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use futures_util::StreamExt;
use jobs_mcp::Report;
use serde_json::Value;

use super::{lineage, our_hosts, tell};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);

/// Whether the client went idle with no other hook there to say so.
pub(super) async fn stand_by(report: Report) -> io::Result<bool> {
    let Some(file) = status_file() else { return Ok(false) };
    let dismissal = async {
        // The hook of a first prompt can run before the host does.
        let hosts = loop {
            match our_hosts().await? {
                hosts if hosts.is_empty() => tokio::time::sleep(LOOK_INTERVAL).await,
                hosts => break hosts,
            }
        };
        tell(&hosts, &report).count().await;
        Ok(false)
    };
    let idleness = async {
        let mut was_idle = false;
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            // Twice, so that after a turn's usual end its own hook comes first.
            match is_idle(&file) {
                Err(_client_has_left) => return false,
                Ok(true) if was_idle => return true,
                Ok(is_idle) => was_idle = is_idle,
            }
        }
    };
    tokio::select! {
        dismissed = dismissal => dismissed,
        is_idle = idleness => Ok(is_idle),
    }
}

fn status_file() -> Option<PathBuf> {
    let chosen = env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    let folder = chosen.or_else(|| Some(env::home_dir()?.join(".claude")))?;
    Some(folder.join(format!("sessions/{}.json", lineage::our_client()?)))
}

fn is_idle(file: &Path) -> io::Result<bool> {
    // It may be caught half written.
    let status = serde_json::from_slice::<Value>(&fs::read(file)?).unwrap_or_default();
    Ok(status["status"] == "idle")
}
