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
        takes_pastes: bool,
        line_bytes: &mut usize,
    ) -> io::Result<Vec<u8>> {
        let rest = &self.text[self.typed..];
        let room = Pty::MAX_LINE_BYTES.saturating_sub(*line_bytes).max(1);
        let most = &rest[..rest.ceil_char_boundary(room)];
        let acts = |key| key == ENTER || key == END_OF_INPUT || URGENT.contains(&key);
        let (text, action) = match most.find(acts) {
            Some(index) => most[..=index].split_at(index),
            None => (most, ""),
        };
        let is_plain = |key: char| key == '\t' || !key.is_control();
        // Typed, a tab would ask for completions. That can only be meant in a line left unfinished.
        let is_paste = takes_pastes
            && text.contains('\t')
            && text.chars().all(is_plain)
            && rest.contains(ENTER);
        let (open, close) = if is_paste { ("\x1b[200~", "\x1b[201~") } else { ("", "") };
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
}
