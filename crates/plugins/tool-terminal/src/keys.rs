//! Text as keystrokes, in pieces that a program gets whole.

use jobs_process::Pty;

const ENTER: char = '\r';
/// Ctrl-C, Ctrl-Z and Ctrl-\, and Ctrl-Q, which resumes output. They are meant for a busy program.
const URGENT: [char; 4] = ['\x03', '\x1a', '\x1c', '\x11'];
const END_OF_INPUT: char = '\x04';
/// Erase, Ctrl-U, Ctrl-W, Ctrl-V, Ctrl-R and Ctrl-S, which add nothing to a line.
const EDITING: [char; 6] = ['\x7f', '\x15', '\x17', '\x16', '\x12', '\x13'];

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
    /// `line_bytes` counts the unfinished line. See [`InputMode`](jobs_process::InputMode) for `push_key`.
    pub(crate) fn next_piece(
        &mut self,
        push_key: Option<u8>,
        takes_pastes: bool,
        line_bytes: &mut usize,
    ) -> Vec<u8> {
        let rest = &self.text[self.typed..];
        let room = Pty::MAX_LINE_BYTES.saturating_sub(*line_bytes).max(1);
        let most = &rest[..rest.ceil_char_boundary(room)];
        let acts = |key| key == ENTER || key == END_OF_INPUT || URGENT.contains(&key);
        let (text, action) = match most.find(acts) {
            Some(index) => most[..=index].split_at(index),
            None => (most, ""),
        };
        self.typed += text.len() + action.len();
        *line_bytes =
            if push_key.is_some() && action.is_empty() { *line_bytes + text.len() } else { 0 };

        let is_plain = |key: char| key == '\t' || !key.is_control();
        // Typed, a tab would ask for completions. That can only be meant in a line left unfinished.
        if takes_pastes && text.contains('\t') && text.chars().all(is_plain) && rest.contains(ENTER)
        {
            return ["\x1b[200~", text, "\x1b[201~", action].concat().into();
        }
        let mut piece = [text, action].concat().into_bytes();
        // After an editing key the line may be empty, and a push would then end the input.
        if *line_bytes >= Pty::MAX_LINE_BYTES && !text.ends_with(EDITING) {
            piece.extend(push_key);
            *line_bytes = 0;
        }
        piece
    }
}
