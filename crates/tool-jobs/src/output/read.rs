//! The read that consumes: all that is new, or its ends.

use std::ops::Range;

use jobs::{JobId, JobView, Offsets, Result, Seen};

use super::excerpt::Excerpt;
use super::layout::{Footer, Layout, WORDY_BUDGET, end_line, more_from};
use super::pages::Pages;
use super::search::Match;
use crate::{Context, Reply, Value};

/// With less room than this, only paging tells how much of an omitted range is gone.
const TERSE_BUDGET: usize = 64;
/// With this much room, a match from the omitted part comes with what follows it.
const MIN_SEQUEL_BYTES: usize = 2000;
const MAX_SEQUEL_BYTES: usize = 3000;

/// What a read shows, besides the output.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Read<'a> {
    pub(crate) footer: Footer<'a>,
    /// Lines for above the footer. They give way under a small limit.
    pub(crate) notes: &'a str,
    /// Shows only so many last lines.
    pub(crate) tail: Option<usize>,
    /// Lines that are shown even if the rest leaves them out.
    pub(crate) matches: &'a [Match],
}

/// Consumes what `job` has unread. Under a status line, that also reports an ending or an alert.
///
/// Nothing is consumed before the last `await`, which makes this cancel safe.
pub(crate) async fn read(cx: Context<'_>, mut job: JobView, how: Read<'_>) -> Result<Reply> {
    let (id, has_status) = (job.id, matches!(how.footer, Footer::Status(_)));
    loop {
        let mut layout = Layout::new(cx, &job, how.footer);
        let shows_alert = has_status && layout.note_alert();
        for line in how.notes.lines() {
            layout.note(line);
        }
        let body = Body::with_matches(Pages::new(cx, &job), layout.body_budget(), how).await?;
        let range = job.output.cursor..body.end;
        let tells = shows_alert || (has_status && job.status.is_finished());
        let seen = if tells { Seen::of(&job, range.clone()) } else { Seen::output(range.clone()) };
        if (range.is_empty() && !tells) || cx.acknowledge(id, seen)? {
            let text = layout.around(body.text, if has_status { "(no new output)" } else { "" });
            let is_abridged = !body.omitted.is_empty();
            return Ok(Reply::new(text, Value::Output { job, range, is_abridged }));
        }
        job = cx.jobs().get(cx.caller(), id).await?;
    }
}

struct Body {
    text: String,
    end: u64,
    omitted: Range<u64>,
}

impl Body {
    async fn with_matches(pages: Pages<'_>, budget: usize, how: Read<'_>) -> Result<Self> {
        let (mut rows, mut listed) = (String::new(), Vec::new());
        // Each row takes room from the output, which can push out another match.
        loop {
            let mut body = Self::new(pages, budget.saturating_sub(rows.len()), how.tail).await?;
            let is_missing = |found: &&Match| !listed.contains(&found.offset) && !body.shows(found);
            let Some(found) = how.matches.iter().find(is_missing) else {
                end_line(&mut body.text);
                body.text.push_str(&rows);
                return Ok(body);
            };
            let share = budget / 2 / how.matches.len();
            let prefix = format!("[matched at {}] ", found.offset);
            let has_room = how.tail.is_none() && share >= MIN_SEQUEL_BYTES;
            if has_room && let Some(lines) = Box::pin(body.sequel(pages, found, share / 2)).await? {
                rows.extend([prefix, lines]);
            } else {
                rows += &found.row(&prefix, share);
            }
            listed.push(found.offset);
        }
    }

    fn shows(&self, found: &Match) -> bool {
        !self.omitted.contains(&found.offset) && self.text.contains(found.text())
    }

    /// A line that was omitted and the next ones, since a match is often the start of a traceback.
    async fn sequel(&self, pages: Pages<'_>, found: &Match, room: usize) -> Result<Option<String>> {
        if !self.omitted.contains(&found.offset) {
            return Ok(None);
        }
        let (mut job, room) = (pages.job.clone(), room.min(MAX_SEQUEL_BYTES));
        job.output.end = self.omitted.end;
        let mut excerpt = Excerpt::head(Pages { job: &job, ..pages }, found.offset, room).await?;
        let (lines, end) = excerpt.start_within(room, 0);
        let is_whole = lines.starts_with(found.text()) && lines.ends_with('\n');
        // The last line keeps these from reading as the job's latest output.
        Ok(is_whole.then(|| lines + &more_from(end)))
    }

    /// All the unread output if it fits in `budget`, and otherwise its start and its end.
    async fn new(pages: Pages<'_>, budget: usize, tail: Option<usize>) -> Result<Self> {
        let mut head = None;
        if tail.is_none() {
            let all = Excerpt::head(pages, pages.job.output.cursor, budget).await?;
            if all.fits(budget) {
                return Ok(Self { end: all.end(), text: all.into_text(), omitted: 0..0 });
            }
            head = Some(all);
        }
        // Boxed, to keep the future of a plain read small.
        Box::pin(Self::abridged(pages, budget, head, tail)).await
    }

    /// The start of `head`, if there is one, and the end of the output.
    async fn abridged(
        pages: Pages<'_>,
        budget: usize,
        head: Option<Excerpt>,
        tail: Option<usize>,
    ) -> Result<Self> {
        let (id, Offsets { cursor, end }) = (pages.job.id, pages.job.output);
        // No number in the real marker is longer than the end offset.
        let longest = marker(id, 0..end, end, budget).len() + 2 * end.to_string().len();
        let room = budget.saturating_sub(longest + "\n\n".len());
        let (mut text, from) =
            head.map_or((String::new(), cursor), |mut head| head.start_within(room / 2, room / 4));
        let room = room - text.len();
        let mut last = Excerpt::tail(pages, from, room, tail.unwrap_or(usize::MAX)).await?;
        let to = last.keep_last(room);
        if from < to {
            let lost = pages.lost_from(from).await?.saturating_sub(pages.lost_from(to).await?);
            end_line(&mut text);
            text.push_str(&marker(id, from..to, lost, budget));
        }
        Ok(Self { end: last.end(), text: text + &last.into_text(), omitted: from..to })
    }
}

/// The line that stands for omitted output. It names the job, which a foreground call has not done.
fn marker(id: JobId, Range { start, end }: Range<u64>, lost: u64, budget: usize) -> String {
    let len = end - start;
    let how = format!("job_output on {id} with from={start} or grep shows more");
    let note = match (budget, lost) {
        (WORDY_BUDGET.., 0) => format!("{len} bytes. {how}"),
        (WORDY_BUDGET.., _) => format!("{len} bytes; {lost} of them are no longer retained. {how}"),
        (TERSE_BUDGET.., 1..) => format!("{lost} lost, {id}"),
        _ => id.to_string(),
    };
    format!("[omitted {start}..{end}, {note}]\n")
}
