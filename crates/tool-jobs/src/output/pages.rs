//! A job's raw output, a page at a time.

use jobs::{Caller, Chunk, JobRegistry, JobView, Result, utf8};

use crate::Context;

/// Not a multiple of 4 KiB, which would put a page and its text 16 bytes more than such a multiple
/// apart. At that distance AMD's Zen 3 copies five times as slowly. The tests of `grep` know the size.
pub(super) const PAGE_BYTES: usize = 64_000;

/// One job's output, up to where it reached when `job` was taken.
#[derive(Clone, Copy)]
pub(super) struct Pages<'a> {
    pub(super) jobs: &'a dyn JobRegistry,
    pub(super) caller: Caller<'a>,
    pub(super) job: &'a JobView,
}

impl<'a> Pages<'a> {
    pub(super) fn new(cx: Context<'a>, job: &'a JobView) -> Self {
        Self { jobs: &**cx.jobs(), caller: cx.caller(), job }
    }

    async fn read(self, offset: u64, max_bytes: usize) -> Result<Chunk> {
        self.jobs.read_at(self.caller, self.job.id, offset, max_bytes).await
    }

    pub(super) async fn at(self, offset: u64) -> Result<Option<Chunk>> {
        let end = self.job.output.end;
        if offset >= end {
            return Ok(None);
        }
        let page = self.read(offset, PAGE_BYTES).await?;
        if page.bytes.len() == PAGE_BYTES {
            // A long scan must not hold up other calls.
            tokio::task::yield_now().await;
        }
        Ok(Some(page.for_text(end)))
    }

    /// `offset`, or the start of the next character if it is within one.
    pub(super) async fn char_start(self, offset: u64) -> Result<u64> {
        // Bytes that continue no character are output like any other, so the ones before must tell.
        let start = offset.saturating_sub(3);
        let probe = self.read(start, 6).await?;
        let Some(before) = offset.checked_sub(probe.offset) else { return Ok(offset) };
        let mut end = 0;
        for chunk in probe.bytes.utf8_chunks() {
            let (valid, inside) = (chunk.valid(), (before as usize).saturating_sub(end));
            if inside < valid.len() {
                return Ok(offset + (valid.ceil_char_boundary(inside) - inside) as u64);
            }
            end += valid.len() + chunk.invalid().len();
            if end as u64 > before {
                break;
            }
        }
        let is_after_gap = probe.gap > 0 && before < 3;
        let stray = if is_after_gap { utf8::stray_head(&probe.bytes) as u64 } else { 0 };
        Ok(offset.max(probe.offset + stray))
    }

    /// How many bytes from `offset` on are no longer retained.
    pub(super) async fn lost_from(self, offset: u64) -> Result<u64> {
        let probe = self.read(offset, 1).await?;
        Ok(probe.gap + probe.later_gaps)
    }
}
