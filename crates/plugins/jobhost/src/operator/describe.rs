//! The words for a job and its host. None of them can drive a terminal.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use console::measure_text_width;
use jobs::JobView;
use jobs_control::HostInfo;
use tool_jobs::text;

const MAX_TEXT_BYTES: usize = 400;
const MAX_CLIENT_BYTES: usize = 40;

/// Whether `c` moves the cursor, starts an escape sequence or reorders the text around it.
pub(super) fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// For names, which must stay distinct: what is unsafe is spelled out, not removed.
pub(super) fn escaped(name: &str) -> String {
    let escape = |c: char| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() };
    name.chars().map(escape).collect()
}

/// `text` within `width` columns, ending in `…` if it was cut.
pub(super) fn fitted(text: &str, width: usize) -> String {
    console::truncate_str(text, width, if width > 0 { "…" } else { "" }).into_owned()
}

/// `claude-code in ~/src/app`
pub(super) fn host(info: &HostInfo) -> String {
    format!("{} in {}", client(info), directory(info))
}

pub(super) fn client(info: &HostInfo) -> String {
    text::one_line(info.client.as_deref().unwrap_or("jobhost"), MAX_CLIENT_BYTES).into_owned()
}

pub(super) fn directory(info: &HostInfo) -> String {
    let below_home = || Path::new(&info.directory).strip_prefix(std::env::home_dir()?).ok();
    match below_home() {
        Some(rest) => escaped(format!("~/{}", rest.display()).trim_end_matches('/')),
        None => escaped(&info.directory),
    }
}

pub(super) fn label(job: &JobView) -> String {
    text::one_line(&job.label, MAX_TEXT_BYTES).into_owned()
}

/// Its progress while it is live, and afterwards how it ended.
pub(super) fn note(job: &JobView) -> String {
    let note = job.detail.as_deref().or(job.progress.as_deref());
    text::one_line(note.unwrap_or_default(), MAX_TEXT_BYTES).into_owned()
}

/// `label  [note]` within `room` columns. Each can have half, and whatever the other leaves.
pub(super) fn summary(job: &JobView, room: usize) -> String {
    const MIN_NOTE_WIDTH: usize = 8;
    let (label, note) = (label(job), note(job));
    let left_by_label = room.saturating_sub(measure_text_width(&label));
    let note_room = left_by_label.max(room / 2).saturating_sub("  []".len());
    let note = match note.is_empty() || note_room < MIN_NOTE_WIDTH {
        true => String::new(),
        false => format!("  [{}]", fitted(&note, note_room)),
    };
    fitted(&label, room.saturating_sub(measure_text_width(&note))) + &note
}

/// How long it has run, in at most six columns for the first 99 days.
pub(super) fn duration(job: &JobView) -> String {
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
    let end_ms = job.finished_at_ms.unwrap_or_else(|| now() as u64);
    match end_ms.saturating_sub(job.started_at_ms) / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d{:02}h", seconds / 86_400, seconds / 3600 % 24),
    }
}
