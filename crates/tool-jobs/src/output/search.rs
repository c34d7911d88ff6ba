//! Finds the rendered lines that match a pattern, in one pass and bounded memory.

use std::ops::Range;

use jobs::{Chunk, JobView, Result};
use memchr::{memchr, memchr_iter, memrchr};
use regex::{Regex, RegexBuilder};

use super::Pages;
use crate::{Context, Renderer, text};

const MAX_PATTERN_BYTES: usize = 16 * 1024;
/// A longer line is searched in pieces.
const MAX_LINE_BYTES: usize = 1024 * 1024;
/// How far a match can reach back, into the last piece or the last lines.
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
    /// The latest lines, for a pattern that asks to span them. No other sees a line feed, or `\s`
    /// would match every line.
    earlier_lines: Option<String>,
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
            earlier_lines: ["\\n", "\n", "(?s"]
                .iter()
                .any(|sign| pattern.contains(sign))
                .then(String::new),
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
            self.earlier_lines.iter_mut().for_each(String::clear);
        }
        self.renderer.feed(&page.bytes);
        self.position = page.end();

        let finished = self.renderer.line_start();
        if !self.scan_lines(finished, page, visit) {
            return false;
        }
        if let Some(earlier) = &mut self.earlier_lines {
            earlier.push_str(&self.renderer.text()[..finished]);
            let excess = earlier.len().saturating_sub(OVERLAP_BYTES);
            earlier.drain(..if excess > 0 { line_at(earlier, excess - 1).end } else { 0 });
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
        let joined = self.earlier_lines.as_ref().map(|earlier| [earlier, text].concat());
        let mut hits: Box<dyn Iterator<Item = Hit>> = match &joined {
            Some(joined) => Box::new(hits_across_lines(&self.pattern, joined, text)),
            None => {
                let from = if self.is_clipped { text.ceil_char_boundary(1) } else { 0 };
                Box::new(hits_within_lines(&self.pattern, text, from, &mut self.is_line_by_line))
            }
        };
        let mut raw_line_ends = memchr_iter(b'\n', &page.bytes);
        let (mut counted, mut offset) = (0, self.line_offset);
        hits.all(|Hit { line, start }| {
            let passed = memchr_iter(b'\n', &text.as_bytes()[counted..line.start]).count();
            if let Some(line_end) = passed.checked_sub(1).and_then(|n| raw_line_ends.nth(n)) {
                offset = page.offset + line_end as u64 + 1;
            }
            counted = line.start;
            self.reported.replace(offset) == Some(offset) || {
                let line = text[line].trim_end_matches('\n').into();
                visit(Found::Line(Match { offset, line, start }))
            }
        })
    }
}

/// A matching line, and where in it the match starts.
struct Hit {
    line: Range<usize>,
    start: usize,
}

/// The line that holds the byte at `inside`, with its line feed.
fn line_at(text: &str, inside: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(inside);
    let start = memrchr(b'\n', before).map_or(0, |line_end| line_end + 1);
    start..memchr(b'\n', after).map_or(text.len(), |len| inside + len + 1)
}

fn hits_within_lines(
    pattern: &Regex,
    text: &str,
    mut from: usize,
    is_line_by_line: &mut bool,
) -> impl Iterator<Item = Hit> {
    std::iter::from_fn(move || {
        while from < text.len() {
            let mut inside = from;
            if !*is_line_by_line {
                let candidate = pattern.find_at(text, from)?;
                *is_line_by_line = candidate.as_str().contains('\n');
                inside = candidate.start().min(text.len() - 1);
            }
            let line = line_at(text, inside);
            let skipped = std::mem::replace(&mut from, line.end).saturating_sub(line.start);
            let searched = text[line.clone()].trim_end_matches('\n');
            if let Some(found) = pattern.find_at(searched, skipped.min(searched.len())) {
                return Some(Hit { line, start: found.start() });
            }
        }
        None
    })
}

/// The lines of `text` in which a match ends. `joined` is `text` behind the lines that came before.
fn hits_across_lines(pattern: &Regex, joined: &str, text: &str) -> impl Iterator<Item = Hit> {
    let (before, mut from) = (joined.len() - text.len(), 0);
    pattern.find_iter(joined).filter_map(move |found| {
        let last = if found.is_empty() { found.start() } else { found.end() - 1 };
        let inside =
            last.checked_sub(before).filter(|inside| (from..text.len()).contains(inside))?;
        let line = line_at(text, inside);
        from = line.end;
        Some(Hit { start: found.start().saturating_sub(before + line.start), line })
    })
}
