//! A job's output as a tool result: rendered, and within the job's limit.

mod excerpt;
mod search;

use jobs::{Chunk, JobId, JobView, Result, Seen, utf8};

use self::excerpt::Excerpt;
pub(crate) use self::search::{Match, Search};
use crate::{Context, Reply, Value, text};

const PAGE_BYTES: usize = 64 * 1024;
/// However small the limit, this leaves room for `[status: completed, exit code: 130]`.
const MIN_STATUS_BYTES: usize = 36;
/// With less room than this for the body, the lines that stand for missing output are terse.
const WORDY_BUDGET: usize = 400;
/// With less than this, only paging tells how much of an omitted range is gone.
const TERSE_BUDGET: usize = 64;

/// One job's output, up to where it reached when `job` was taken.
#[derive(Clone, Copy)]
struct Pages<'a> {
    cx: Context<'a>,
    job: &'a JobView,
}

impl Pages<'_> {
    async fn at(self, offset: u64) -> Result<Option<Chunk>> {
        let end = self.job.output.end;
        if offset >= end {
            return Ok(None);
        }
        let page =
            self.cx.jobs().read_at(self.cx.caller(), self.job.id, offset, PAGE_BYTES).await?;
        if page.bytes.len() == PAGE_BYTES {
            // A long scan must not hold up other calls.
            tokio::task::yield_now().await;
        }
        Ok(Some(page.for_text(end)))
    }

    /// `offset`, or the start of the next character if it is within one.
    async fn char_start(self, offset: u64) -> Result<u64> {
        let probe = self.cx.jobs().read_at(self.cx.caller(), self.job.id, offset, 3).await?;
        let is_cut = offset > 0 && probe.gap == 0;
        Ok(if is_cut { offset + utf8::stray_head(&probe.bytes) as u64 } else { offset })
    }

    /// How many bytes from `offset` on are no longer retained.
    async fn lost_from(self, offset: u64) -> Result<u64> {
        let probe = self.cx.jobs().read_at(self.cx.caller(), self.job.id, offset, 1).await?;
        Ok(probe.gap + probe.later_gaps)
    }
}

/// The last line of a result.
#[derive(Clone, Copy)]
pub(crate) enum Footer<'a> {
    /// The status line, with a remark.
    Status(Option<&'a str>),
    /// This, in place of the status line. Only a progress line earns the status a place above it.
    Line(&'a str),
}

impl Footer<'_> {
    fn within(self, job: &JobView, max_bytes: usize) -> String {
        match self {
            Self::Status(remark) => text::status(job, remark, max_bytes),
            Self::Line(line) => match max_bytes.checked_sub(line.len() + "\n".len()) {
                Some(room @ MIN_STATUS_BYTES..) if job.progress.is_some() => {
                    format!("{}\n{line}", text::status(job, None, room))
                }
                _ => line.to_owned(),
            },
        }
    }

    /// The room that is left for the body, its last line feed included.
    fn body_budget(self, job: &JobView) -> usize {
        job.output_limit_bytes.map_or(usize::MAX, |limit| {
            limit.saturating_sub(self.within(job, MIN_STATUS_BYTES.max(limit / 2)).len())
        })
    }

    /// The room for a body that cannot be made to fit its budget, at the cost of the detail.
    fn body_cap(self, job: &JobView) -> usize {
        job.output_limit_bytes
            .map_or(usize::MAX, |limit| limit.saturating_sub(self.within(job, 0).len()))
    }

    fn below(self, job: &JobView, body: String) -> String {
        let (limit, mut body) = (text::limit(job), lines_within(body, self.body_cap(job)));
        body.push_str(&self.within(job, limit - body.len()));
        body.truncate(body.floor_char_boundary(limit));
        body
    }
}

fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}

/// `text` with its last line ended, and cut if that is longer than `max_bytes`.
fn lines_within(mut text: String, max_bytes: usize) -> String {
    end_line(&mut text);
    if text.len() > max_bytes {
        text = text::cut(&text, max_bytes.saturating_sub(1)).into_owned();
        end_line(&mut text);
    }
    text
}

fn gap_within(len: u64, budget: usize) -> String {
    if budget >= WORDY_BUDGET { text::gap(len) } else { format!("[gap: {len}]\n") }
}

fn or_placeholder(body: String, placeholder: &str) -> String {
    if body.is_empty() { placeholder.to_owned() } else { body }
}

/// Consumes the unread output. Under a status line, that also reports an ending.
///
/// Nothing is consumed before the last `await`, which makes this cancel safe.
pub(crate) async fn read(
    cx: Context<'_>,
    id: JobId,
    footer: Footer<'_>,
    matched: Option<&Match>,
) -> Result<Reply> {
    loop {
        let job = cx.jobs().get(cx.caller(), id).await?;
        let (pages, budget) = (Pages { cx, job: &job }, footer.body_budget(&job));
        let mut body = both_ends(pages, budget).await?;
        if let Some(found) = matched.filter(|found| !body.shows(&found.line)) {
            let line = found.row(format!("[matched at {}] ", found.offset), budget / 2);
            body = both_ends(pages, budget.saturating_sub(line.len())).await?;
            end_line(&mut body.text);
            body.text.push_str(&line);
        }
        let range = job.output.cursor..body.end;
        let ending = job.status.is_finished() && matches!(footer, Footer::Status(_));
        let seen = if let Footer::Status(_) = footer {
            Seen::of(&job, range.clone())
        } else {
            Seen::output(range.clone())
        };
        if (range.is_empty() && !ending) || cx.acknowledge(id, seen)? {
            let placeholder = if let Footer::Status(_) = footer { "(no new output)" } else { "" };
            let text = footer.below(&job, or_placeholder(body.text, placeholder));
            let is_abridged = body.is_abridged;
            return Ok(Reply::new(text, Value::Output { job, range, is_abridged }));
        }
    }
}

struct Body {
    text: String,
    end: u64,
    is_abridged: bool,
}

impl Body {
    /// A line that was still being written may have grown since it matched.
    fn shows(&self, line: &str) -> bool {
        let is_same = |shown| shown == line;
        if self.is_abridged { self.text.lines().any(is_same) } else { self.text.contains(line) }
    }
}

/// All the unread output if it fits in `budget`, and otherwise its start and its end.
async fn both_ends(pages: Pages<'_>, budget: usize) -> Result<Body> {
    let (id, offsets) = (pages.job.id, pages.job.output);
    let mut head = Excerpt::head(pages, offsets.cursor, budget).await?;
    if head.fits(budget) {
        return Ok(Body { end: head.end(), text: head.into_text(), is_abridged: false });
    }
    let marker = |from: u64, to: u64, lost: u64| {
        let len = to - from;
        let how = format!("job_output on {id} with from={from} or grep shows more");
        let note = match (budget, lost) {
            (WORDY_BUDGET.., 0) => format!(", {len} bytes. {how}"),
            (WORDY_BUDGET.., _) => {
                format!(", {len} bytes; {lost} of them are no longer retained. {how}")
            }
            (TERSE_BUDGET.., 1..) => format!(", {lost} lost"),
            _ => String::new(),
        };
        format!("[omitted {from}..{to}{note}]\n")
    };
    // No number in the real marker is longer than the end offset.
    let longest = marker(0, offsets.end, offsets.end).len() + 2 * offsets.end.to_string().len();
    let room = budget.saturating_sub(longest + "\n\n".len());
    let (mut text, from) = head.start_within(room / 2, room / 4);
    let mut tail = Excerpt::tail(pages, from, room - text.len()).await?;
    let to = tail.keep_last(room - text.len());
    let lost = pages.lost_from(from).await?.saturating_sub(pages.lost_from(to).await?);
    end_line(&mut text);
    text.push_str(&marker(from, to, lost));
    let end = tail.end();
    text.push_str(&tail.into_text());
    Ok(Body { text, end, is_abridged: true })
}

/// As much output as fits, from an offset. Nothing is consumed or reported.
pub(crate) async fn page(cx: Context<'_>, job: JobView, from: u64) -> Result<Reply> {
    let footer = Footer::Status(None);
    let budget = footer.body_budget(&job);
    let pages = Pages { cx, job: &job };
    let mut excerpt = Excerpt::head(pages, pages.char_start(from).await?, budget).await?;
    let (body, end) = if excerpt.fits(budget) {
        let (end, placeholder) = (excerpt.end(), format!("(output ends at {})", job.output.end));
        (or_placeholder(excerpt.into_text(), &placeholder), end)
    } else {
        let room = budget.saturating_sub(more_from(job.output.end).len() + 1);
        let (text, end) = excerpt.some_start_within(room);
        (continued(&job, text, end), end)
    };
    let text = footer.below(&job, body);
    Ok(Reply::new(text, Value::Output { job, range: from..end, is_abridged: false }))
}

fn more_from(offset: u64) -> String {
    format!("[more: from={offset}]\n")
}

/// `body`, and the offset of what follows it, which no limit may push out.
fn continued(job: &JobView, body: String, offset: u64) -> String {
    let more = more_from(offset);
    lines_within(body, Footer::Status(None).body_cap(job).saturating_sub(more.len())) + &more
}

/// The matching lines, with their offsets. Nothing is consumed or reported.
pub(crate) async fn grep(cx: Context<'_>, job: JobView, mut search: Search) -> Result<Reply> {
    let footer = Footer::Status(None);
    let budget = footer.body_budget(&job);
    let room = budget.saturating_sub(more_from(job.output.end).len());
    search.skip_to(Pages { cx, job: &job }.char_start(search.position()).await?);
    let (from, mut body, mut unshown) = (search.position(), String::new(), None);
    let mut show = |offset: u64, row: String| {
        if body.is_empty() || body.len() + row.len() <= room {
            body.push_str(&row);
        } else {
            unshown = Some(offset);
        }
        unshown.is_none()
    };
    search
        .scan(cx, &job, |found| match found {
            search::Found::Line(found) => {
                show(found.offset, found.row(format!("{}: ", found.offset), room))
            }
            search::Found::Gap(range) => {
                show(range.start, gap_within(range.end - range.start, budget))
            }
        })
        .await?;
    if let Some(offset) = unshown {
        body = continued(&job, body, offset);
    }
    let text = footer.below(&job, or_placeholder(body, "(no matching lines)"));
    let range = from..unshown.unwrap_or(job.output.end);
    Ok(Reply::new(text, Value::Output { job, range, is_abridged: true }))
}
