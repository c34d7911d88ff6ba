//! Finds the lines that match a pattern: in one pass, in bounded memory, and giving way to others.

mod found;
mod matcher;
mod pattern;

use std::time::Duration;

use jobs::{Chunk, Result};
use memchr::{memchr, memrchr};
use tokio::time::Instant;

pub(super) use self::found::Found;
pub(crate) use self::found::Match;
use self::found::SHOWN_BYTES;
use self::matcher::{Fuel, Matcher, Run};
pub use self::pattern::Pattern;
use super::pages::Pages;
use crate::render::Frames;

/// The work between two pauses, which is well under a millisecond's.
const SLICE: Fuel = 64 * 1024;
/// What it costs to take up a line or a page, whatever is in it.
const SETUP: Fuel = 32;
/// How much searched text is kept: to show, and for the NFA if it has to take over.
const KEPT_BYTES: usize = 4096;
/// However short a wait, what has already been printed is searched for this long.
const MIN_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Deadline {
    At(Instant),
    Never,
}

impl Deadline {
    pub(super) fn after(patience: Duration) -> Self {
        Instant::now().checked_add(patience.max(MIN_PATIENCE)).map_or(Self::Never, Self::At)
    }

    fn has_passed(self) -> bool {
        matches!(self, Self::At(deadline) if deadline <= Instant::now())
    }
}

#[derive(Debug)]
pub(super) struct Search {
    pattern: Pattern,
    matcher: Matcher,
    frames: Frames,
    /// Where in the text the matcher began. All before it is done with.
    origin: usize,
    phase: Phase,
    fuel: Fuel,
    /// The page after a gap, which waits until the line that the gap broke off is done.
    beyond_gap: Option<Chunk>,
}

#[derive(Clone, Copy, Debug)]
enum Phase {
    BetweenLines,
    Matching,
    /// A match ends here, and the text after it is awaited, to show with it.
    Matched(usize),
    /// The line was reported, and must not be again as it grows.
    Reported,
}

impl Search {
    pub(super) fn new(pattern: &Pattern, from: u64) -> Self {
        Self {
            pattern: pattern.clone(),
            matcher: Matcher::new(pattern),
            frames: Frames::new(from),
            origin: 0,
            phase: Phase::BetweenLines,
            fuel: SLICE,
            beyond_gap: None,
        }
    }

    /// The offset of the next raw byte.
    pub(super) fn position(&self) -> u64 {
        self.frames.position()
    }

    /// As [`next`](Self::next), but passes over gaps.
    pub(super) async fn next_line(
        &mut self,
        pages: Pages<'_>,
        deadline: Deadline,
    ) -> Result<Found> {
        loop {
            match self.next(pages, deadline).await? {
                Found::Gap(_) => {}
                found => return Ok(found),
            }
        }
    }

    /// Goes on to the next match, which may be in a line that is still being written.
    /// This is cancel safe.
    pub(super) async fn next(&mut self, pages: Pages<'_>, deadline: Deadline) -> Result<Found> {
        loop {
            let is_caught_up = self.position() >= pages.job.output.end;
            if is_caught_up && pages.job.status.is_finished() {
                self.frames.finish();
            }
            if let Some(found) = self.scan(is_caught_up || self.beyond_gap.is_some()) {
                return Ok(Found::Line(found));
            }
            let is_out_of_fuel = self.fuel == 0;
            if (is_out_of_fuel || !is_caught_up) && deadline.has_passed() {
                return Ok(Found::OutOfTime(self.searched_to()));
            }
            if is_out_of_fuel {
                self.fuel = SLICE;
                tokio::task::yield_now().await;
                continue;
            }
            self.drop_searched();
            if let Some(page) = self.beyond_gap.take() {
                let gap = self.frames.end()..page.offset;
                self.frames = Frames::new(page.offset);
                self.frames.feed(&page.bytes);
                (self.origin, self.phase) = (0, Phase::BetweenLines);
                return Ok(Found::Gap(gap));
            }
            match pages.at(self.position()).await? {
                Some(page) if page.gap > 0 => self.beyond_gap = Some(page),
                Some(page) => self.frames.feed(&page.bytes),
                None => return Ok(Found::End),
            }
            self.fuel = self.fuel.saturating_sub(SETUP);
        }
    }

    /// Returns `None` when the text or the fuel runs out. `is_all`: no more text is at hand.
    fn scan(&mut self, is_all: bool) -> Option<Match> {
        let text = self.frames.text();
        let line_end = |from: usize| Some(from + memchr(b'\n', &text.as_bytes()[from..])?);
        while self.fuel > 0 {
            match self.phase {
                Phase::BetweenLines => {
                    self.origin = self.next_candidate();
                    if self.origin == text.len() {
                        break;
                    }
                    self.matcher.restart();
                    (self.phase, self.fuel) = (Phase::Matching, self.fuel.saturating_sub(SETUP));
                }
                Phase::Matching => {
                    let is_by_line = !self.pattern.0.spans_lines;
                    let next = self.origin + self.matcher.searched();
                    let end = is_by_line.then(|| line_end(next)).flatten();
                    let searched = &text[self.origin..end.unwrap_or(text.len())];
                    match (self.matcher.run(searched, is_all || end.is_some(), &mut self.fuel), end)
                    {
                        (Run::Matched(len), _) => self.phase = Phase::Matched(self.origin + len),
                        (Run::Unmatched, Some(end)) => {
                            (self.origin, self.phase) = (end + 1, Phase::BetweenLines);
                        }
                        _ => break,
                    }
                }
                Phase::Matched(end) => {
                    // A match that ends with a line feed belongs to the line before that.
                    let inside = end.saturating_sub(1).max(self.origin);
                    let line_end = line_end(inside);
                    if line_end.is_none() && !is_all && text.len() - end <= SHOWN_BYTES {
                        break;
                    }
                    let (start, offset) = self.frames.line_start(inside);
                    let line = &text[start..line_end.unwrap_or(text.len())];
                    let offsets = offset..self.frames.offset(end);
                    (self.origin, self.phase) = (start + line.len(), Phase::Reported);
                    return Some(Match::new(offsets, line, line.len().min(end - start)));
                }
                Phase::Reported => match line_end(self.origin) {
                    Some(end) => (self.origin, self.phase) = (end + 1, Phase::BetweenLines),
                    None => {
                        self.origin = text.len();
                        break;
                    }
                },
            }
        }
        None
    }

    /// The start of the next line that could match. One that is still open always could.
    fn next_candidate(&self) -> usize {
        let Some(prefilter) = &self.pattern.0.prefilter else { return self.origin };
        let rest = &self.frames.text().as_bytes()[self.origin..];
        let clue =
            prefilter.find(rest, (0..rest.len()).into()).map_or(rest.len(), |span| span.start);
        self.origin + memrchr(b'\n', &rest[..clue]).map_or(0, |line_end| line_end + 1)
    }

    /// Where another search could take over: at the start of the line, unless that is far back.
    fn searched_to(&self) -> u64 {
        let is_matching = matches!(self.phase, Phase::Matching);
        let index = self.origin + if is_matching { self.matcher.searched() } else { 0 };
        let (line, near) = (self.frames.line_start(index).1, self.frames.offset(index));
        line.max(near.saturating_sub(KEPT_BYTES as u64))
    }

    fn drop_searched(&mut self) {
        let text = self.frames.text();
        if text.len() < 2 * KEPT_BYTES {
            return;
        }
        let len = text.floor_char_boundary(text.len() - KEPT_BYTES);
        match &mut self.phase {
            Phase::Matching => self.matcher.forget(len.saturating_sub(self.origin)),
            Phase::Matched(end) => *end -= len,
            _ => {}
        }
        self.origin = self.origin.saturating_sub(len);
        self.frames.drop_front(len);
    }
}
