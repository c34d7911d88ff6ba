//! The panel's looks: jobs above, the selected one's output below, and a line of keys.

use console::measure_text_width;
use jobs::{JobView, Status};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Cell, Paragraph, Row, Table};

use super::panel::{Footer, Panel};
use crate::operator::describe;
use crate::operator::sources::Entry;

const COLUMN_GAP: usize = 2;
const MAX_DIRECTORY_WIDTH: usize = 24;
/// Columns give way until the label has this much room.
const MIN_LABEL_WIDTH: usize = 22;

struct Column {
    title: &'static str,
    text: fn(&Entry) -> String,
    style: fn(&JobView) -> Style,
    max_width: usize,
}

const fn column(title: &'static str, max_width: usize, text: fn(&Entry) -> String) -> Column {
    Column { title, text, style: |_| Style::new(), max_width }
}

const COLUMNS: [Column; 7] = [
    column("JOB", 24, |entry| entry.job.id.to_string()),
    Column { style: status_style, ..column("STATUS", 9, |entry| entry.job.status.to_string()) },
    column("  TIME", 6, |entry| format!("{:>6}", describe::duration(&entry.job))),
    column("CLIENT", 16, |entry| describe::client(&entry.source.info)),
    column("DIRECTORY", MAX_DIRECTORY_WIDTH, short_directory),
    column("LABEL", usize::MAX, |entry| describe::label(&entry.job)),
    column("PROGRESS / DETAIL", 32, |entry| describe::note(&entry.job)),
];
const LABEL: usize = 5;
/// Positions in `COLUMNS`, in the order in which a narrow terminal loses them.
const DISPENSABLE: [usize; 4] = [3, 6, 4, 2];

pub(super) fn draw(frame: &mut Frame, panel: &mut Panel) {
    let most_rows = (frame.area().height / 5 * 2).max(2);
    let rows = u16::try_from(panel.entries.len() + 1).unwrap_or(u16::MAX).min(most_rows);
    let heights = [
        Constraint::Length(rows),
        Constraint::Length(panel.warning.is_some().into()),
        Constraint::Fill(1),
        Constraint::Length(1),
    ];
    let [jobs, warning, output, footer] = frame.area().layout(&Layout::vertical(heights));
    if panel.entries.is_empty() {
        frame.render_widget("No jobs yet: start some with an agent or `jobhost run`.".dim(), jobs);
    } else {
        draw_jobs(frame, jobs, panel);
        draw_output(frame, output, panel);
    }
    frame.render_widget(panel.warning.as_deref().unwrap_or_default().yellow(), warning);
    draw_footer(frame, footer, panel);
}

fn draw_jobs(frame: &mut Frame, area: Rect, panel: &mut Panel) {
    // Only the rows in view are formatted, as there can be thousands.
    let (selected, height) = (panel.selected_row, usize::from(area.height.max(2) - 1));
    panel.first_row = panel.first_row.min(panel.entries.len().saturating_sub(height));
    panel.first_row = panel.first_row.clamp((selected + 1).saturating_sub(height), selected);
    let in_view = || panel.entries.iter().enumerate().skip(panel.first_row).take(height);

    let columns = fit_columns(area.width.into(), in_view().map(|(_, entry)| entry));
    let rows = in_view().map(|(row, entry)| {
        let cells = columns.iter().map(|&(column, width)| {
            let style = if row == selected { Style::new() } else { (column.style)(&entry.job) };
            Cell::new(describe::fitted(&(column.text)(entry), width)).style(style)
        });
        Row::new(cells).style(if row == selected { Style::new().reversed() } else { Style::new() })
    });
    let header = Row::new(columns.iter().map(|(column, _)| column.title)).bold();
    let table = Table::new(rows, columns.iter().map(|&(_, width)| width as u16));
    frame.render_widget(table.header(header).column_spacing(COLUMN_GAP as u16), area);
}

/// The columns that fit, each with its width. The label takes what the others leave.
fn fit_columns<'a>(
    width: usize,
    entries: impl Iterator<Item = &'a Entry> + Clone,
) -> Vec<(&'static Column, usize)> {
    let mut widths = COLUMNS.each_ref().map(|column| {
        let texts = entries.clone().map(|entry| measure_text_width(&(column.text)(entry)));
        texts.fold(column.title.len(), usize::max).min(column.max_width)
    });
    widths[LABEL] = 0;
    let room = |widths: &[usize]| {
        let shown = widths.iter().filter(|&&width| width > 0);
        width.saturating_sub(shown.map(|width| width + COLUMN_GAP).sum())
    };
    for position in DISPENSABLE {
        if room(&widths) < MIN_LABEL_WIDTH {
            widths[position] = 0;
        }
    }
    widths[LABEL] = room(&widths);
    COLUMNS.iter().zip(widths).filter(|&(_, width)| width > 0).collect()
}

/// The end of a path says the most.
fn short_directory(entry: &Entry) -> String {
    let path = describe::directory(&entry.source.info);
    match path.rsplit_once('/') {
        Some((_, name)) if measure_text_width(&path) > MAX_DIRECTORY_WIDTH => format!("…/{name}"),
        _ => path,
    }
}

fn status_style(job: &JobView) -> Style {
    Style::new().fg(match job.status {
        Status::Running => Color::Cyan,
        Status::Stopping | Status::Killed => Color::Yellow,
        Status::Completed => Color::Green,
        Status::Failed => Color::Red,
    })
}

fn draw_output(frame: &mut Frame, area: Rect, panel: &mut Panel) {
    let Some(entry) = panel.selected() else { return };
    let note = describe::note(&entry.job);
    let about = if note.is_empty() { describe::host(&entry.source.info) } else { note };
    let title = ["─ ".dim(), entry.name().bold(), format!("  {about} ").into()];
    let block = Block::new().borders(Borders::TOP).title(Line::from_iter(title));
    let inner = block.inner(area);
    frame.render_widget(block, area);

    let (page, width) = (usize::from(inner.height), usize::from(inner.width));
    let from_the_end =
        panel.output.iter().rev().flat_map(|line| wrap(line, width).into_iter().rev());
    let rows = Vec::from_iter(from_the_end.take(panel.scroll + page));
    let lines = Vec::from_iter(rows.iter().rev().take(page).map(|&row| Line::raw(row)));
    frame.render_widget(Paragraph::new(lines), inner);
    (panel.page, panel.scroll) = (page, rows.len().saturating_sub(page));
}

/// Breaks at the edge, as a terminal does.
fn wrap(line: &str, width: usize) -> Vec<&str> {
    let (mut rows, mut start, mut used) = (Vec::new(), 0, 0);
    for (position, c) in line.char_indices() {
        let columns = measure_text_width(c.encode_utf8(&mut [0; 4]));
        used += columns;
        if used > width {
            rows.push(&line[start..position]);
            (start, used) = (position, columns);
        }
    }
    rows.push(&line[start..]);
    rows
}

fn draw_footer(frame: &mut Frame, area: Rect, panel: &Panel) {
    let scrolling = if panel.scroll > 0 { ("End", "resume") } else { ("PgUp", "scroll") };
    let keys = [("q", "quit"), ("↑↓", "select"), ("x", "kill"), scrolling];
    let line = match &panel.footer {
        Footer::Keys => Line::from_iter(
            keys.into_iter().flat_map(|(key, what)| [key.bold(), format!(" {what}  ").dim()]),
        ),
        Footer::ConfirmKill(entry) => Line::from_iter([
            format!("Kill {}? (y/n) ", entry.name()).red().bold(),
            Span::raw(describe::label(&entry.job)),
        ]),
        Footer::Message(message) => Line::raw(message),
    };
    let live = panel.entries.iter().filter(|entry| !entry.job.status.is_finished()).count();
    let counts = format!("{live} live, {} finished", panel.entries.len() - live);
    if line.width() + counts.len() < area.width.into() {
        frame.render_widget(Line::from(counts.dim()).right_aligned(), area);
    }
    frame.render_widget(line, area);
}
