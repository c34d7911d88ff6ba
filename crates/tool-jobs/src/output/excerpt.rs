//! Rendered output that remembers its raw offsets, so that it can be cut and the cut named.

use jobs::{Chunk, Result, utf8};
use memchr::memchr;

use super::Pages;
use crate::{Renderer, text};

/// Lines up to this long are kept or dropped whole.
const MAX_STEP_BYTES: usize = 1024;

pub(super) struct Excerpt {
    renderer: Renderer,
    /// The places where the text can be cut, in order.
    cuts: Vec<Cut>,
    /// The most raw bytes between two cuts.
    step: usize,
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
        let step = (budget / 16).clamp(1, MAX_STEP_BYTES);
        Self { renderer: Renderer::default(), cuts: Vec::new(), step, offset, is_complete: false }
    }

    /// Renders from `offset` until the output ends, or the text is longer than `budget`.
    pub(super) async fn head(pages: Pages<'_>, offset: u64, budget: usize) -> Result<Self> {
        let mut excerpt = Self::new(offset, budget);
        while let Some(page) = pages.at(excerpt.offset).await? {
            excerpt.push(&page, budget);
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
            let mut excerpt = Self::new(start, budget);
            while let Some(mut page) = pages.at(excerpt.offset).await? {
                if page.offset == start {
                    page.offset += page.bytes.drain(..utf8::stray_head(&page.bytes)).len() as u64;
                }
                excerpt.push(&page, usize::MAX);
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

    fn push(&mut self, page: &Chunk, budget: usize) {
        if page.gap > 0 {
            self.mark();
            let lost = page.offset - self.end();
            self.renderer.break_line();
            self.renderer.feed(text::gap(lost).as_bytes());
        }
        self.offset = page.offset;
        let mut rest = &page.bytes[..];
        while !rest.is_empty() && self.len() <= budget {
            self.mark();
            let most = &rest[..rest.len().min(self.step)];
            let piece = memchr(b'\n', most).map_or(most, |line_end| &most[..=line_end]);
            let (line_start, redraws) = (self.renderer.line_start(), self.renderer.redraws());
            self.renderer.feed(piece);
            if self.renderer.redraws() != redraws {
                self.cuts.truncate(self.cuts.partition_point(|cut| cut.index <= line_start));
            }
            self.offset += piece.len() as u64;
            rest = &rest[piece.len()..];
        }
    }

    fn complete(&mut self, pages: Pages<'_>) {
        if pages.job.status.is_finished() {
            self.renderer.finish();
        }
        self.is_complete = true;
    }

    /// The longest start of the text that fits, and the offset at which the rest begins.
    pub(super) fn start_within(&mut self, budget: usize) -> (String, u64) {
        self.mark();
        let cut = self.cuts[self.cuts.partition_point(|cut| cut.index <= budget).saturating_sub(1)];
        (self.renderer.text()[..cut.index].to_owned(), cut.offset)
    }

    /// As [`start_within`](Self::start_within), but it moves on even if no whole piece fits.
    pub(super) fn some_start_within(&mut self, budget: usize) -> (String, u64) {
        self.mark();
        let first_piece = self.cuts.get(1).map_or(0, |cut| cut.index);
        let (text, offset) = self.start_within(budget.max(first_piece));
        (text::cut(&text, budget).into_owned(), offset)
    }

    /// Drops text from the front until the rest fits. Returns the offset at which that begins.
    pub(super) fn keep_last(&mut self, budget: usize) -> u64 {
        self.mark();
        let excess = self.len().saturating_sub(budget);
        self.cuts.drain(..self.cuts.partition_point(|cut| cut.index < excess));
        let first = self.cuts[0];
        self.renderer.drop_front(first.index);
        self.cuts.iter_mut().for_each(|cut| cut.index -= first.index);
        first.offset
    }
}
