//! `jobhost top`

mod draw;
mod output;
mod panel;

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use crossterm::event::{Event, EventStream};
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{Stream, StreamExt};

use self::panel::{Action, Panel};
use super::sources::{Sources, Survey};
use crate::signals;

const REFRESH_INTERVAL: Duration = Duration::from_millis(500);

pub(super) async fn top(sources: Sources) -> Result<ExitCode> {
    ensure!(io::stdout().is_terminal(), "top needs a terminal; `jobhost ls --watch` does not");
    let mut termination = pin!(signals::termination()?);
    let _restore = jobs::Guard::new(|| drop(ratatui::try_restore()));
    let mut terminal = ratatui::try_init()?;

    let mut panel = Panel::default();
    let mut events = EventStream::new();
    let mut surveys = pin!(surveys(sources));
    let (mut followed, mut outputs) = (None, stream::empty().boxed());
    let mut kills = FuturesUnordered::new();
    loop {
        // With its host, because a named session's job can pass from one to another.
        let selected = panel.selected().map(|entry| (entry.job.id, entry.source.info.clone()));
        if selected != followed {
            followed = selected;
            panel.clear_output();
            outputs = stream::iter(panel.selected().cloned()).flat_map(output::latest).boxed();
        }
        terminal.draw(|frame| draw::draw(frame, &mut panel))?;
        tokio::select! {
            signal = &mut termination => return Ok(ExitCode::from(128 + signal)),
            event = events.next() => match event.transpose()? {
                Some(Event::Key(key)) => match panel.press(key) {
                    Some(Action::Quit) => return Ok(ExitCode::SUCCESS),
                    Some(Action::Kill(entry)) => kills.push(async move { entry.kill(None).await }),
                    None => {}
                },
                Some(_resize) => {}
                None => return Ok(ExitCode::SUCCESS),
            },
            Some(survey) = surveys.next() => panel.update(survey?),
            Some(lines) = outputs.next() => panel.set_output(lines),
            Some(answer) = kills.next() => panel.tell(answer.unwrap_or_else(|error| error.to_string())),
        }
    }
}

fn surveys(sources: Sources) -> impl Stream<Item = Result<Survey>> {
    stream::unfold((sources, Duration::ZERO), async |(mut sources, pause)| {
        tokio::time::sleep(pause).await;
        Some((sources.survey().await, (sources, REFRESH_INTERVAL)))
    })
}
