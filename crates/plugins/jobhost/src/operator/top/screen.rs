//! The person's terminal while the panel has it. It can close at any moment.

use std::io;

use crossterm::event::{self, Event};
use crossterm::{execute, terminal};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};
use tokio::task::{JoinHandle, spawn_blocking};

pub(super) struct Screen {
    terminal: Terminal<CrosstermBackend<Forgiving>>,
    /// The library never returns from reading a terminal that has closed, so a thread does that.
    /// It reads one event at a time, and so takes no key from what comes after the panel.
    reading: Option<JoinHandle<io::Result<Event>>>,
}

impl Screen {
    pub(super) fn take() -> io::Result<Self> {
        let screen =
            Self { terminal: Terminal::new(CrosstermBackend::new(Forgiving))?, reading: None };
        terminal::enable_raw_mode()?;
        execute!(Forgiving, terminal::EnterAlternateScreen)?;
        Ok(screen)
    }

    pub(super) fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        self.terminal.draw(paint).map(drop)
    }

    /// Cancel safe.
    pub(super) async fn event(&mut self) -> io::Result<Event> {
        let event = self.reading.get_or_insert_with(|| spawn_blocking(event::read)).await;
        self.reading = None;
        event?
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        execute!(Forgiving, terminal::LeaveAlternateScreen).ok();
        terminal::disable_raw_mode().ok();
    }
}

/// Standard output that never fails, since the library panics if it cannot show the cursor again.
struct Forgiving;

impl io::Write for Forgiving {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write_all(bytes).ok();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush().or(Ok(()))
    }
}
