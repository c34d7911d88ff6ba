//! `from` and `grep`, which consume and report nothing.

use std::time::Duration;

use jobs::{JobView, Result};

use super::excerpt::Excerpt;
use super::layout::{Footer, Layout, gap_within, lines_within, more_from};
use super::pages::Pages;
use super::search::{Deadline, Found, Pattern, Search};
use crate::{Context, Reply, Value};

const OUT_OF_TIME: Footer = Footer::Status(Some("search timed out"));

/// As much output as fits, from an offset.
pub(crate) async fn page(cx: Context<'_>, job: JobView, from: u64) -> Result<Reply> {
    let (layout, pages) = (Layout::new(cx, &job, Footer::default()), Pages::new(cx, &job));
    let budget = layout.body_budget();
    let mut excerpt = Excerpt::head(pages, pages.char_start(from).await?, budget).await?;
    let (end, body) = if excerpt.fits(budget) {
        (excerpt.end(), excerpt.into_text())
    } else {
        let room = budget.saturating_sub(more_from(job.output.end).len() + 1);
        let (text, end) = excerpt.some_start_within(room);
        (end, continued(&layout, text, end))
    };
    let text = layout.around(body, &format!("(output ends at {})", job.output.end));
    Ok(Reply::new(text, Value::Output { job, range: from..end, is_abridged: false }))
}

/// The matching lines, with their offsets.
pub(crate) async fn grep(
    cx: Context<'_>,
    job: JobView,
    pattern: &Pattern,
    from: u64,
    patience: Duration,
) -> Result<Reply> {
    let (mut layout, pages) = (Layout::new(cx, &job, Footer::default()), Pages::new(cx, &job));
    let budget = layout.body_budget();
    let room = budget.saturating_sub(more_from(job.output.end).len());
    let (from, deadline) = (pages.char_start(from).await?, Deadline::after(patience));
    let (mut search, mut body) = (Search::new(pattern, from), String::new());
    // The offset of the last row, and where it starts in the body.
    let mut last = None;
    let unshown = loop {
        let (offset, row) = match search.next(pages, deadline).await? {
            Found::Line(found) => (found.offset, found.row(&format!("{}: ", found.offset), room)),
            Found::Gap(gap) => {
                last = None;
                (gap.start, gap_within(gap.end - gap.start, budget))
            }
            Found::End => break None,
            Found::OutOfTime(offset) => {
                layout = Layout::new(cx, &job, OUT_OF_TIME);
                break Some(offset);
            }
        };
        // A line that is edited with backspaces matches again after each.
        if let Some((_, start)) = last.filter(|&(earlier, _)| earlier == offset) {
            body.truncate(start);
        }
        if !body.is_empty() && body.len() + row.len() > room {
            break Some(offset);
        }
        last = Some((offset, body.len()));
        body.push_str(&row);
    };
    if let Some(offset) = unshown {
        body = continued(&layout, body, offset);
    }
    let text = layout.around(body, "(no matching lines)");
    let range = from..unshown.unwrap_or(job.output.end);
    Ok(Reply::new(text, Value::Output { job, range, is_abridged: true }))
}

/// `body`, and the offset of what follows it, which no limit may push out.
fn continued(layout: &Layout<'_>, body: String, offset: u64) -> String {
    let more = more_from(offset);
    lines_within(body, layout.body_cap().saturating_sub(more.len())) + &more
}
