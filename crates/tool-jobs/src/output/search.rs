//! Finds the rendered lines that match a pattern, in one pass and bounded memory.

use std::ops::Range;

use jobs::{Chunk, JobView, Result};
use memchr::{memchr, memchr_iter, memrchr};
use regex::{Regex, RegexBuilder};

use super::Pages;
use crate::{Context, Renderer, text};

const MAX_PATTERN_BYTES: usize = 16 * 1024;
/// A longer line is searched in pieces that overlap by `OVERLAP_BYTES`.
const MAX_LINE_BYTES: usize = 1024 * 1024;
const OVERLAP_BYTES: usize = 4096;
/// How much of a matching line is shown.
const SHOWN_BYTES: usize = 1000;

pub(crate) struct Match {
    /// Where the line starts in the raw output.
    pub(crate) offset: u64,
    pub(crate) line: String,
    /// Where the match starts in `line`.
    start: usize,
}

impl Match {
    /// `prefix` and as much of the line, around the match, as makes a line of `max_bytes`.
    pub(super) fn row(&self, prefix: String, max_bytes: usize) -> String {
        let room = max_bytes.saturating_sub(prefix.len() + "\n".len()).min(SHOWN_BYTES);
        let skipped = self.line.floor_char_boundary(self.start.saturating_sub(room / 5));
        if self.line.len() <= room || skipped == 0 {
            return format!("{prefix}{}\n", text::cut(&self.line, room));
        }
        format!("{prefix}…{}\n", text::cut(&self.line[skipped..], room.saturating_sub("…".len())))
    }
}

pub(crate) enum Found {
    Line(Match),
    Gap(Range<u64>),
}

pub(crate) struct Search {
    pattern: Regex,
    /// Searching many lines at once is faster. But it would miss `\A` and `\z`, and a pattern that
    /// matches across lines would go over the same text again for each of them.
    is_line_by_line: bool,
    /// Only a pattern that spells out the line feed gets to see it, or `\s` would match every line.
    sees_line_feed: bool,
    renderer: Renderer,
    /// The offset of the next raw byte.
    position: u64,
    /// Where the first line in the renderer starts in the raw output.
    line_offset: u64,
    /// The start of that line was dropped, so `^` must not match at what is left.
    is_clipped: bool,
    /// The latest line that was reported, which must not be reported again when it grows.
    reported: Option<u64>,
}

impl Search {
    /// `argument` names the pattern in errors.
    pub(crate) fn new(argument: &str, pattern: &str, from: u64) -> Result<Self, String> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(format!("{argument} is longer than {MAX_PATTERN_BYTES} bytes"));
        }
        let regex = RegexBuilder::new(pattern).multi_line(true).build();
        let syntax = regex_syntax::ParserBuilder::new().multi_line(true).build().parse(pattern);
        Ok(Self {
            pattern: regex.map_err(|error| format!("{argument} is not a valid regex: {error}"))?,
            is_line_by_line: syntax
                .is_ok_and(|syntax| syntax.properties().look_set().contains_anchor_haystack()),
            sees_line_feed: pattern.contains("\\n") || pattern.contains('\n'),
            renderer: Renderer::default(),
            position: from,
            line_offset: from,
            is_clipped: false,
            reported: None,
        })
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    /// Moves the start of a search that has not begun.
    pub(super) fn skip_to(&mut self, offset: u64) {
        (self.position, self.line_offset) = (offset, offset);
    }

    /// The next match in the output so far, which may be in a line that is still being written.
    pub(crate) async fn next(&mut self, cx: Context<'_>, job: &JobView) -> Result<Option<Match>> {
        let mut first = None;
        self.scan(cx, job, |found| {
            if let Found::Line(line) = found {
                first = Some(line);
            }
            first.is_none()
        })
        .await?;
        Ok(first)
    }

    /// Goes on to the end of the output so far, or until `visit` returns `false`.
    pub(crate) async fn scan(
        &mut self,
        cx: Context<'_>,
        job: &JobView,
        mut visit: impl FnMut(Found) -> bool,
    ) -> Result<()> {
        while let Some(page) = (Pages { cx, job }).at(self.position).await? {
            if !self.scan_page(&page, &mut visit) {
                return Ok(());
            }
        }
        if job.status.is_finished() {
            self.renderer.finish();
        }
        self.scan_open_line(&mut visit);
        Ok(())
    }

    fn scan_page(&mut self, page: &Chunk, visit: &mut impl FnMut(Found) -> bool) -> bool {
        if page.gap > 0 {
            let gap = self.position - self.renderer.held_back() as u64..page.offset;
            if !self.scan_open_line(visit) || !visit(Found::Gap(gap)) {
                return false;
            }
            (self.renderer, self.line_offset, self.is_clipped) =
                (Renderer::default(), page.offset, false);
        }
        self.renderer.feed(&page.bytes);
        self.position = page.end();

        let finished = self.renderer.line_start();
        if !self.scan_lines(finished, page, visit) {
            return false;
        }
        self.renderer.drop_front(finished);
        if let Some(line_end) = memrchr(b'\n', &page.bytes) {
            (self.line_offset, self.is_clipped) = (page.offset + line_end as u64 + 1, false);
        }

        let open_line = self.renderer.text();
        if open_line.len() > MAX_LINE_BYTES {
            let searched = open_line.floor_char_boundary(open_line.len() - OVERLAP_BYTES);
            if !self.scan_open_line(visit) {
                return false;
            }
            self.renderer.drop_front(searched);
            self.is_clipped = true;
        }
        true
    }

    fn scan_open_line(&mut self, visit: &mut impl FnMut(Found) -> bool) -> bool {
        self.scan_lines(self.renderer.text().len(), &Chunk::default(), visit)
    }

    /// Rendering keeps every line feed, so the nth one in the text is the nth one in `page`.
    fn scan_lines(
        &mut self,
        len: usize,
        page: &Chunk,
        visit: &mut impl FnMut(Found) -> bool,
    ) -> bool {
        let text = &self.renderer.text()[..len];
        let bytes = text.as_bytes();
        let mut raw_line_ends = memchr_iter(b'\n', &page.bytes);
        let (mut counted, mut offset) = (0, self.line_offset);
        let mut from = if self.is_clipped { text.ceil_char_boundary(1) } else { 0 };
        while from < text.len() {
            let mut inside = from;
            if !self.is_line_by_line {
                let Some(candidate) = self.pattern.find_at(text, from) else { break };
                self.is_line_by_line = candidate.as_str().contains('\n');
                inside = candidate.start().min(text.len() - 1);
            }
            let start = memrchr(b'\n', &bytes[..inside]).map_or(0, |line_end| line_end + 1);
            let end = memchr(b'\n', &bytes[inside..]).map_or(text.len(), |len| inside + len + 1);
            let line = text[start..end].trim_end_matches('\n');
            let searched = if self.sees_line_feed { &text[start..end] } else { line };
            let found = self.pattern.find_at(searched, from.saturating_sub(start));
            from = end;
            let Some(found) = found.filter(|found| found.start() <= line.len()) else { continue };

            let passed = memchr_iter(b'\n', &bytes[counted..start]).count();
            if let Some(line_end) = passed.checked_sub(1).and_then(|n| raw_line_ends.nth(n)) {
                offset = page.offset + line_end as u64 + 1;
            }
            counted = start;
            if self.reported.replace(offset) != Some(offset)
                && !visit(Found::Line(Match { offset, line: line.into(), start: found.start() }))
            {
                return false;
            }
        }
        true
    }
}
