//! What a search comes upon.

use std::ops::Range;

use crate::text;

/// How much of a matching line is shown.
pub(super) const SHOWN_BYTES: usize = 1000;

#[derive(Debug)]
pub(in crate::output) enum Found {
    Line(Match),
    /// These offsets are no longer retained.
    Gap(Range<u64>),
    /// All the output so far has been searched.
    End,
    /// The search got as far as this offset.
    OutOfTime(u64),
}

/// A line, or one frame of a line, that matches.
#[derive(Clone, Debug)]
pub(crate) struct Match {
    /// Where the line starts in the raw output.
    pub(crate) offset: u64,
    /// Where the match ends there.
    pub(in crate::output) end: u64,
    /// The line, or more of it on each side of the match's end than is ever shown.
    text: String,
    /// Where the match ends in `text`.
    index: usize,
}

impl Match {
    pub(super) fn new(offsets: Range<u64>, line: &str, index: usize) -> Self {
        let start = line.floor_char_boundary(index.saturating_sub(SHOWN_BYTES + 1));
        let text = line[start..line.ceil_char_boundary(index + SHOWN_BYTES + 1)].to_owned();
        Self { offset: offsets.start, end: offsets.end, text, index: index - start }
    }

    pub(in crate::output) fn text(&self) -> &str {
        &self.text
    }

    /// `prefix` and as much of the line, around the match, as makes a line of `max_bytes`.
    pub(in crate::output) fn row(&self, prefix: &str, max_bytes: usize) -> String {
        let room = max_bytes.saturating_sub(prefix.len() + "\n".len()).min(SHOWN_BYTES);
        if self.text.len() <= room || self.index <= room * 2 / 3 {
            return format!("{prefix}{}\n", text::cut(&self.text, room));
        }
        let room = room.saturating_sub("…".len());
        let skipped = (self.index - room * 2 / 3).min(self.text.len() - room);
        let shown = &self.text[self.text.ceil_char_boundary(skipped)..];
        format!("{prefix}…{}\n", text::cut(shown, room))
    }
}
