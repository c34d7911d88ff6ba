//! The latest bytes of one job's output, in memory.

use std::collections::VecDeque;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Ring {
    bytes: VecDeque<u8>,
    /// The stretches at the front of `bytes` that a gap follows. The rest reaches up to `end`.
    #[expect(clippy::box_collection, reason = "few jobs have gaps, and every record has this")]
    before_gaps: Option<Box<VecDeque<Range<u64>>>>,
    end: u64,
}

impl Ring {
    pub(super) fn empty_at(end: u64) -> Self {
        Self { end, ..Self::default() }
    }

    pub(super) fn end(&self) -> u64 {
        self.end
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    pub(super) fn last(&self) -> Option<u8> {
        self.bytes.back().copied()
    }

    /// The offset of the oldest byte.
    pub(super) fn start(&self) -> u64 {
        self.stretches().next().map_or(self.end - self.len() as u64, |oldest| oldest.start)
    }

    pub(super) fn has_gaps(&self) -> bool {
        self.before_gaps.is_some()
    }

    fn stretches(&self) -> impl Iterator<Item = Range<u64>> {
        self.before_gaps.iter().flat_map(|stretches| stretches.iter().cloned())
    }

    fn last_stretch(&self) -> Range<u64> {
        let earlier: u64 = self.stretches().map(|stretch| stretch.end - stretch.start).sum();
        self.end - (self.len() as u64 - earlier)..self.end
    }

    /// Every byte, in order, as slices with their offsets.
    pub(super) fn pieces(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let (mut older, mut newer) = self.bytes.as_slices();
        self.stretches().chain([self.last_stretch()]).flat_map(move |stretch| {
            let len = (stretch.end - stretch.start) as usize;
            let (first, second);
            (first, older) = older.split_at(len.min(older.len()));
            (second, newer) = newer.split_at(len - first.len());
            [(stretch.start, first), (stretch.start + first.len() as u64, second)]
        })
    }

    /// Adds bytes, and drops the oldest beyond `max_len`.
    pub(super) fn push(&mut self, bytes: &[u8], max_len: usize) {
        let kept = &bytes[bytes.len().saturating_sub(max_len)..];
        self.drop_oldest((self.len() + kept.len()).saturating_sub(max_len));
        let needed = self.len() + kept.len();
        if needed > self.bytes.capacity() {
            self.bytes.reserve_exact(needed.next_power_of_two().min(max_len) - self.len());
        }
        self.bytes.extend(kept);
        self.end += bytes.len() as u64;
    }

    fn drop_oldest(&mut self, len: usize) {
        self.bytes.drain(..len);
        let mut left = len as u64;
        while left > 0
            && let Some(stretches) = &mut self.before_gaps
            && let Some(oldest) = stretches.front_mut()
        {
            let dropped = left.min(oldest.end - oldest.start);
            (oldest.start, left) = (oldest.start + dropped, left - dropped);
            stretches.pop_front_if(|oldest| oldest.is_empty());
            self.before_gaps.take_if(|stretches| stretches.is_empty());
        }
    }

    /// Leaves a gap. What came before it stays until newer bytes push it out.
    pub(super) fn skip(&mut self, len: u64) {
        // Half the range is left for what follows.
        let len = len.min((u64::MAX / 2).saturating_sub(self.end));
        if len > 0 {
            let stretch = self.last_stretch();
            if !stretch.is_empty() {
                self.before_gaps.get_or_insert_default().push_back(stretch);
            }
            self.end += len;
        }
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.bytes.shrink_to_fit();
    }
}
