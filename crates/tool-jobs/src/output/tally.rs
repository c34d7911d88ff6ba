//! Counts the unread lines that match a watch's pattern.

use jobs::{Caller, JobRegistry, JobView, Result};

use super::pages::{PAGE_BYTES, Pages};
use super::search::{Deadline, Found, Match, Pattern, Search};

/// Past this, one more line tells nobody anything, so a flood of them is not searched until a read.
const MAX_LINES: usize = 1000;

/// Follows the model's cursor: whatever a read has passed no longer counts.
#[derive(Debug)]
pub(crate) struct Tally {
    pattern: Pattern,
    search: Search,
    cursor: u64,
    /// How far the output reached at the last update.
    position: u64,
    first: Option<Match>,
    /// The offsets of the line that was counted last, and of the end of its match.
    last: Option<(u64, u64)>,
    lines: usize,
    has_risen: bool,
}

impl Tally {
    pub(crate) fn new(pattern: &Pattern) -> Self {
        Self {
            pattern: pattern.clone(),
            search: Search::new(pattern, 0),
            cursor: 0,
            position: 0,
            first: None,
            last: None,
            lines: 0,
            has_risen: false,
        }
    }

    /// There is nothing to do until the output passes this offset, or is read.
    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    /// The first unread line that matches.
    pub(crate) fn first(&self) -> Option<&Match> {
        self.first.as_ref()
    }

    /// An offset that the cursor passes when the last of the lines is read.
    pub(crate) fn last_offset(&self) -> u64 {
        self.last.map_or(self.cursor, |(_, end)| end.saturating_sub(1).max(self.cursor))
    }

    pub(crate) fn summary(&self) -> String {
        match self.lines {
            1 => "1 unread line matches".into(),
            MAX_LINES => format!("{MAX_LINES} or more unread lines match"),
            lines => format!("{lines} unread lines match"),
        }
    }

    /// Catches up with `job`, and returns whether the count rose. This is cancel safe.
    pub(crate) async fn update(
        &mut self,
        jobs: &dyn JobRegistry,
        caller: Caller<'_>,
        job: &JobView,
    ) -> Result<bool> {
        self.follow(job.output.cursor);
        let pages = Pages { jobs, caller, job };
        while self.lines < MAX_LINES
            && let Found::Line(found) = self.search.next_line(pages, Deadline::Never).await?
        {
            let is_read = found.offset < self.cursor && found.end <= self.cursor;
            if !is_read && self.last.is_none_or(|(line, _)| line != found.offset) {
                (self.lines, self.has_risen) = (self.lines + 1, true);
                self.last = Some((found.offset, found.end));
                self.first.get_or_insert(found);
            }
        }
        self.position = self.position.max(job.output.end);
        Ok(std::mem::take(&mut self.has_risen))
    }

    fn follow(&mut self, cursor: u64) {
        if cursor <= self.cursor {
            return;
        }
        // If it can, the search goes on, so as to find a line that the read broke in two.
        let is_far_behind = cursor.saturating_sub(self.search.position()) > PAGE_BYTES as u64;
        let has_unread = self.last.is_some_and(|(_, end)| end > cursor);
        if is_far_behind || has_unread {
            self.search = Search::new(&self.pattern, cursor);
        }
        (self.cursor, self.first, self.last, self.lines) = (cursor, None, None, 0);
        self.has_risen = false;
    }
}
