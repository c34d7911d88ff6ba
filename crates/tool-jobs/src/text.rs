//! The lines that describe a job, and the cleaning that keeps each to one line.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::{Duration, SystemTime};

use jobs::{JobView, Vitals};

use crate::render;

const ELLIPSIS: char = '…';
const MAX_LABEL_BYTES: usize = 200;
/// A list has many labels.
const MAX_ROW_LABEL_BYTES: usize = 120;
const MAX_PORTS: usize = 8;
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
        let part = render::printed(part.as_bytes()).replace(is_bidi_control, "");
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

/// A length of time in at most two units.
///
/// ```
/// # use {std::time::Duration, tool_jobs::text};
/// let texts = [300, 9_900, 180_000, 252_000, 3_720_000, 90_000_000].map(Duration::from_millis);
/// assert_eq!(texts.map(text::duration), ["0.3s", "9s", "3m", "4m12s", "1h2m", "1d1h"]);
/// ```
pub fn duration(time: Duration) -> String {
    let pair = |large: u64, unit: char, small: u64, subunit: char| match small {
        0 => format!("{large}{unit}"),
        _ => format!("{large}{unit}{small}{subunit}"),
    };
    match time.as_secs() {
        0 => format!("0.{}s", time.subsec_millis() / 100),
        s @ ..60 => format!("{s}s"),
        s @ ..3600 => pair(s / 60, 'm', s % 60, 's'),
        s @ ..86_400 => pair(s / 3600, 'h', s / 60 % 60, 'm'),
        s => pair(s / 86_400, 'd', s / 3600 % 24, 'h'),
    }
}

/// How long a job has run, or ran.
pub fn age(job: &JobView) -> Duration {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let end = job.finished_at_ms.map_or_else(now, Duration::from_millis);
    end.saturating_sub(Duration::from_millis(job.started_at_ms))
}

/// An amount of memory, such as `12 MiB` or `1.2 GiB`.
pub fn memory(bytes: u64) -> String {
    match bytes.div_ceil(1 << 20) {
        mib @ ..1024 => format!("{mib} MiB"),
        mib => format!("{:.1} GiB", mib as f64 / 1024.0),
    }
}

/// The line that tells a hang from a computation, for a job that has been `up` so long.
///
/// ```
/// let mut vitals = jobs::Vitals::default();
/// (vitals.silent_ms, vitals.memory_bytes, vitals.ports) = (155_000, 1_300_000_000, vec![5173]);
/// assert_eq!(
///     tool_jobs::text::vitals(&vitals, std::time::Duration::from_secs(180)),
///     "[silent 2m35s; up 3m; cpu 0%; 1.2 GiB; listening on 5173]"
/// );
/// ```
pub fn vitals(vitals: &Vitals, up: Duration) -> String {
    let (silent, up) = (duration(Duration::from_millis(vitals.silent_ms)), duration(up));
    let memory = memory(vitals.memory_bytes);
    let mut line = format!("[silent {silent}; up {up}; cpu {}%; {memory}", vitals.cpu_percent);
    for (index, port) in vitals.ports.iter().take(MAX_PORTS).enumerate() {
        write!(line, "{}{port}", if index == 0 { "; listening on " } else { ", " }).ok();
    }
    if let more @ 1.. = vitals.ports.len().saturating_sub(MAX_PORTS) {
        write!(line, " and {more} more").ok();
    }
    line + "]"
}

/// `<id> [<kind>] <status> — <label> [<detail or progress>; needs attention: <why>; <age>]`
pub fn row(job: &JobView) -> String {
    let label = one_line(&job.label, MAX_ROW_LABEL_BYTES);
    let mut row = format!("{} [{}] {} — {label} [", job.id, job.kind, job.status);
    let detail = job.detail.as_ref().or(job.progress.as_ref());
    for (lead, clause) in [("", detail), ("needs attention: ", job.alert.as_ref())] {
        let clause = one_line(clause.map_or("", |clause| clause), MAX_DETAIL_BYTES);
        if !clause.is_empty() {
            row.extend([lead, &clause, "; "]);
        }
    }
    row + &duration(age(job)) + "]"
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

/// The text of a notice: a finished job's ending, or a live one's alert.
///
/// Under a small limit the label shrinks first, then the news. The id and the pointer go last.
pub fn notice(job: &JobView) -> String {
    const POINTER: &str = ". Read its output with job_output.";
    const MIN_LABEL_BYTES: usize = 12;
    const USUAL_BYTES: usize = 192;
    let (id, limit) = (job.id, limit(job));
    let verb = if job.status.is_finished() { "finished" } else { "needs attention" };
    let news = |room: usize| {
        let room = room.saturating_sub(verb.len() + ": ".len());
        if !job.status.is_finished() {
            let why = job.alert.as_deref().unwrap_or_default();
            return format!("{verb}: {}", one_line(why, room.min(MAX_DETAIL_BYTES)));
        }
        let (status, time) = (status(job, None, room), duration(age(job)));
        let has_room = status.len() + " after ".len() + time.len() <= room;
        [verb, " ", &status, " after ", &time][..if has_room { 5 } else { 3 }].concat()
    };

    let mut notice = String::with_capacity(USUAL_BYTES);
    write!(notice, "background job {id} ({}: ", job.kind).ok();
    let room = limit.saturating_sub(notice.len() + ") ".len() + POINTER.len());
    let told = news(room.saturating_sub(MIN_LABEL_BYTES));
    let label = one_line(&job.label, room.saturating_sub(told.len()).min(MAX_LABEL_BYTES));
    notice.extend([&*label, ") ", &told, POINTER]);
    if notice.len() <= limit {
        return notice;
    }
    let shorter = [&*told, verb].map(|news| format!("background job {id} {news}; see job_output"));
    let fitting = shorter.into_iter().find(|notice| notice.len() <= limit);
    let verb = if job.status.is_finished() { "ended" } else { "alerts" };
    fitting.unwrap_or_else(|| cut(&format!("{id} {verb}: job_output"), limit).into_owned())
}
