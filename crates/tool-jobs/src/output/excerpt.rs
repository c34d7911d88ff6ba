//! Rendered output that remembers its raw offsets, so that it can be cut and the cut named.

use jobs::{Chunk, Result};
use memchr::{memchr, memrchr};

use super::{Pages, gap_within};
use crate::Renderer;
use crate::render::{ESC, escape_len};

/// How far apart the places are at which a long line can be cut.
const MAX_STEP_BYTES: usize = 1024;

pub(super) struct Excerpt {
    renderer: Renderer,
    /// The places where the text can be cut, in order.
    cuts: Vec<Cut>,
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
    fn new(offset: u64, budget: usize) -> Self {
        Self { renderer: Renderer::default(), cuts: Vec::new(), budget, offset, is_complete: false }
    }

    /// Renders from `offset` until the output ends, or the text is longer than `budget`.
    pub(super) async fn head(pages: Pages<'_>, offset: u64, budget: usize) -> Result<Self> {
        let mut excerpt = Self::new(offset, budget);
        while let Some(page) = pages.at(excerpt.offset).await? {
            excerpt.push(pages, &page, budget);
            if excerpt.len() > budget {
                return Ok(excerpt);
            }
        }
        excerpt.complete(pages);
        Ok(excerpt)
    }

    /// Renders the end of the output: more than `budget` of text, or everything from `floor`.
    pub(super) async fn tail(pages: Pages<'_>, floor: u64, budget: usize) -> Result<Self> {
        let mut reach = 2 * budget as u64 + 256;
        loop {
            let start = pages.job.output.end.saturating_sub(reach).max(floor);
            let mut excerpt = Self::new(pages.char_start(start).await?, budget);
            while let Some(page) = pages.at(excerpt.offset).await? {
                excerpt.push(pages, &page, usize::MAX);
                excerpt.keep_last(2 * budget + 256);
            }
            excerpt.complete(pages);
            // Redraws and escapes can shrink any amount of output to a line or two.
            if excerpt.len() > budget || start == floor {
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
        let is_open = self.len() > self.renderer.line_start();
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

    /// Renders something more, and forgets the cuts in any frame that it replaces.
    fn render(&mut self, more: impl FnOnce(&mut Renderer)) {
        self.mark();
        let (line_start, redraws) = (self.renderer.line_start(), self.renderer.redraws());
        more(&mut self.renderer);
        if self.renderer.redraws() != redraws {
            self.cuts.truncate(self.cuts.partition_point(|cut| cut.index <= line_start));
        }
    }

    /// Renders a page piece by piece, until the text is longer than `enough`.
    fn push(&mut self, pages: Pages<'_>, page: &Chunk, enough: usize) {
        if page.gap > 0 {
            let gap = gap_within(page.offset - self.end(), self.budget);
            self.render(|renderer| {
                renderer.break_line();
                renderer.feed(gap.as_bytes());
            });
        }
        self.offset = page.offset;
        let step = (self.budget / 16).clamp(1, MAX_STEP_BYTES);
        let is_last = pages.job.status.is_finished() && page.end() == pages.job.output.end;
        let mut rest = &page.bytes[..];
        while !rest.is_empty() && self.len() <= enough {
            let most = &rest[..rest.len().min(step)];
            let line_end = memchr(b'\n', most).map(|index| index + 1);
            // Left to itself, the renderer would hold back all that follows a stray escape byte,
            // and then show it as one piece that no page has room for.
            let escape_end = line_end.is_none().then(|| memrchr(ESC, most)).flatten();
            let escape_end = escape_end.and_then(|at| Some(at + escape_len(&rest[at..], is_last)?));
            let (piece, after) = rest.split_at(line_end.or(escape_end).unwrap_or(most.len()));
            self.render(|renderer| {
                renderer.feed(piece);
                if escape_end.is_some() {
                    renderer.finish();
                }
            });
            self.offset += piece.len() as u64;
            rest = after;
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

    /// As [`start_within`](Self::start_within), but with the first piece even if that is too long.
    pub(super) fn some_start_within(&mut self, budget: usize) -> (String, u64) {
        self.mark();
        let first_piece = self.cuts.get(1).map_or(0, |cut| cut.index);
        self.start_within(budget.max(first_piece), 0)
    }

    /// Drops text from the front until the rest fits. Returns the offset at which that begins.
    /// It begins with a whole line, unless that costs more than half of `budget`.
    pub(super) fn keep_last(&mut self, budget: usize) -> u64 {
        self.mark();
        let excess = self.len().saturating_sub(budget);
        let fitting = &self.cuts[self.cuts.partition_point(|cut| cut.index < excess)..];
        let near = fitting.iter().take_while(|cut| excess > 0 && cut.index - excess <= budget / 2);
        let first = *self.between_lines(near).unwrap_or(&fitting[0]);
        self.cuts.drain(..self.cuts.partition_point(|cut| cut.index < first.index));
        self.renderer.drop_front(first.index);
        self.cuts.iter_mut().for_each(|cut| cut.index -= first.index);
        first.offset
    }
}
