//! How a result's limit is shared between its body and the lines below that.

use jobs::JobView;

use crate::{Context, text};

/// However small the limit, this leaves room for `[status: completed, exit code: 130]`.
const MIN_STATUS_BYTES: usize = 36;
/// With less room than this for the body, the lines that stand for missing output are terse.
pub(super) const WORDY_BUDGET: usize = 400;
const MAX_ALERT_BYTES: usize = 500;

/// The last line of a result.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Footer<'a> {
    /// The status line, with a remark.
    Status(Option<&'a str>),
    /// This, in place of the status line. Only a progress line earns the status a place above it.
    Line(&'a str),
}

impl Default for Footer<'_> {
    fn default() -> Self {
        Self::Status(None)
    }
}

pub(super) struct Layout<'a> {
    job: &'a JobView,
    footer: Footer<'a>,
    /// Whole lines, between the body and the footer.
    notes: String,
    limit: usize,
}

impl<'a> Layout<'a> {
    pub(super) fn new(cx: Context<'_>, job: &'a JobView, footer: Footer<'a>) -> Self {
        let limit = cx.output_limit(job).unwrap_or(usize::MAX);
        Self { job, footer, notes: String::new(), limit }
    }

    /// Adds a line above the footer, unless the notes would then take over a third of the limit.
    pub(super) fn note(&mut self, line: &str) -> bool {
        let fits = self.notes.len() + line.len() < self.limit / 3;
        if fits {
            self.notes.extend([line, "\n"]);
        }
        fits
    }

    /// Adds the job's pending alert, and returns whether there was one and room for it.
    pub(super) fn note_alert(&mut self) -> bool {
        let why = self.job.alert.as_ref().map(|why| text::one_line(why, MAX_ALERT_BYTES));
        why.is_some_and(|why| self.note(&format!("[needs attention: {why}]")))
    }

    fn footer_within(&self, max_bytes: usize) -> String {
        match self.footer {
            Footer::Status(remark) => text::status(self.job, remark, max_bytes),
            Footer::Line(line) => match max_bytes.checked_sub(line.len() + "\n".len()) {
                Some(room @ MIN_STATUS_BYTES..) if self.job.progress.is_some() => {
                    format!("{}\n{line}", text::status(self.job, None, room))
                }
                _ => line.to_owned(),
            },
        }
    }

    fn room_above(&self, footer_bytes: usize) -> usize {
        match self.limit {
            usize::MAX => usize::MAX,
            limit => {
                limit.saturating_sub(self.notes.len() + self.footer_within(footer_bytes).len())
            }
        }
    }

    /// The room that is left for the body, its last line feed included.
    pub(super) fn body_budget(&self) -> usize {
        self.room_above(MIN_STATUS_BYTES.max(self.limit / 2))
    }

    /// The room for a body that cannot be made to fit its budget, at the cost of the detail.
    pub(super) fn body_cap(&self) -> usize {
        self.room_above(0)
    }

    /// The whole result, with `placeholder` for a body that is empty.
    pub(super) fn around(&self, body: String, placeholder: &str) -> String {
        let body = if body.is_empty() { placeholder.to_owned() } else { body };
        let mut text = lines_within(body, self.body_cap());
        text.push_str(&self.notes);
        text.push_str(&self.footer_within(self.limit.saturating_sub(text.len())));
        text.truncate(text.floor_char_boundary(self.limit));
        text
    }
}

pub(super) fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}

/// `text` with its last line ended, and cut if that is longer than `max_bytes`.
pub(super) fn lines_within(mut text: String, max_bytes: usize) -> String {
    end_line(&mut text);
    if text.len() > max_bytes {
        text = text::cut(&text, max_bytes.saturating_sub(1)).into_owned();
        end_line(&mut text);
    }
    text
}

pub(super) fn gap_within(len: u64, budget: usize) -> String {
    if budget >= WORDY_BUDGET { text::gap(len) } else { format!("[gap: {len}]\n") }
}

pub(super) fn more_from(offset: u64) -> String {
    format!("[more: from={offset}]\n")
}
