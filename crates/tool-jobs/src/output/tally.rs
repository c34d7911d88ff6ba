//! Counts the unread lines that match a watch's pattern.

use std::time::Duration;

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
    /// How far the last update got.
    position: u64,
    first: Option<Match>,
    /// The offsets of the line that was counted last, and of the end of its match.
    last: Option<(u64, u64)>,
    lines: usize,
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

    pub(crate) fn summary(&self) -> String {
        match self.lines {
            1 => "1 unread line matches".into(),
            MAX_LINES => format!("{MAX_LINES} or more unread lines match"),
            lines => format!("{lines} unread lines match"),
        }
    }

    /// Catches up with `job`, or gets closer if that takes long. This is cancel safe.
    pub(crate) async fn update(
        &mut self,
        jobs: &dyn JobRegistry,
        caller: Caller<'_>,
        job: &JobView,
    ) -> Result<()> {
        self.follow(job.output.cursor);
        let (pages, deadline) = (Pages { jobs, caller, job }, Deadline::after(Duration::ZERO));
        while self.lines < MAX_LINES {
            match self.search.next_line(pages, deadline).await? {
                Found::Line(found) => self.count(found),
                Found::OutOfTime(offset) => {
                    self.position = offset.min(job.output.end.saturating_sub(1));
                    return Ok(());
                }
                _ => break,
            }
        }
        self.position = job.output.end;
        Ok(())
    }

    fn count(&mut self, found: Match) {
        let is_read = found.offset < self.cursor && found.end <= self.cursor;
        if !is_read && self.last.is_none_or(|(line, _)| line != found.offset) {
            self.lines += 1;
            self.last = Some((found.offset, found.end));
            self.first.get_or_insert(found);
        }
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
    }
}
