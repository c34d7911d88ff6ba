//! A job's raw output as lines that are safe on a terminal.

use jobs::{Chunk, JobView};
use tool_jobs::{Renderer, text};

/// A line that grows past this is given out in parts.
const MAX_LINE_BYTES: usize = 1024 * 1024;

pub(crate) struct Lines(Renderer);

impl Lines {
    pub(crate) fn of(job: &JobView) -> Self {
        Self(job.facts.get().map_or_else(Renderer::default, Renderer::for_screen))
    }

    /// Returns the lines that `chunk` completes. A gap is a line of its own.
    pub(crate) fn feed(&mut self, chunk: Chunk) -> String {
        let chunk = chunk.for_text(u64::MAX);
        let before = (chunk.gap > 0).then(|| self.finish() + &text::gap(chunk.gap));
        self.0.feed(&chunk.bytes);
        let mut lines = self.0.take_lines();
        if let Some(before) = before {
            lines.insert_str(0, &before);
        }
        if self.unfinished().len() > MAX_LINE_BYTES {
            lines += &(self.0.take_text() + "\n");
        }
        lines
    }

    /// The cursor's line and any below it, such as a prompt or the latest frame of a display.
    pub(crate) fn unfinished(&self) -> &str {
        self.0.text()
    }

    /// Ends the unfinished line, if there is one, and returns it.
    pub(crate) fn finish(&mut self) -> String {
        self.0.finish();
        let line = self.0.take_text();
        if line.is_empty() || line.ends_with('\n') { line } else { line + "\n" }
    }
}
