//! A person at a terminal, beside the model.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use parking_lot::Mutex;

use crate::screen::{Painter, Size};
use crate::terminal::Terminal;

/// A flood is shown at this pace at most.
const FRAME_TIME: Duration = Duration::from_millis(8);

/// A person's place at a terminal, from [`Terminals::join`](crate::Terminals::join).
///
/// While anybody is seated, the model is not alerted that the program waits for input. Dropping the
/// last seat gives the terminal its own size back.
pub struct Seat {
    terminal: Arc<Terminal>,
    painter: Mutex<Painter>,
}

impl Seat {
    /// Write this to the person's terminal when they leave, to undo the modes that output has set.
    pub const RESET: &[u8] = Painter::RESET;

    pub(crate) fn at(terminal: Arc<Terminal>) -> Self {
        terminal.attention.lock().visitors += 1;
        Self { terminal, painter: Mutex::default() }
    }

    /// The next bytes to write to the person's terminal, or `None` once the terminal has closed.
    ///
    /// The first draw the whole screen, and later ones what has changed since. So a slow reader
    /// skips frames and holds nothing up. Cancel safe.
    pub async fn output(&self) -> Option<Vec<u8>> {
        loop {
            tokio::time::sleep(FRAME_TIME).await;
            let (stirred, closed) = (self.terminal.stirred.notified(), &self.terminal.closed);
            let was_closed = closed.is_cancelled();
            let frame = self.painter.lock().frame(&self.terminal.display.lock().screen);
            if !frame.is_empty() {
                return Some(frame.into_bytes());
            }
            if was_closed {
                return None;
            }
            closed.run_until_cancelled(stirred).await;
        }
    }

    /// Types at once, even during a send. The keys are kept nowhere and no hook is asked, so the
    /// model sees only what the program echoes.
    pub async fn type_keys(&self, keys: &[u8]) -> io::Result<()> {
        let Terminal { pty, closed, attention, stirred, .. } = &*self.terminal;
        attention.lock().known_wait = None;
        self.terminal.withdraw_alert();
        let typed = closed.run_until_cancelled(pty.write(keys)).await;
        stirred.notify_waiters();
        typed.unwrap_or_else(|| Err(io::ErrorKind::BrokenPipe.into()))
    }

    /// Gives the terminal the size of the person's own. Call it first, and at each change.
    pub fn resize(&self, rows: u16, columns: u16) -> io::Result<()> {
        let (size, before) = (Size::new(rows, columns), self.terminal.display.lock().screen.size());
        self.terminal.attention.lock().own_size.get_or_insert(before);
        self.painter.lock().set_window(size);
        self.terminal.resize(size)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let own_size = {
            let mut attention = self.terminal.attention.lock();
            attention.visitors -= 1;
            if attention.visitors == 0 { attention.own_size.take() } else { None }
        };
        if let Some(size) = own_size {
            self.terminal.resize(size).ok();
        }
        self.terminal.stirred.notify_waiters();
    }
}

impl fmt::Debug for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Seat").field(&self.terminal.id()).finish()
    }
}
