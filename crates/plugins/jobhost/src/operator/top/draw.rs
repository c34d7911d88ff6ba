//! The panel's looks: jobs above, the selected one's output below, and a line of keys.

use console::measure_text_width;
use jobs::Status;
use jobs_process::Exit;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Cell, Paragraph, Row, Table};
use tool_jobs::text;

use super::panel::{Footer, Panel};
use crate::operator::describe;
use crate::operator::entry::Entry;

const COLUMN_GAP: usize = 2;
const MAX_COLUMN_WIDTH: usize = 20;
/// Columns give way until the label has this much room.
const MIN_LABEL_WIDTH: usize = 34;

/// The columns before the label, which takes what they leave.
#[derive(Clone, Copy, PartialEq)]
enum Column {
    Job,
    Status,
    Time,
    Cpu,
    Memory,
    Ports,
    Client,
    Directory,
}

impl Column {
    const ALL: [Self; 8] = [
        Self::Job,
        Self::Status,
        Self::Time,
        Self::Cpu,
        Self::Memory,
        Self::Ports,
        Self::Client,
        Self::Directory,
    ];
    /// In the order in which a narrow terminal loses them.
    const DISPENSABLE: [Self; 6] =
        [Self::Client, Self::Ports, Self::Memory, Self::Cpu, Self::Directory, Self::Time];

    fn title(self) -> &'static str {
        match self {
            Self::Job => "JOB",
            Self::Status => "STATUS   ",
            Self::Time => "  TIME",
            Self::Cpu => " CPU",
            Self::Memory => "  MEMORY",
            Self::Ports => "PORTS",
            Self::Client => "CLIENT",
            Self::Directory => "DIRECTORY",
        }
    }

    fn text(self, Entry { source, job, vitals }: &Entry) -> String {
        let text = match (self, vitals) {
            (Self::Job, _) => job.id.to_string(),
            (Self::Status, _) => job.status.to_string(),
            (Self::Time, _) => format!("{:>6}", describe::duration(job)),
            (Self::Cpu | Self::Memory | Self::Ports, None) => String::new(),
            (Self::Cpu, Some(vitals)) => format!("{:>3}%", vitals.cpu_percent),
            (Self::Memory, Some(vitals)) => format!("{:>8}", text::memory(vitals.memory_bytes)),
            (Self::Ports, Some(vitals)) => {
                Vec::from_iter(vitals.ports.iter().map(u16::to_string)).join(",")
            }
            (Self::Client, _) => describe::client(&source.info),
            (Self::Directory, _) => shortened(
                describe::own_directory(job, &source.info)
                    .unwrap_or_else(|| describe::directory(source.info.directory.as_ref())),
            ),
        };
        describe::fitted(&text, MAX_COLUMN_WIDTH)
    }
}

pub(super) fn draw(frame: &mut Frame, panel: &mut Panel) {
    let most_rows = (frame.area().height / 2).max(2);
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
    panel.rows_in_view = height;
    let in_view = panel.in_view();

    let (columns, label_width) = fit_columns(area.width.into(), in_view);
    let rows = (panel.first_row..).zip(in_view).map(|(row, entry)| {
        let cells = columns.iter().map(|&(column, _)| match Cell::new(column.text(entry)) {
            cell if column == Column::Status && row != selected => cell.fg(colour(entry)),
            cell => cell,
        });
        let summary = match Cell::new(describe::summary(&entry.job, &entry.note(), label_width)) {
            cell if wants_a_person(entry) && row != selected => cell.magenta(),
            cell => cell,
        };
        let cells = Row::new(cells.chain([summary]));
        if row == selected { cells.reversed() } else { cells }
    });
    let titles = columns.iter().map(|(column, _)| column.title()).chain(["LABEL"]);
    let widths = columns.iter().map(|&(_, width)| width).chain([label_width]);
    let table = Table::new(rows, widths.map(|width| width as u16)).header(Row::new(titles).bold());
    frame.render_widget(table.column_spacing(COLUMN_GAP as u16), area);
}

/// The columns that fit, each with its width, and the width that they leave.
fn fit_columns(width: usize, entries: &[Entry]) -> (Vec<(Column, usize)>, usize) {
    let mut columns = Vec::from(Column::ALL.map(|column| {
        let widths = entries.iter().map(|entry| measure_text_width(&column.text(entry)));
        (column, widths.fold(column.title().len(), usize::max))
    }));
    let left_by = |columns: &[(Column, usize)]| {
        width.saturating_sub(columns.iter().map(|(_, width)| width + COLUMN_GAP).sum())
    };
    for dispensable in Column::DISPENSABLE {
        if left_by(&columns) < MIN_LABEL_WIDTH {
            columns.retain(|&(column, _)| column != dispensable);
        }
    }
    let left = left_by(&columns);
    (columns, left)
}

/// The end of a path says the most.
fn shortened(path: String) -> String {
    match path.rsplit_once('/') {
        Some((_, name)) if measure_text_width(&path) > MAX_COLUMN_WIDTH => format!("…/{name}"),
        _ => path,
    }
}

fn wants_a_person(entry: &Entry) -> bool {
    entry.is_held_back() || describe::waits_for_input(&entry.job)
}

fn colour(Entry { job, .. }: &Entry) -> Color {
    match job.status {
        Status::Running => Color::Cyan,
        Status::Stopping | Status::Killed => Color::Yellow,
        Status::Completed if matches!(job.facts.get(), None | Some(Exit::Code(0))) => Color::Green,
        Status::Completed | Status::Failed => Color::Red,
    }
}

fn draw_output(frame: &mut Frame, area: Rect, panel: &mut Panel) {
    let Some(entry) = panel.selected() else { return };
    let vitals = entry.vitals.as_ref().map(|vitals| describe::vitals(&entry.job, vitals));
    let about = Some(entry.note()).filter(|note| !note.is_empty()).into_iter().chain(vitals);
    let about = about.reduce(|note, vitals| format!("{note}  {vitals}"));
    let about = about.unwrap_or_else(|| describe::host(&entry.source.info));
    let title = ["─ ".dim(), entry.name().bold().not_dim(), format!("  {about} ").not_dim()];
    let block = Block::new().borders(Borders::TOP).border_style(Style::new().dim());
    let block = block.title(Line::from_iter(title));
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
    let keys = [("q", "quit"), ("↑↓", "select"), ("x", "kill"), ("a", "attach"), scrolling];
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
    let live = panel.entries.iter().filter(|entry| entry.is_live()).count();
    let counts = format!("{live} live, {} finished", panel.entries.len() - live);
    if line.width() + counts.len() < area.width.into() {
        frame.render_widget(Line::from(counts.dim()).right_aligned(), area);
    }
    frame.render_widget(line, area);
}
