//! The words for a job and its host. None of them can drive a terminal.

use std::path::Path;

use console::measure_text_width;
use jobs::{JobView, Vitals};
use jobs_control::HostInfo;
use jobs_process::Directory;
use tool_jobs::text;

pub(super) use crate::attach::waits_for_input;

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
    format!("{} in {}", client(info), directory(info.directory.as_ref()))
}

/// `Host d82397: claude-code in ~/src/app`
pub(crate) fn heading(info: &HostInfo) -> String {
    format!("Host {}: {}", escaped(info.session.as_str()), host(info))
}

pub(super) fn client(info: &HostInfo) -> String {
    text::one_line(info.client.as_deref().unwrap_or("jobhost"), MAX_CLIENT_BYTES).into_owned()
}

pub(super) fn directory(path: &Path) -> String {
    match std::env::home_dir().and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) => escaped(format!("~/{}", rest.display()).trim_end_matches('/')),
        None => escaped(&path.to_string_lossy()),
    }
}

/// Where the job runs, unless that is where its host does.
pub(super) fn own_directory(job: &JobView, host: &HostInfo) -> Option<String> {
    let Directory(path) = job.facts.get()?;
    (path != Path::new(&host.directory)).then(|| directory(&path))
}

pub(super) fn label(job: &JobView) -> String {
    text::one_line(&job.label, MAX_TEXT_BYTES).into_owned()
}

/// What a person may have to act on, and then its progress or how it ended.
pub(super) fn note(job: &JobView, is_held_back: bool) -> String {
    let attention = match waits_for_input(job) {
        true => Some("waits for input".into()),
        false => job.alert.as_ref().map(|why| format!("needs attention: {why}")),
    };
    let clauses = [
        is_held_back.then_some("notice held back"),
        attention.as_deref(),
        job.detail.as_deref().or(job.progress.as_deref()),
    ];
    let clauses =
        clauses.into_iter().flatten().map(|clause| text::one_line(clause, MAX_TEXT_BYTES));
    Vec::from_iter(clauses.filter(|clause| !clause.is_empty())).join("; ")
}

/// `label  [note]` within `room` columns. Each can have half, and whatever the other leaves. The
/// note gets more where it must, to show a mark or an exit code whole.
pub(super) fn summary(job: &JobView, note: &str, room: usize) -> String {
    const MIN_NOTE_WIDTH: usize = 8;
    const MARK_WIDTH: usize = 21;
    let label = label(job);
    let left_by_label = room.saturating_sub(measure_text_width(&label));
    let share = (room / 2).max(MARK_WIDTH.min(room - room / 3));
    let note_room = left_by_label.max(share).saturating_sub("  []".len());
    let note = match note.is_empty() || note_room < MIN_NOTE_WIDTH {
        true => String::new(),
        false => format!("  [{}]", fitted(note, note_room)),
    };
    fitted(&label, room.saturating_sub(measure_text_width(&note))) + &note
}

/// How long it has run, in at most six columns for the first 99 days.
pub(super) fn duration(job: &JobView) -> String {
    text::duration(text::age(job))
}

pub(super) fn status(job: &JobView) -> String {
    text::status(job, None, usize::MAX)
}

pub(super) fn vitals(job: &JobView, vitals: &Vitals) -> String {
    text::vitals(vitals, text::age(job))
}

pub(super) fn is_terminal(job: &JobView) -> bool {
    job.kind.as_str() == "terminal"
}

/// The contract's own messages are written for a model.
pub(super) fn cause(error: anyhow::Error) -> String {
    escaped(&match error.downcast() {
        Ok(jobs::Error::Backend(cause)) => cause.to_string(),
        Ok(jobs::Error::Expired(_)) => "its host no longer keeps it".into(),
        Ok(other) => other.to_string(),
        Err(other) => other.to_string(),
    })
}
