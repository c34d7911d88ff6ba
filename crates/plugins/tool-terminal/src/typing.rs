//! Fits keys to the program that is reading, and remembers what they were typed at.

use std::io;
use std::time::Instant;

use crate::keys::{Keys, Reader};
use crate::terminal::{Display, Stroke, Terminal};

/// Enough for a REPL's first and second prompts, and those of the program that started it.
const MAX_PROMPTS: usize = 4;

impl Terminal {
    /// Takes the next keys, which the caller must type at once.
    pub(crate) fn next_piece(&self, keys: &mut Keys) -> io::Result<Vec<u8>> {
        let mode = self.pty.input_mode()?;
        let keyboard = &mut *self.keyboard.lock();
        let Display { screen, shell, .. } = &mut *self.display.lock();
        let prompt = screen.before_cursor();
        let reader = if !screen.takes_pastes() {
            Reader::Plain
        } else if screen.is_full_screen() {
            Reader::FullScreen
        } else if keyboard.last.is_entry && screen.editor_came_at() < keyboard.last.offset {
            // A prompt ends in one blank at most.
            Reader::Continuing { has_indented: prompt.ends_with("  ") }
        } else {
            Reader::LineEditor
        };
        let piece = keys.next_piece(mode, reader, &mut keyboard.line_bytes)?;
        if !piece.trim_ascii().is_empty() {
            shell.note_typing();
        }
        keyboard.last = Stroke {
            at: Instant::now(),
            offset: screen.offset(),
            is_hidden: screen.is_full_screen() || (mode.gathers_lines && !mode.echoes),
            is_entry: screen.has_line_editor() && piece.ends_with(b"\r"),
        };
        if !prompt.trim().is_empty() && !screen.is_full_screen() {
            keyboard.prompts.retain(|known| *known != prompt);
            keyboard.prompts.truncate(MAX_PROMPTS - 1);
            keyboard.prompts.insert(0, prompt);
        }
        Ok(piece)
    }
}
