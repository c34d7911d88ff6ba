//! Raw output to the text that a model should see.

mod bleach;
mod block;
mod escape;
mod frames;
mod lexer;
mod row;
mod screen;
mod sheet;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use self::escape::Command;
pub(crate) use self::escape::{ESC, escape_len};
pub(crate) use self::frames::Frames;
use self::lexer::{Lexer, Sink};
use self::sheet::Sheet;

/// Cleans output, which may shorten it but never hides what a person would have seen.
///
/// - Escape sequences are removed. Bytes that are not text show as `\xe9`.
/// - A line that is drawn again, after a carriage return, a backspace or a move up within one
///   screen, keeps its last frame. A line that is only erased stays.
/// - A carriage return that is no redraw shows as `\x0d`, with the text on both its sides.
///
/// A line feed ends whatever sequence was open, so no bytes can hide a later line. How the input is
/// split between calls makes no difference.
///
/// ```
/// use tool_jobs::Renderer;
///
/// assert_eq!(Renderer::render(b"\r10%\r\x1b[32m100%\x1b[0m\r\ndone\n"), "100%\ndone\n");
/// assert_eq!(Renderer::render(b"a 1\nb 1\n\x1b[2Aa 2\nb 2\n"), "a 2\nb 2\n");
/// assert_eq!(Renderer::render(b"30\r caf\xe9"), r"30\x0d caf\xe9");
///
/// let mut renderer = Renderer::default();
/// renderer.feed(b"one\ntw");
/// assert_eq!(renderer.take_lines(), "one\n");
/// renderer.feed(b"o");
/// renderer.finish();
/// assert_eq!(renderer.text(), "two");
/// ```
#[derive(Debug, Default)]
pub struct Renderer {
    lexer: Lexer,
    sheet: Sheet,
}

/// The size of the terminal that a job prints to. A program there counts a line that wraps as
/// several when it moves up, so a producer with a terminal sets this fact on its jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScreenSize {
    /// Its height.
    pub rows: u16,
    /// Its width.
    pub columns: u16,
}

impl jobs::Fact for ScreenSize {
    const NAME: &'static str = "screen_size";
}

impl Renderer {
    /// For output that was printed to a terminal. The default has 50 rows, in which nothing wraps.
    ///
    /// ```
    /// use tool_jobs::{Renderer, ScreenSize};
    ///
    /// let mut renderer = Renderer::for_screen(ScreenSize { rows: 24, columns: 4 });
    /// renderer.feed(b"log\nwrapped\n\x1b[2A\x1b[Jnew\n");
    /// assert_eq!(renderer.text(), "log\nnew\n");
    /// ```
    pub fn for_screen(size: ScreenSize) -> Self {
        let mut renderer = Self::default();
        renderer.sheet.size = Some(size);
        renderer
    }

    /// Renders a whole output.
    pub fn render(raw: &[u8]) -> String {
        let mut renderer = Self::default();
        renderer.feed(raw);
        renderer.finish();
        renderer.into_text()
    }

    /// Renders more bytes. An incomplete character or sequence at their end is held back.
    pub fn feed(&mut self, raw: &[u8]) {
        self.sheet.update(|sheet| self.lexer.feed(raw, sheet));
    }

    /// Renders what was held back, now that nothing will complete it.
    pub fn finish(&mut self) {
        self.sheet.update(|sheet| self.lexer.finish(sheet));
    }

    /// The text so far. Its last screenful can still change.
    pub fn text(&self) -> &str {
        &self.sheet.text
    }

    /// The text so far, by value.
    pub fn into_text(self) -> String {
        self.sheet.text
    }

    /// Removes the lines above the cursor from the text, and returns them. If the program goes back
    /// up to them, what it draws there comes as new lines.
    pub fn take_lines(&mut self) -> String {
        self.take(self.sheet.finished_len())
    }

    /// Removes all the text so far, and returns it. No redraw can replace it any more.
    pub fn take_text(&mut self) -> String {
        self.take(self.text().len())
    }

    /// How many bytes at the end of the input are not rendered yet.
    pub fn held_back(&self) -> usize {
        self.lexer.held_back()
    }

    fn take(&mut self, len: usize) -> String {
        let text = self.text()[..len].to_owned();
        self.drop_front(len);
        text
    }

    /// From where on the text may have changed, other than by growing, since the last call.
    pub(crate) fn take_redrawn(&mut self) -> Option<usize> {
        self.sheet.redrawn_from.take()
    }

    pub(crate) fn is_redrawing_rows(&self) -> bool {
        self.sheet.is_redrawing_rows()
    }

    pub(crate) fn drop_front(&mut self, len: usize) {
        self.sheet.drop_front(len);
    }

    /// Ends the last line where the input breaks off, and drops what was held back.
    pub(crate) fn interrupt(&mut self) {
        self.lexer = Lexer::default();
        self.sheet.update(Sheet::seal);
    }
}

/// All that `raw` prints, with nothing drawn over: for a label, no part of which may be hidden.
pub(crate) fn printed(raw: &[u8]) -> String {
    let (mut lexer, mut text) = (Lexer::default(), String::new());
    lexer.feed(raw, &mut text);
    lexer.finish(&mut text);
    text
}

impl Sink for String {
    fn print(&mut self, text: &str, _after: usize) {
        self.push_str(text);
    }

    fn obey(&mut self, _command: Command, _after: usize) {}
}
