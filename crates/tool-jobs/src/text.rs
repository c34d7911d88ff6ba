//! The lines that describe a job, and the cleaning that keeps each to one line.

use std::borrow::Cow;
use std::fmt::Write;

use jobs::JobView;

use crate::Renderer;

const ELLIPSIS: char = '…';
const MAX_LABEL_BYTES: usize = 200;
const MAX_DETAIL_BYTES: usize = 2000;

/// `text` within `max_bytes`, ending in `…` if it was cut.
///
/// ```
/// assert_eq!(tool_jobs::text::cut("日本語です", 10), "日本…");
/// ```
pub fn cut(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    match max_bytes.checked_sub(ELLIPSIS.len_utf8()) {
        Some(room) => format!("{}{ELLIPSIS}", &text[..text.floor_char_boundary(room)]).into(),
        None => text[..text.floor_char_boundary(max_bytes)].into(),
    }
}

/// `text` as one line within `max_bytes`, with nothing in it that could drive a terminal.
///
/// ```
/// assert_eq!(tool_jobs::text::one_line("\x1b[1mmake\x1b[0m\n  test", 80), "make test");
/// ```
pub fn one_line(text: &str, max_bytes: usize) -> Cow<'_, str> {
    let is_break = |c: char| matches!(c, '\n' | '\r' | '\t' | '\u{2028}' | '\u{2029}');
    let is_bidi_control = |c: char| matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if !text.contains(|c: char| c.is_control() || is_break(c) || is_bidi_control(c)) {
        return cut(text, max_bytes);
    }
    let mut line = String::new();
    for part in text.split(is_break) {
        let part = Renderer::render(part.as_bytes()).replace(is_bidi_control, "");
        if !line.is_empty() && !part.trim().is_empty() {
            line.push(' ');
        }
        line.push_str(part.trim());
        if line.len() > max_bytes {
            break;
        }
    }
    cut(&line, max_bytes).into_owned().into()
}

/// `<id> [<kind>] <status> — <label>`
pub fn row(job: &JobView) -> String {
    let label = one_line(&job.label, MAX_LABEL_BYTES);
    format!("{} [{}] {} — {label}", job.id, job.kind, job.status)
}

/// `[status: <status>, <progress or detail>; <remark>]`. The middle part, and then the remark, give
/// way to keep it within `max_bytes`.
pub fn status(job: &JobView, remark: Option<&str>, max_bytes: usize) -> String {
    let mut line = String::with_capacity(64);
    line.extend(["[status: ", job.status.as_str()]);
    let room = max_bytes.saturating_sub(line.len() + "]".len());
    let remark = remark.filter(|remark| "; ".len() + remark.len() <= room);
    let room = room - remark.map_or(0, |remark| "; ".len() + remark.len());
    if let Some(detail) = job.detail.as_ref().or(job.progress.as_ref()) {
        let detail = one_line(detail, room.saturating_sub(", ".len()).min(MAX_DETAIL_BYTES));
        if !detail.is_empty() {
            line.extend([", ", &detail]);
        }
    }
    line.extend(remark.map(|remark| ["; ", remark]).into_iter().flatten());
    line.push(']');
    line
}

/// The line that stands for `len` bytes of output that are gone.
pub fn gap(len: u64) -> String {
    format!("[gap: {len} bytes no longer retained]\n")
}

/// The cap on each result and notice about `job`.
pub(crate) fn limit(job: &JobView) -> usize {
    job.output_limit_bytes.unwrap_or(usize::MAX)
}

/// Under a small limit the label shrinks first, then the detail. The id and the pointer go last.
pub(crate) fn notice(job: &JobView) -> String {
    const POINTER: &str = ". Read its output with job_output.";
    const MIN_LABEL_BYTES: usize = 12;
    let (id, limit) = (job.id, limit(job));
    let mut notice = String::with_capacity(160);
    write!(notice, "background job {id} ({}: ", job.kind).ok();
    let room = limit.saturating_sub(notice.len() + ") finished ".len() + POINTER.len());
    let status = status(job, None, room.saturating_sub(MIN_LABEL_BYTES));
    let label = one_line(&job.label, room.saturating_sub(status.len()).min(MAX_LABEL_BYTES));
    notice.extend([&label, ") finished ", &status, POINTER]);
    if notice.len() <= limit {
        return notice;
    }
    let shorter = [
        format!("background job {id} finished {status}; see job_output"),
        format!("background job {id} finished; see job_output"),
    ];
    let fitting = shorter.into_iter().find(|notice| notice.len() <= limit);
    fitting.unwrap_or_else(|| cut(&format!("{id} ended: job_output"), limit).into_owned())
}
