//! Text as keystrokes, in pieces that a program gets whole.

use std::io;

use jobs_process::{InputMode, Pty};

const ENTER: char = '\r';
/// Ctrl-C, Ctrl-Z and Ctrl-\, and Ctrl-Q, which resumes output. They are meant for a busy program.
const URGENT: [char; 4] = ['\x03', '\x1a', '\x1c', '\x11'];
const END_OF_INPUT: char = '\x04';
/// Erase, Ctrl-U, Ctrl-W, Ctrl-V, Ctrl-R and Ctrl-S, which add nothing to a line.
const EDITING: [char; 6] = ['\x7f', '\x15', '\x17', '\x16', '\x12', '\x13'];
const LINE_TOO_LONG: &str =
    "a line is too long for a terminal whose end-of-file key is turned off; send shorter lines";

/// Takes back the indentation that a line editor has made. With no blank to erase, Ctrl-U could take
/// the line break instead.
const UNINDENT: &str = " \x15";
const PASTE: (&str, &str) = ("\x1b[200~", "\x1b[201~");

/// What is known of the program that reads the keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    Plain,
    /// It takes pastes, and acts on each line.
    LineEditor,
    /// It takes pastes, and may be a text editor that indents each new line.
    FullScreen,
    /// A line editor that has kept the last line as the start of a longer entry, as IPython's does.
    Continuing {
        has_indented: bool,
    },
}

pub(crate) struct Keys {
    text: String,
    typed: usize,
}

impl Keys {
    pub(crate) fn new(text: &str, submit: bool) -> Self {
        let mut text = text.replace("\r\n", "\r").replace('\n', "\r");
        text.extend(submit.then_some(ENTER));
        Self { text, typed: 0 }
    }

    pub(crate) fn rest(&self) -> &str {
        &self.text[self.typed..]
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.typed > 0
    }

    /// The last line that was typed, if anything was.
    pub(crate) fn last_line(&self) -> Option<&str> {
        let typed = &self.text[..self.typed];
        typed.strip_suffix(ENTER).unwrap_or(typed).rsplit(ENTER).next().filter(|_| self.has_begun())
    }

    pub(crate) fn is_urgent(&self) -> bool {
        self.rest().starts_with(URGENT)
    }

    /// Says what is missing, if that is more than a last Enter.
    pub(crate) fn shortfall(&self) -> Option<String> {
        match (self.rest().trim_end_matches(ENTER).len(), self.has_begun()) {
            (0, _) => None,
            (_, false) => Some("nothing was typed".into()),
            (len, true) => Some(format!("the last {len} bytes were not typed")),
        }
    }

    /// Takes keys up to the next one that the program acts on, after which another may be reading.
    ///
    /// `line_bytes` counts the unfinished line.
    pub(crate) fn next_piece(
        &mut self,
        mode: InputMode,
        reader: Reader,
        line_bytes: &mut usize,
    ) -> io::Result<Vec<u8>> {
        if let Reader::Continuing { has_indented } = reader
            && let Some(piece) = self.rest_of_entry(has_indented)
        {
            return Ok(piece);
        }
        if reader == Reader::FullScreen
            && let Some(piece) = self.indented_block()
        {
            return Ok(piece);
        }
        let rest = &self.text[self.typed..];
        let room = Pty::MAX_LINE_BYTES.saturating_sub(*line_bytes).max(1);
        let most = &rest[..rest.ceil_char_boundary(room)];
        let acts = |key| key == ENTER || key == END_OF_INPUT || URGENT.contains(&key);
        let (text, action) = match most.find(acts) {
            Some(index) => most[..=index].split_at(index),
            None => (most, ""),
        };
        // Typed, a tab would ask for completions. That can only be meant in a line left unfinished.
        let is_paste = reader != Reader::Plain
            && text.contains('\t')
            && text.chars().all(is_plain)
            && rest.contains(ENTER);
        let (open, close) = if is_paste { PASTE } else { ("", "") };
        let mut piece = [open, text, close, action].concat().into_bytes();

        let mut held =
            if mode.gathers_lines && action.is_empty() { *line_bytes + piece.len() } else { 0 };
        // After an editing key the line may be empty, and a push would then end the input.
        if held >= Pty::MAX_LINE_BYTES && !text.ends_with(EDITING) {
            piece.push(mode.push_key.ok_or_else(|| io::Error::other(LINE_TOO_LONG))?);
            held = 0;
        }
        *line_bytes = held;
        self.typed += text.len() + action.len();
        Ok(piece)
    }

    /// Such an editor would add its own indentation to that of each line, unless they are pasted.
    fn rest_of_entry(&mut self, has_indented: bool) -> Option<Vec<u8>> {
        let plain = plain_start(self.rest());
        let lines = &plain[..plain.rfind(ENTER)?];
        let has_indentation = lines.split(ENTER).any(is_indented);
        if lines.trim().is_empty() || !(has_indented || has_indentation) {
            return None;
        }
        let unindent = if has_indented { UNINDENT } else { "" };
        let pasted = self.take(lines.len(), 0);
        self.typed += ENTER.len_utf8();
        Some([unindent.as_bytes(), &pasted, b"\r"].concat())
    }

    /// If the next line is indented, this one is typed, as it may start with commands. The line
    /// breaks are then pasted, up to the end of the line that follows the last indented one.
    fn indented_block(&mut self) -> Option<Vec<u8>> {
        let (_, later) = self.rest().split_once(ENTER)?;
        is_indented(later.trim_start_matches(ENTER)).then_some(())?;
        let plain = plain_start(self.rest());
        let (first, others) = plain.split_at(plain.find(ENTER)?);
        let last_indented = others.rfind("\r ").max(others.rfind("\r\t"))?;
        let after = &others[last_indented + 1..];
        let next_line = after.find(ENTER).map(|end| after[end..].trim_start_matches(ENTER));
        let left = match next_line.unwrap_or_default() {
            // The Enter that ends the text stays a key.
            "" => usize::from(plain.len() == self.rest().len() && plain.ends_with(ENTER)),
            lines => lines.find(ENTER).map_or(0, |end| lines.len() - end),
        };
        let block = &others[..others.len() - left];
        Some(self.take(first.len() + block.len(), first.len()))
    }

    /// Takes `len` bytes, and has all but the first `typed` of them pasted.
    fn take(&mut self, len: usize, typed: usize) -> Vec<u8> {
        let (keys, pasted) = self.rest()[..len].split_at(typed);
        let piece = [keys, PASTE.0, pasted, PASTE.1].concat().into_bytes();
        self.typed += len;
        piece
    }
}

fn is_indented(line: &str) -> bool {
    line.starts_with([' ', '\t'])
}

/// The lines up to the first other control key.
fn plain_start(keys: &str) -> &str {
    &keys[..keys.find(|key| key != ENTER && !is_plain(key)).unwrap_or(keys.len())]
}

fn is_plain(key: char) -> bool {
    key == '\t' || !key.is_control()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_indented_block_is_pasted_into_a_full_screen_program() {
        let first_piece = |text, submit| {
            let piece = Keys::new(text, submit).indented_block()?;
            Some(String::from_utf8(piece).ok()?.replace(PASTE.0, "<").replace(PASTE.1, ">"))
        };
        assert_eq!(first_piece(":w\n:q", true), None);
        assert_eq!(first_piece("ia:\n  b", true).unwrap(), "ia:<\r  b>");
        assert_eq!(first_piece("ia:\n\n  b\n\x1b:wq", true).unwrap(), "ia:<\r\r  b\r>");
        assert_eq!(first_piece("do\n\tb\ndone\nsecret", true).unwrap(), "do<\r\tb\rdone>");
        assert_eq!(first_piece("a\x1b\n b", false), None);
    }
}
