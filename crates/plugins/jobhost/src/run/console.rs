//! Output on stdout, each line under its job's id. On a terminal, a live row for each job too.

use std::io;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use jobs::{Chunk, JobView};
use tool_jobs::text;

use crate::lines::Lines;
use crate::stdout;

const MAX_ROW_BYTES: usize = 400;

pub(super) struct Console(MultiProgress);

impl Console {
    pub(super) fn new() -> Self {
        // Not on stderr, where the rows would draw over a pager that reads stdout.
        Self(MultiProgress::with_draw_target(ProgressDrawTarget::stdout()))
    }

    pub(super) fn print(&self, lines: &str) -> io::Result<()> {
        self.0.suspend(|| stdout::print(lines))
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
            lines: Lines::default(),
        })
    }
}

/// One job's share of the console.
pub(super) struct Lane<'a> {
    console: &'a Console,
    row: ProgressBar,
    label: String,
    prefix: String,
    lines: Lines,
}

impl Lane<'_> {
    pub(super) fn show(&mut self, chunk: Chunk) -> io::Result<()> {
        let lines = self.lines.feed(chunk);
        // The unfinished line is usually the program's own progress bar.
        self.row.set_message(match self.lines.unfinished() {
            "" => self.label.clone(),
            open_line => text::one_line(open_line, MAX_ROW_BYTES).into_owned(),
        });
        self.print(&lines)
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.row.finish_and_clear();
        self.console.0.remove(&self.row);
        let last_line = self.lines.finish();
        self.print(&last_line)
    }

    fn print(&self, lines: &str) -> io::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        self.console
            .print(&String::from_iter(lines.lines().flat_map(|line| [&self.prefix, line, "\n"])))
    }
}
