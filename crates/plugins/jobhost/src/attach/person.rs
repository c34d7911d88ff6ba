//! The person's end. The bottom row of their terminal says where they are, and how to leave.

use std::time::Duration;

use anyhow::{Context, Result};
use crossterm::terminal;
use jobs::{Guard, JobId};
use jobs_control::{Link, RemoteHost};
use tokio::signal::unix::{SignalKind, signal};
use tool_terminal::Seat;

use super::keyboard::Keyboard;
use super::{Input, Join, Size, TOPIC};
use crate::stdout;

/// Ctrl-]
const LEAVE: u8 = 0x1d;
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) enum Parting {
    /// The person left, and the job goes on.
    Left,
    /// The job's terminal closed.
    Closed,
}

/// Takes over our terminal until the parting, or until the call is dropped.
pub(crate) async fn join(host: &RemoteHost, id: JobId) -> Result<Parting> {
    let mut resizes = signal(SignalKind::window_change())?;
    let mut size = room();
    let mut link = host.call(TOPIC, &Join { id, size }).await?;
    let Some(first) = in_time(link.receive::<Option<String>>()).await? else {
        return Ok(Parting::Closed);
    };
    terminal::enable_raw_mode()?;
    let _restore = Guard::new(restore);
    let keyboard = Keyboard::new()?;
    stdout::print(first + &status_row(id, size))?;
    loop {
        tokio::select! {
            frame = link.receive::<Option<String>>() => match frame? {
                Some(frame) => stdout::print(frame + &status_row(id, size))?,
                None => return Ok(Parting::Closed),
            },
            keys = keyboard.read() => {
                if !pass_on(keys.unwrap_or_else(|| vec![LEAVE]), &mut link).await? {
                    return Ok(Parting::Left);
                }
            }
            _ = resizes.recv() => {
                size = room();
                if let Some(size) = size {
                    in_time(link.send(&Input::Resize(size))).await?;
                }
            }
        }
    }
}

/// Sends the keys before any [`LEAVE`], and says whether the person stays.
async fn pass_on(mut keys: Vec<u8>, link: &mut Link) -> Result<bool> {
    let leave = keys.iter().position(|&key| key == LEAVE);
    keys.truncate(leave.unwrap_or(usize::MAX));
    if !keys.is_empty() {
        in_time(link.send(&Input::Keys(keys))).await?;
    }
    Ok(leave.is_none())
}

async fn in_time<T>(exchange: impl Future<Output = jobs::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(PATIENCE, exchange)
        .await
        .ok()
        .context("its host does not answer")??)
}

/// What our terminal has above the status row, if it knows its size.
fn room() -> Option<Size> {
    let (rows, columns) = console::Term::stdout().size_checked()?;
    (rows > 1).then_some((rows - 1, columns))
}

fn status_row(id: JobId, size: Option<Size>) -> String {
    let Some((rows, columns)) = size else { return String::new() };
    let text = format!(" Ctrl-] leaves {id} running. Its agent reads only what the program shows.");
    let width = usize::from(columns) - 1;
    format!("\x1b7\x1b[{}H\x1b[0;7m{text:width$.width$}\x1b[0m\x1b[K\x1b8", rows + 1)
}

/// The program's screen stays, and the status row makes way for what comes next.
fn restore() {
    stdout::print([Seat::RESET, b"\x1b[9999H\x1b[K"].concat()).ok();
    terminal::disable_raw_mode().ok();
}
