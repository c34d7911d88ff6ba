//! The end of the selected job's output.

use std::time::Duration;

use console::measure_text_width;
use futures_util::{Stream, stream};
use jobs::Watch;

use crate::lines::Lines;
use crate::operator::entry::Entry;

const WINDOW_BYTES: u64 = 64 * 1024;
const FRAME_INTERVAL: Duration = Duration::from_millis(100);
const TAB_STOP: usize = 8;

/// Yields the last lines afresh whenever they change, so a flood costs no more than a trickle.
pub(super) fn latest(entry: Entry) -> impl Stream<Item = Vec<String>> {
    stream::unfold((entry, 0), async |(entry, seen)| {
        if seen > 0 {
            tokio::time::sleep(FRAME_INTERVAL).await;
        }
        let job = entry.source.jobs.watch(entry.job.id, Watch::OutputPast(seen)).await.ok()?;
        let end = Some(job.output.end).filter(|&end| end > seen)?;
        Some((window(&entry, end).await.ok()?, (entry, end)))
    })
}

async fn window(Entry { source, job, .. }: &Entry, end: u64) -> jobs::Result<Vec<String>> {
    let start = end.saturating_sub(WINDOW_BYTES);
    let (mut offset, mut lines, mut text) = (start, Lines::of(job), String::new());
    while offset < end {
        let chunk = source.jobs.read_at(job.id, offset, WINDOW_BYTES as usize).await?;
        offset = chunk.end();
        text += &lines.feed(chunk);
    }
    text += lines.unfinished();
    let mut lines = Vec::from_iter(text.lines().map(expand_tabs));
    if start > 0 {
        lines.insert(0, "[`jobhost tail` shows what came before]".into());
    }
    Ok(lines)
}

fn expand_tabs(line: &str) -> String {
    let pad = |part: &str| match part.strip_suffix('\t') {
        Some(text) => text.to_owned() + &" ".repeat(TAB_STOP - measure_text_width(text) % TAB_STOP),
        None => part.to_owned(),
    };
    line.split_inclusive('\t').map(pad).collect()
}
