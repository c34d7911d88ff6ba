//! Rendered output that remembers its raw offsets, so that it can be cut and the cut named.

use jobs::{Chunk, Result};
use memchr::{memchr, memrchr, memrchr_iter};

use super::layout::gap_within;
use super::pages::Pages;
use crate::Renderer;
use crate::render::{ESC, escape_len};

/// How far apart the places are at which a long line can be cut.
const MAX_STEP_BYTES: usize = 1024;
/// The line that stands for a gap is shown whole or not at all.
const MAX_GAP_LINE_BYTES: usize = 64;
/// A first guess at how much raw output makes one line.
const LINE_BYTES: usize = 256;

pub(super) struct Excerpt {
    renderer: Renderer,
    /// The places where the text can be cut, in order. Text that was drawn over has none inside.
    cuts: Vec<Cut>,
    /// The text as it was when half the budget was spent, and its end. A page can fall back on it.
    halfway: Option<(String, u64)>,
    /// How much text is wanted.
    budget: usize,
    /// The offset of the next raw byte.
    offset: u64,
    is_complete: bool,
}

#[derive(Clone, Copy)]
struct Cut {
    offset: u64,
    index: usize,
}

impl Excerpt {
    fn new(pages: Pages<'_>, offset: u64, budget: usize) -> Self {
        let renderer = pages.job.facts.get().map_or_else(Renderer::default, Renderer::for_screen);
        Self { renderer, cuts: Vec::new(), halfway: None, budget, offset, is_complete: false }
    }

    /// Renders from `offset` until the output ends, or the text is longer than `budget`.
    pub(super) async fn head(pages: Pages<'_>, offset: u64, budget: usize) -> Result<Self> {
        let mut excerpt = Self::new(pages, offset, budget);
        while let Some(page) = pages.at(excerpt.offset).await? {
            excerpt.push(pages, &page, budget);
            if excerpt.len() > budget {
                return Ok(excerpt);
            }
        }
        excerpt.complete(pages);
        Ok(excerpt)
    }

    /// Renders the end of the output: its last `lines`, or more than `budget` of text, or everything
    /// from `floor`, whichever is least.
    pub(super) async fn tail(
        pages: Pages<'_>,
        floor: u64,
        budget: usize,
        lines: usize,
    ) -> Result<Self> {
        let plenty = budget.saturating_mul(2).saturating_add(LINE_BYTES);
        let mut reach = plenty.min(lines.saturating_add(1).saturating_mul(LINE_BYTES)) as u64;
        loop {
            let start = pages.job.output.end.saturating_sub(reach).max(floor);
            let first = if start == floor { floor } else { pages.char_start(start).await? };
            let mut excerpt = Self::new(pages, first, budget);
            while let Some(page) = pages.at(excerpt.offset).await? {
                excerpt.push(pages, &page, usize::MAX);
                excerpt.keep_last(plenty);
            }
            excerpt.complete(pages);
            // Redraws and escapes can shrink any amount of output to a line or two.
            if excerpt.keep_last_lines(lines) || excerpt.len() > budget || start == floor {
                return Ok(excerpt);
            }
            reach = reach.saturating_mul(8);
        }
    }

    fn len(&self) -> usize {
        self.renderer.text().len()
    }

    /// The offset after what has been rendered.
    pub(super) fn end(&self) -> u64 {
        self.offset - self.renderer.held_back() as u64
    }

    /// Whether this is all of the output, and within `budget` once its last line is ended.
    pub(super) fn fits(&self, budget: usize) -> bool {
        let is_open = self.len() > 0 && !self.renderer.text().ends_with('\n');
        self.is_complete && self.len() + usize::from(is_open) <= budget
    }

    pub(super) fn into_text(self) -> String {
        self.renderer.into_text()
    }

    fn mark(&mut self) {
        let cut = Cut { offset: self.end(), index: self.len() };
        // One cut stands for a stretch that shows nothing, however long that is.
        if self.cuts.last().is_none_or(|last| last.index < cut.index) {
            self.cuts.push(cut);
        }
    }

    /// Renders something more, and forgets the cuts in any text that it draws over.
    fn render(&mut self, more: impl FnOnce(&mut Renderer)) {
        self.mark();
        more(&mut self.renderer);
        if let Some(start) = self.renderer.take_redrawn() {
            self.cuts.truncate(self.cuts.partition_point(|cut| cut.index <= start));
        }
    }

    /// Renders a page piece by piece, until the text is longer than `enough`.
    fn push(&mut self, pages: Pages<'_>, page: &Chunk, enough: usize) {
        if page.gap > 0 {
            // The gap takes in what was held back.
            let start = self.end();
            self.render(Renderer::interrupt);
            self.offset = start;
            let gap = gap_within(page.offset - start, self.budget);
            self.render(|renderer| {
                renderer.feed(gap.as_bytes());
                renderer.interrupt();
            });
        }
        self.offset = page.offset;
        let is_last = pages.job.status.is_finished() && page.end() == pages.job.output.end;
        let mut rest = &page.bytes[..];
        while !rest.is_empty() && self.len() <= enough {
            if self.len() > enough / 2 && self.halfway.is_none() {
                self.halfway = Some((self.renderer.text().to_owned(), self.end()));
            }
            let (len, ends_escape) = self.next_piece(rest, is_last);
            self.render(|renderer| {
                renderer.feed(&rest[..len]);
                if ends_escape {
                    renderer.finish();
                }
            });
            self.offset += len as u64;
            rest = &rest[len..];
        }
    }

    /// How much of `raw` to render before the next cut, and whether that ends with a sequence.
    fn next_piece(&self, raw: &[u8], is_last: bool) -> (usize, bool) {
        // Small, as a move of the cursor can make dozens of blanks from each byte.
        let most = &raw[..raw.len().min((self.budget / 64).clamp(1, MAX_STEP_BYTES))];
        // Within a display of several rows no cut would last, and each piece costs a copy of them.
        let find = if self.renderer.is_redrawing_rows() { memrchr } else { memchr };
        if let Some(line_end) = find(b'\n', most) {
            return (line_end + 1, false);
        }
        // Left to itself, the renderer would hold back all that follows a stray escape byte, and then
        // show it as one piece that no page has room for.
        match memrchr(ESC, most).and_then(|at| Some(at + escape_len(&raw[at..], is_last)?)) {
            Some(escape_end) => (escape_end, true),
            None => (most.len() + usize::from(raw[most.len() - 1..].starts_with(b"\r\n")), false),
        }
    }

    fn complete(&mut self, pages: Pages<'_>) {
        if pages.job.status.is_finished() {
            self.render(Renderer::finish);
        }
        self.is_complete = true;
    }

    /// The first of `cuts` that is between two lines.
    fn between_lines<'a>(&self, mut cuts: impl Iterator<Item = &'a Cut>) -> Option<&'a Cut> {
        cuts.find(|cut| self.renderer.text()[..cut.index].ends_with('\n'))
    }

    /// The longest start of the text that fits, and the offset at which the rest begins.
    /// It ends with a whole line, unless that leaves less than `least`.
    pub(super) fn start_within(&mut self, budget: usize, least: usize) -> (String, u64) {
        self.mark();
        let fitting = &self.cuts[..self.cuts.partition_point(|cut| cut.index <= budget)];
        let cut = self.between_lines(fitting.iter().rev().take_while(|cut| cut.index >= least));
        let cut = cut.or(fitting.last()).unwrap_or(&self.cuts[0]);
        (self.renderer.text()[..cut.index].to_owned(), cut.offset)
    }

    /// As [`start_within`](Self::start_within), but with some text even if that is too long.
    pub(super) fn some_start_within(&mut self, budget: usize) -> (String, u64) {
        let (text, end) = self.start_within(budget, 0);
        if !text.is_empty() {
            return (text, end);
        }
        let first_piece = self.cuts.get(1).map_or(0, |cut| cut.index);
        let halfway = self.halfway.take().filter(|(text, _)| text.len() < first_piece);
        halfway.unwrap_or_else(|| self.start_within(first_piece, 0))
    }

    /// Drops text from the front until the rest fits. Returns the offset at which that begins.
    /// It begins with a whole line, unless that costs more than half of `budget`.
    pub(super) fn keep_last(&mut self, budget: usize) -> u64 {
        self.mark();
        let (text, excess) = (self.renderer.text(), self.len().saturating_sub(budget));
        if excess > 0 {
            let is_near = |index: &usize| index - excess <= budget / 2;
            let line = memchr(b'\n', &text.as_bytes()[excess - 1..]).map(|len| excess + len);
            let cut = self.cuts.iter().map(|cut| cut.index).find(|&index| index >= excess);
            let cut = cut.filter(|cut| is_near(cut) || cut - excess < MAX_GAP_LINE_BYTES);
            let start = line.filter(is_near).or(cut);
            self.drop_front(start.unwrap_or(text.ceil_char_boundary(excess)));
        }
        self.cuts[0].offset
    }

    /// Returns whether there were more lines than these.
    fn keep_last_lines(&mut self, lines: usize) -> bool {
        let text = self.renderer.text();
        let inner_ends = memrchr_iter(b'\n', text.strip_suffix('\n').unwrap_or(text).as_bytes());
        let starts = inner_ends.map(|line_end| line_end + 1);
        let start = std::iter::once(text.len()).chain(starts).nth(lines);
        start.inspect(|&start| self.drop_front(start)).is_some()
    }

    /// Where `len` is no cut, the rest is said to begin at the next, so that paging misses nothing.
    fn drop_front(&mut self, len: usize) {
        self.mark();
        self.cuts.drain(..self.cuts.partition_point(|cut| cut.index < len));
        self.cuts.iter_mut().for_each(|cut| cut.index -= len);
        self.cuts[0].index = 0;
        self.renderer.drop_front(len);
    }
}
