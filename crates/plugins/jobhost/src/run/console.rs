//! Output on stdout, each line under its job's id. On a terminal, a live row for each job too.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use jobs::{Chunk, JobView};
use tool_jobs::{Renderer, text};

/// A line that grows past this is printed in parts.
const MAX_OPEN_LINE_BYTES: usize = 1024 * 1024;
const MAX_ROW_BYTES: usize = 400;

pub(super) struct Console(MultiProgress);

impl Console {
    pub(super) fn new() -> Self {
        Self(MultiProgress::new())
    }

    pub(super) fn print(&self, lines: &str) -> io::Result<()> {
        self.0.suspend(|| io::stdout().write_all(lines.as_bytes()))
    }

    pub(super) fn lane(&self, job: &JobView) -> anyhow::Result<Lane<'_>> {
        let label = text::one_line(&job.label, MAX_ROW_BYTES).into_owned();
        self.print(&format!("started background job {}: {label}\n", job.id))?;
        let style =
            ProgressStyle::with_template("{spinner:.cyan} {prefix:.bold} {elapsed:>3} {wide_msg}")?;
        let row = self.0.add(ProgressBar::new_spinner().with_style(style));
        row.set_prefix(job.id.to_string());
        row.set_message(label.clone());
        if !row.is_hidden() {
            row.enable_steady_tick(Duration::from_millis(120));
        }
        Ok(Lane {
            console: self,
            row,
            label,
            prefix: format!("{} | ", job.id),
            renderer: Renderer::default(),
        })
    }
}

/// One job's share of the console.
pub(super) struct Lane<'a> {
    console: &'a Console,
    row: ProgressBar,
    label: String,
    prefix: String,
    renderer: Renderer,
}

impl Lane<'_> {
    pub(super) fn show(&mut self, chunk: &Chunk) -> io::Result<()> {
        if chunk.gap > 0 {
            self.renderer.feed(format!("\n{}", text::gap(chunk.gap)).as_bytes());
        }
        self.renderer.feed(&chunk.bytes);
        let mut lines = self.renderer.take_lines();
        if self.renderer.text().len() > MAX_OPEN_LINE_BYTES {
            lines += &self.renderer.take_text();
        }
        // The unfinished line is usually the program's own progress bar.
        self.row.set_message(match self.renderer.text() {
            "" => self.label.clone(),
            open_line => text::one_line(open_line, MAX_ROW_BYTES).into_owned(),
        });
        self.print(&lines)
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.row.finish_and_clear();
        self.console.0.remove(&self.row);
        self.renderer.finish();
        self.print(self.renderer.text())
    }

    fn print(&self, lines: &str) -> io::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        self.console
            .print(&String::from_iter(lines.lines().flat_map(|line| [&self.prefix, line, "\n"])))
    }
}
