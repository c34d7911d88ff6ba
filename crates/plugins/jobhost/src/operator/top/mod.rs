//! `jobhost top`

mod draw;
mod output;
mod panel;
mod screen;

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::Fuse;
use futures_util::future::FusedFuture;
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, Stream, StreamExt};

use self::panel::{Action, Panel};
use self::screen::Screen;
use super::entry::{self, Entry};
use super::sources::{Sources, Survey};

const REFRESH_INTERVAL: Duration = Duration::from_millis(500);
/// Measuring is work for the hosts, so it is done less often, and only for the rows in view.
const VITALS_INTERVAL: Duration = Duration::from_secs(1);

pub(super) async fn top(sources: Sources) -> Result<()> {
    ensure!(io::stdout().is_terminal(), "top needs a terminal; `jobhost ls --watch` does not");
    let (mut panel, mut surveys) = (Panel::default(), pin!(surveys(sources)));
    while let Some(terminal) = browse(&mut panel, &mut surveys).await? {
        panel.tell(terminal.attach().await.unwrap_or_else(|error| error.to_string()));
    }
    Ok(())
}

/// Shows the panel until the person quits, or chooses a terminal to attach to.
async fn browse(
    panel: &mut Panel,
    surveys: &mut (impl Stream<Item = Result<Survey>> + Unpin),
) -> Result<Option<Entry>> {
    let mut screen = Screen::take()?;
    let (mut followed, mut outputs) = (None, stream::empty().boxed());
    let mut kills = FuturesUnordered::new();
    let (mut measuring, mut vitals_due) = (pin!(Fuse::terminated()), pin!(Fuse::terminated()));
    loop {
        // With its host, because a named session's job can pass from one to another.
        let selected = panel.selected().map(|entry| (entry.job.id, entry.source.info.clone()));
        if selected != followed {
            followed = selected;
            panel.clear_output();
            outputs = stream::iter(panel.selected().cloned()).flat_map(output::latest).boxed();
        }
        screen.draw(|frame| draw::draw(frame, panel))?;
        if measuring.is_terminated() && vitals_due.is_terminated() && !panel.entries.is_empty() {
            measuring.set(measured(panel.in_view().to_vec()).fuse());
        }
        tokio::select! {
            event = screen.event() => if let Some(key) = event?.as_key_press_event() {
                match panel.press(key) {
                    Some(Action::Quit) => return Ok(None),
                    Some(Action::Attach(entry)) => return Ok(Some(entry)),
                    Some(Action::Kill(entry)) => kills.push(async move { entry.kill(None).await }),
                    None => {}
                }
            },
            Some(survey) = surveys.next() => panel.update(survey?),
            Some(lines) = outputs.next() => panel.set_output(lines),
            Some(answer) = kills.next() => panel.tell(answer.unwrap_or_else(|error| error.to_string())),
            entries = &mut measuring => {
                panel.set_vitals(entries);
                vitals_due.set(tokio::time::sleep(VITALS_INTERVAL).fuse());
            }
            () = &mut vitals_due => {}
        }
    }
}

async fn measured(mut entries: Vec<Entry>) -> Vec<Entry> {
    entry::measure(&mut entries).await;
    entries
}

fn surveys(sources: Sources) -> impl Stream<Item = Result<Survey>> {
    stream::unfold((sources, Duration::ZERO), async |(mut sources, pause)| {
        tokio::time::sleep(pause).await;
        Some((sources.survey().await, (sources, REFRESH_INTERVAL)))
    })
}
