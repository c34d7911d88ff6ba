//! Notices the end of a turn for which the client runs no hook: an interrupt in Claude Code, and an
//! API error in Codex. Both show in files that the client keeps.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use futures_util::StreamExt;
use jobs_mcp::Report;
use serde_json::Value;

use super::{Payload, lineage, our_hosts, tell};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// The hook of a first prompt can run before the host does.
const LOOKS_FOR_A_HOST: usize = 30;
const TRANSCRIPT_TAIL_BYTES: u64 = 64 * 1024;

/// Where a client shows how a turn stands.
pub(super) enum Sign {
    /// The file that Claude Code keeps for each of its processes.
    Status(PathBuf),
    /// Codex's record of the conversation.
    Transcript { file: PathBuf, turn: String },
}

#[derive(PartialEq)]
enum Turn {
    Open,
    Over,
    /// After an interrupt Codex holds back what is queued, until a person has had a turn. A wake
    /// would only come stale after that.
    Paused,
}

impl Sign {
    pub(super) fn of(payload: &Payload) -> Option<Self> {
        if let Some(turn) = payload.turn_id.clone() {
            return Some(Self::Transcript { file: payload.transcript_path.clone()?, turn });
        }
        let chosen = env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
        let folder = chosen.or_else(|| Some(env::home_dir()?.join(".claude")))?;
        Some(Self::Status(folder.join(format!("sessions/{}.json", lineage::our_client()?.0))))
    }

    /// Whether the turn ended with no other hook there to say so.
    pub(super) async fn stand_by(&self, report: Report) -> io::Result<bool> {
        let dismissal = async {
            for _ in 0..LOOKS_FOR_A_HOST {
                let hosts = our_hosts().await?;
                if !hosts.is_empty() {
                    tell(&hosts, &report).count().await;
                    break;
                }
                tokio::time::sleep(LOOK_INTERVAL).await;
            }
            Ok(false)
        };
        let ending = async {
            let mut last = Turn::Open;
            loop {
                tokio::time::sleep(LOOK_INTERVAL).await;
                match self.look() {
                    // Twice, so that after a turn's usual end its own hook comes first.
                    Ok(Turn::Over) if last == Turn::Over => return true,
                    Ok(Turn::Paused) | Err(_) => return false,
                    Ok(turn) => last = turn,
                }
            }
        };
        tokio::select! {
            dismissed = dismissal => dismissed,
            is_over = ending => Ok(is_over),
        }
    }

    /// Either file may be caught half written.
    fn look(&self) -> io::Result<Turn> {
        let parse = |json: &[u8]| serde_json::from_slice::<Value>(json).unwrap_or_default();
        match self {
            Self::Status(file) if parse(&fs::read(file)?)["status"] == "idle" => Ok(Turn::Over),
            Self::Status(_) => Ok(Turn::Open),
            Self::Transcript { file, turn } => {
                let (mut file, mut tail) = (fs::File::open(file)?, Vec::new());
                let start = file.metadata()?.len().saturating_sub(TRANSCRIPT_TAIL_BYTES);
                file.seek(SeekFrom::Start(start))?;
                file.read_to_end(&mut tail)?;
                let mut lines = tail.trim_ascii_end().rsplit(|&byte| byte == b'\n');
                let event = &parse(lines.next().unwrap_or_default())["payload"];
                Ok(match event["type"].as_str().filter(|_| event["turn_id"] == *turn) {
                    Some("task_complete") => Turn::Over,
                    Some("turn_aborted") => Turn::Paused,
                    _ => Turn::Open,
                })
            }
        }
    }
}
