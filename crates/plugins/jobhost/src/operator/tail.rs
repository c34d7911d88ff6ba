//! `jobhost tail`

use std::io::{self, IsTerminal};

use anyhow::Result;
use futures_util::TryStreamExt;
use jobs::Chunk;
use memchr::memchr_iter;
use tool_jobs::text;

use super::describe;
use super::entry::Entry;
use crate::lines::Lines;
use crate::{logging, stdout};

const SCAN_BYTES: u64 = 64 * 1024;
const ERASE_LINE: &str = "\r\x1b[K";

pub(super) async fn tail(entry: Entry, last_lines: Option<usize>, follow: bool) -> Result<()> {
    let start = match last_lines {
        Some(count) => start_of_last(count, &entry).await.map_err(|error| entry.explain(error))?,
        None => 0,
    };
    let end = if follow { u64::MAX } else { entry.job.output.end };
    if !io::stdout().is_terminal() {
        return each_chunk(&entry, start, end, print_raw).await;
    }
    let mut lines = Lines::of(&entry.job);
    let printed = each_chunk(&entry, start, end, |chunk| print_clean(&mut lines, chunk)).await;
    stdout::print([ERASE_LINE, &lines.finish()].concat())?;
    printed
}

async fn each_chunk(
    entry: &Entry,
    mut offset: u64,
    end: u64,
    mut print: impl FnMut(Chunk) -> io::Result<()>,
) -> Result<()> {
    let mut chunks = entry.source.jobs.follow(entry.job.id, offset);
    while offset < end
        && let Some(chunk) = chunks.try_next().await.map_err(|error| entry.explain(error))?
    {
        offset = chunk.end();
        print(chunk)?;
    }
    Ok(())
}

fn print_raw(chunk: Chunk) -> io::Result<()> {
    if chunk.gap > 0 {
        logging::remark(text::gap(chunk.gap).trim_end());
    }
    stdout::print(chunk.bytes)
}

/// The unfinished line is kept to one row, so that the next frame can replace it.
fn print_clean(lines: &mut Lines, chunk: Chunk) -> io::Result<()> {
    let finished = lines.feed(chunk);
    let room = stdout::width().unwrap_or_default().saturating_sub(1);
    let cursor_row = lines.unfinished().lines().next().unwrap_or_default();
    let unfinished = describe::fitted(&cursor_row.replace('\t', " "), room);
    stdout::print([ERASE_LINE, &finished, &unfinished].concat())
}

/// The offset of the last `count` lines. The search goes backwards, and ends at a gap.
async fn start_of_last(mut count: usize, Entry { source, job, .. }: &Entry) -> jobs::Result<u64> {
    if count == 0 {
        return Ok(job.output.end);
    }
    // A line feed as the very last byte starts no line.
    let mut end = job.output.end.saturating_sub(1);
    while end > 0 {
        let start = end.saturating_sub(SCAN_BYTES);
        let (mut offset, mut line_starts, mut has_gap) = (start, Vec::new(), false);
        while offset < end {
            let chunk = source.jobs.read_at(job.id, offset, (end - offset) as usize).await?;
            if chunk.gap > 0 {
                has_gap = true;
                line_starts.clear();
            }
            let line_ends = memchr_iter(b'\n', &chunk.bytes).map(|at| chunk.offset + at as u64);
            line_starts.extend(line_ends.take_while(|&at| at < end).map(|at| at + 1));
            offset = chunk.end();
        }
        match line_starts.iter().nth_back(count - 1) {
            Some(&line_start) => return Ok(line_start),
            None if has_gap => return Ok(start),
            None => (count, end) = (count - line_starts.len(), start),
        }
    }
    Ok(0)
}
